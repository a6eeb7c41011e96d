// SPDX-License-Identifier: GPL-2.0
/* The "ring" format: checking its argument, and setting up its rings. */

#include <linux/slab.h>

#include "../buffer.h"
#include "../extension.h"
#include "callchain.h"
#include "ring.h"
#include "switches.h"
#include "user_state.h"
#include "write_sample.h"

#define RING_FLAGS	(PFM_RING_OVERWRITE | PFM_RING_MMAP | PFM_RING_TASK | \
			 PFM_RING_EXIT_COUNTS | PFM_RING_EVENT_COUNTS | PFM_RING_SWITCH | \
			 PFM_RING_WAITS | PFM_RING_WAITS_KERNEL | PFM_RING_NO_USER_CHAIN | \
			 PFM_RING_WAKE_ON_MMAP | PFM_RING_MMAP_DATA | PFM_RING_CRASH | \
			 PFM_RING_AUX_OVERWRITE)

#define SAMPLE_FIELDS	(PFM_WORD_FIELDS | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | \
			 PFM_USER_STATE_FIELDS | PFM_DATA_FIELDS)

static_assert(sizeof(struct pfm_ring_arg) <= PFM_MAX_FORMAT_ARG);

static int check_aux_arg(const struct pfm_ring_arg *arg)
{
	/* The drivers need two pages to write to, and half of such an area is kept. */
	bool overwrite = arg->flags & PFM_RING_AUX_OVERWRITE;

	if (!arg->aux_size && !overwrite)
		return 0;
	if (arg->aux_size > PFM_MAX_BUFFER)
		return -E2BIG;
	if (arg->aux_size < (overwrite ? 4 : 2) * PAGE_SIZE || !is_power_of_2(arg->aux_size) ||
	    !(arg->sample_type & PERF_SAMPLE_TID))
		return -EINVAL;
	/* A reader could not free chunks whose records had been written over. */
	if (!IS_ENABLED(CONFIG_PERFMON_TRACE) || (arg->flags & PFM_RING_OVERWRITE && !overwrite))
		return -EOPNOTSUPP;
	return 0;
}

static int check_ring_arg(const struct pfm_context *ctx, const struct pfm_ring_arg *arg)
{
	if (arg->data_size > PFM_MAX_BUFFER)
		return -E2BIG;
	if (arg->data_size < PAGE_SIZE || !is_power_of_2(arg->data_size) ||
	    arg->watermark > arg->data_size || arg->flags & ~RING_FLAGS ||
	    arg->sample_type & ~SAMPLE_FIELDS || arg->reserved[2])
		return -EINVAL;
	if (ctx->flags & PFM_FL_USER_EVENTS && !pfm_stamps_events(arg->sample_type))
		return -EINVAL;
	return pfm_user_state_check(arg) ?: pfm_switches_check(arg) ?: check_aux_arg(arg);
}

/* The buffer has a page and the data for each ring, and then an AUX area for each. */
static int ring_create(const struct pfm_context *ctx, const void *format_arg,
		       struct pfm_output *output)
{
	unsigned int nr_rings = ctx->flags & PFM_FL_FOLLOW ? nr_cpu_ids : 1;
	const struct pfm_ring_arg *arg = format_arg;
	u64 stride = PAGE_SIZE + arg->data_size;
	struct pfm_buffer *buffer;
	struct pfm_stream *stream;
	int err = check_ring_arg(ctx, arg);

	if (err)
		return err;

	stream = kvzalloc(struct_size(stream, rings, nr_rings), GFP_KERNEL_ACCOUNT);
	if (!stream)
		return -ENOMEM;
	output->stream = stream;

	err = arg->sample_type & PERF_SAMPLE_CALLCHAIN ? pfm_callchains_get() : 0;
	if (err)
		return err;
	stream->sample_type = arg->sample_type;
	output->varies = arg->sample_type & (PERF_SAMPLE_CALLCHAIN | PFM_USER_STATE_FIELDS);

	buffer = pfm_buffer_create(nr_rings * (stride + arg->aux_size));
	if (IS_ERR(buffer))
		return PTR_ERR(buffer);
	output->buffer = buffer;

	stream->size = arg->data_size;
	stream->mask = arg->data_size / sizeof(u64) - 1;
	stream->watermark = arg->watermark ?: arg->data_size / 2;
	stream->id = arg->id;
	stream->user_regs = arg->user_regs;
	stream->stack_size = arg->stack_size;
	stream->flags = arg->flags;
	if (pfm_records_switches(stream))
		pfm_want_switches(true);
	stream->id_size = hweight64(arg->sample_type & PFM_ID_FIELDS) * sizeof(u64);
	stream->sample_size = hweight64(arg->sample_type & PFM_WORD_FIELDS) * sizeof(u64);
	stream->nr_rings = nr_rings;

	for (unsigned int i = 0; i < nr_rings; i++) {
		struct pfm_ring *ring = &stream->rings[i];

		ring->page = buffer->base + i * stride;
		ring->data = (void *)ring->page + PAGE_SIZE;
		ring->woken_at = PFM_RING_NOT_WOKEN;
		ring->page->nr_rings = nr_rings;
		ring->page->data_offset = PAGE_SIZE;
		ring->page->data_size = stream->size;
		ring->page->aux_size = arg->aux_size;
		if (arg->aux_size)
			ring->page->aux_offset = (nr_rings - i) * stride + i * arg->aux_size;
	}
	return 0;
}

static void ring_destroy(const struct pfm_output *output)
{
	if (output->stream && output->stream->sample_type & PERF_SAMPLE_CALLCHAIN)
		pfm_callchains_put();
	if (pfm_records_switches(output->stream))
		pfm_want_switches(false);
	kvfree(output->stream);
}

/* The record names the first of the PMDs that are kept waiting. */
static void ring_throttle(struct pfm_instance *inst, u64 slots, bool on)
{
	pfm_write_throttle(inst, inst->active->pmds[__ffs64(slots)]->sampling.id, on);
}

static bool ring_readable(const struct pfm_output *output)
{
	struct pfm_stream *stream = output->stream;

	if (stream->flags & PFM_RING_OVERWRITE)
		return false;
	for (unsigned int i = 0; i < stream->nr_rings; i++)
		if (pfm_ring_readable(stream, &stream->rings[i]))
			return true;
	return false;
}

static u64 ring_lost(const struct pfm_output *output)
{
	struct pfm_stream *stream = output->stream;
	u64 lost = 0;

	for (unsigned int i = 0; i < stream->nr_rings; i++)
		lost += local64_read(&stream->rings[i].lost);
	return lost;
}

const struct pfm_format pfm_format_ring = {
	.name		= PFM_RING_NAME,
	.arg_size	= sizeof(struct pfm_ring_arg),
	.writable	= true,
	.create		= ring_create,
	.destroy	= ring_destroy,
	.sample		= pfm_write_sample,
	.throttle	= ring_throttle,
	.readable	= ring_readable,
	.lost		= ring_lost,
};

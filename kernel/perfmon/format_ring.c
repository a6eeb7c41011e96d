// SPDX-License-Identifier: GPL-2.0
/* The "ring" format: setting it up, and the records that overflows make. */

#include <linux/slab.h>

#include "buffer.h"
#include "callchain.h"
#include "ring.h"
#include "trace.h"

#define RING_FLAGS	(PFM_RING_OVERWRITE | PFM_RING_MMAP | PFM_RING_TASK | \
			 PFM_RING_EXIT_COUNTS | PFM_RING_EVENT_COUNTS)
/* The fields of a sample_id; then all those of a sample that take one word. */
#define ID_FIELDS	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | \
			 PERF_SAMPLE_IDENTIFIER)
#define WORD_FIELDS	(ID_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD | PERF_SAMPLE_WEIGHT)

/* One area cannot serve several CPUs at once, nor tell one thread's trace from another's. */
static int check_aux(const struct pfm_monitor *mon, const struct pfm_ring_arg *arg)
{
	if (arg->aux_size > PFM_MAX_BUFFER)
		return -E2BIG;
	if (arg->aux_size < 2 * PAGE_SIZE || !is_power_of_2(arg->aux_size) ||
	    !(arg->sample_type & PERF_SAMPLE_TID))
		return -EINVAL;
	if (!IS_ENABLED(CONFIG_PERFMON_TRACE) || arg->flags & PFM_RING_OVERWRITE ||
	    mon->flags & (PFM_FL_FOLLOW | PFM_FL_SYSTEM_WIDE))
		return -EOPNOTSUPP;
	return 0;
}

static int check_arg(const struct pfm_monitor *mon, const struct pfm_ring_arg *arg)
{
	if (arg->data_size > PFM_MAX_BUFFER)
		return -E2BIG;
	if (arg->data_size < PAGE_SIZE || !is_power_of_2(arg->data_size) ||
	    arg->watermark > arg->data_size || arg->flags & ~RING_FLAGS ||
	    arg->sample_type & ~(u64)(WORD_FIELDS | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN) ||
	    memchr_inv(arg->reserved, 0, sizeof(arg->reserved)))
		return -EINVAL;
	if (mon->flags & PFM_FL_USER_EVENTS && !pfm_stamps_events(arg->sample_type))
		return -EINVAL;
	return arg->aux_size ? check_aux(mon, arg) : 0;
}

static int ring_create(struct pfm_monitor *mon, const union pfm_format_arg *format_arg)
{
	unsigned int nr_rings = mon->flags & PFM_FL_FOLLOW ? nr_cpu_ids : 1;
	const struct pfm_ring_arg *arg = &format_arg->ring;
	u64 stride = PAGE_SIZE + arg->data_size;
	struct pfm_buffer *buffer;
	struct pfm_stream *stream;
	int err = check_arg(mon, arg);

	if (err)
		return err;

	stream = kvzalloc(struct_size(stream, rings, nr_rings), GFP_KERNEL_ACCOUNT);
	if (!stream)
		return -ENOMEM;
	mon->format_data = stream;

	err = arg->sample_type & PERF_SAMPLE_CALLCHAIN ? pfm_callchains_get() : 0;
	if (err)
		return err;
	stream->sample_type = arg->sample_type;

	buffer = pfm_buffer_create(nr_rings * stride + arg->aux_size);
	if (IS_ERR(buffer))
		return PTR_ERR(buffer);
	mon->buffer = buffer;

	stream->size = arg->data_size;
	stream->mask = arg->data_size / sizeof(u64) - 1;
	stream->watermark = arg->watermark ?: arg->data_size / 2;
	stream->id = arg->id;
	stream->flags = arg->flags;
	stream->id_size = hweight64(arg->sample_type & ID_FIELDS) * sizeof(u64);
	stream->sample_size = hweight64(arg->sample_type & WORD_FIELDS) * sizeof(u64);
	stream->nr_rings = nr_rings;

	for (unsigned int i = 0; i < nr_rings; i++) {
		struct pfm_ring *ring = &stream->rings[i];

		ring->page = buffer->base + i * stride;
		ring->data = (void *)ring->page + PAGE_SIZE;
		ring->woken_at = PFM_RING_NOT_WOKEN;
		ring->page->nr_rings = nr_rings;
		ring->page->data_offset = PAGE_SIZE;
		ring->page->data_size = stream->size;
	}
	if (IS_ENABLED(CONFIG_PERFMON_TRACE) && arg->aux_size)
		return pfm_trace_create(&mon->root, buffer->base, stride, arg->aux_size);
	return 0;
}

static void ring_destroy(struct pfm_monitor *mon)
{
	struct pfm_stream *stream = mon->format_data;

	if (stream->sample_type & PERF_SAMPLE_CALLCHAIN)
		pfm_callchains_put();
}

static u16 cpu_mode(struct pt_regs *regs)
{
	if (!regs)
		return PERF_RECORD_MISC_CPUMODE_UNKNOWN;
	return user_mode(regs) ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL;
}

static __always_inline void write_sample(struct pfm_context *ctx, const struct pfm_sample *sample,
					 u64 type)
{
	struct pfm_stream *stream = ctx->monitor->format_data;
	const struct pfm_pmd *pmd = sample->pmd;
	size_t size = stream->sample_size;
	struct pfm_record record __uninitialized;
	const u64 *chain = NULL;
	unsigned int depth = 0;

	if (type & PERF_SAMPLE_READ)
		size += pfm_counts_size(pmd->sampling.recorded);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		depth = pfm_callchain(sample->regs, &chain);
		size += (1 + depth) * sizeof(u64);
	}
	if (!pfm_record_begin_sample(&record, ctx, cpu_mode(sample->regs), size))
		return;

	if (type & PERF_SAMPLE_IDENTIFIER)
		pfm_record_put(&record, pmd->sampling.id);
	if (type & PERF_SAMPLE_IP)
		pfm_record_put(&record, pfm_sample_ip(sample));
	if (type & PERF_SAMPLE_TID)
		pfm_record_put_task(&record, current);
	if (type & PERF_SAMPLE_TIME)
		pfm_record_put(&record, record.time);
	if (type & PERF_SAMPLE_CPU)
		pfm_record_put_pair(&record, smp_processor_id(), 0);
	if (type & PERF_SAMPLE_PERIOD)
		pfm_record_put(&record, pmd->value - pmd->last_reset);
	if (type & PERF_SAMPLE_READ)
		pfm_record_put_counts(&record, ctx->active, pmd->sampling.recorded);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		pfm_record_put(&record, depth);
		pfm_record_put_bytes(&record, chain, depth * sizeof(u64));
	}
	if (type & PERF_SAMPLE_WEIGHT)
		pfm_record_put(&record, pmd->value);
	pfm_record_end_sample(&record);
}

static noinline void write_any_sample(struct pfm_context *ctx, const struct pfm_sample *sample,
				      u64 type)
{
	write_sample(ctx, sample, type);
}

/* Samples of a fixed size get a copy that is compiled without the rest. */
static bool ring_sample(struct pfm_context *ctx, const struct pfm_sample *sample)
{
	struct pfm_stream *stream = ctx->monitor->format_data;
	u64 type = stream->sample_type;

	if (type & ~WORD_FIELDS)
		write_any_sample(ctx, sample, type);
	else
		write_sample(ctx, sample, type & WORD_FIELDS);
	return false;
}

/* The record names the first of the PMDs that are kept waiting. */
static void ring_throttle(struct pfm_context *ctx, u64 slots, bool on)
{
	u64 id = ctx->active->pmds[__ffs64(slots)]->sampling.id;
	struct pfm_record record;

	if (!pfm_record_begin(&record, ctx, on ? PERF_RECORD_THROTTLE : PERF_RECORD_UNTHROTTLE,
			      0, 3 * sizeof(u64)))
		return;
	pfm_record_put(&record, record.time);
	pfm_record_put(&record, id);
	pfm_record_put(&record, id);
	pfm_record_end(&record);
}

static bool ring_readable(struct pfm_monitor *mon)
{
	struct pfm_stream *stream = mon->format_data;

	if (stream->flags & PFM_RING_OVERWRITE)
		return false;
	for (unsigned int i = 0; i < stream->nr_rings; i++)
		if (pfm_ring_readable(stream, &stream->rings[i]))
			return true;
	return pfm_has_trace(&mon->root) && pfm_trace_readable(&mon->root);
}

static u64 ring_lost(struct pfm_monitor *mon)
{
	struct pfm_stream *stream = mon->format_data;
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
	.sample		= ring_sample,
	.throttle	= ring_throttle,
	.readable	= ring_readable,
	.lost		= ring_lost,
};

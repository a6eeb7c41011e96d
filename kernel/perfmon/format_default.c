// SPDX-License-Identifier: GPL-2.0
/*
 * The "default" format of perfmon v3: entries fill a buffer, which then masks
 * the context until its owner has read them and restarts it. The owner cannot
 * write to the buffer, but the kernel keeps its own position all the same.
 */

#include <linux/slab.h>

#include "buffer.h"
#include "format.h"
#include "monitor.h"

struct dfl_state {
	struct pfm_dfl_smpl_hdr *header;
	size_t size;
	size_t min_space;
	size_t offset;
	u64 count;
	u64 overflows;
	unsigned long lost;
};

static void publish(struct dfl_state *dfl)
{
	/* Entries come before the count that tells a reader of them. */
	smp_wmb();
	WRITE_ONCE(dfl->header->hdr_cur_offs, dfl->offset);
	WRITE_ONCE(dfl->header->hdr_count, dfl->count);
	WRITE_ONCE(dfl->header->hdr_overflows, dfl->overflows);
}

static bool is_full(const struct dfl_state *dfl)
{
	return dfl->size - dfl->offset < dfl->min_space;
}

static bool dfl_full(struct pfm_monitor *mon)
{
	return is_full(mon->format_data);
}

static void dfl_restart(struct pfm_monitor *mon)
{
	struct dfl_state *dfl = mon->format_data;

	dfl->offset = sizeof(*dfl->header);
	dfl->count = 0;
	publish(dfl);
}

static int dfl_create(struct pfm_monitor *mon, const union pfm_format_arg *arg)
{
	size_t min_space = sizeof(struct pfm_dfl_smpl_entry) +
			   mon->root.regs->pmds.count * sizeof(u64);
	struct pfm_buffer *buffer;
	struct dfl_state *dfl;

	if (arg->dfl.buf_size < sizeof(*dfl->header) + min_space)
		return -EINVAL;

	dfl = kzalloc(sizeof(*dfl), GFP_KERNEL_ACCOUNT);
	if (!dfl)
		return -ENOMEM;
	mon->format_data = dfl;

	buffer = pfm_buffer_create(arg->dfl.buf_size);
	if (IS_ERR(buffer))
		return PTR_ERR(buffer);
	mon->buffer = buffer;

	dfl->size = arg->dfl.buf_size;
	dfl->min_space = min_space;
	dfl->header = buffer->base;
	dfl->header->hdr_buf_size = dfl->size;
	dfl->header->hdr_min_buf_space = min_space;
	dfl->header->hdr_version = PFM_DFL_SMPL_VERSION;
	dfl->header->hdr_buf_flags = arg->dfl.buf_flags;
	dfl_restart(mon);
	return 0;
}

static bool dfl_sample(struct pfm_context *ctx, const struct pfm_sample *sample)
{
	struct pfm_monitor *mon = ctx->monitor;
	struct dfl_state *dfl = mon->format_data;
	struct pfm_dfl_smpl_entry *entry = (void *)dfl->header + dfl->offset;
	u64 *values = (u64 *)(entry + 1);
	unsigned int slot;

	/* Another PMD that overflowed at the same time took the last room. */
	if (is_full(dfl)) {
		WRITE_ONCE(dfl->lost, dfl->lost + 1);
		return true;
	}

	*entry = (struct pfm_dfl_smpl_entry) {
		.pid = pfm_tid(mon, current),
		.tgid = pfm_pid(mon, current),
		.ovfl_pmd = ctx->regs->pmds.desc[sample->slot]->num,
		.last_reset_val = sample->pmd->last_reset,
		.ip = pfm_sample_ip(sample),
		.tstamp = ctx->stamp,
		.cpu = smp_processor_id(),
		.set = ctx->active->id,
	};
	pfm_for_each_slot(slot, sample->pmd->sampling.recorded) {
		*values++ = ctx->active->pmds[slot]->value;
	}

	dfl->offset = (void *)values - (void *)dfl->header;
	dfl->count++;
	dfl->overflows += is_full(dfl);
	publish(dfl);
	return is_full(dfl);
}

static u64 dfl_lost(struct pfm_monitor *mon)
{
	struct dfl_state *dfl = mon->format_data;

	return READ_ONCE(dfl->lost);
}

const struct pfm_format pfm_format_default = {
	.name		= PFM_DFL_SMPL_NAME,
	.arg_size	= sizeof(struct pfm_dfl_smpl_arg),
	.fills		= true,
	.create		= dfl_create,
	.sample		= dfl_sample,
	.restart	= dfl_restart,
	.full		= dfl_full,
	.lost		= dfl_lost,
};

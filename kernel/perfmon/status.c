// SPDX-License-Identifier: GPL-2.0
/* A context's status, as PFM_RW_STATUS and fdinfo show it. */

#include <linux/seq_file.h>

#include "exactness.h"
#include "extension.h"
#include "fit.h"
#include "loss.h"
#include "status.h"
#include "target.h"

static void add_instance_times(struct pfm_instance *inst, struct pfarg_status *status)
{
	struct pfm_set *set;
	unsigned int seq;
	u64 enabled, masked, missed;

	do {
		seq = raw_read_seqcount_begin(&inst->seq);
		masked = inst->time_masked + pfm_unpublished_masked_time(inst);
		enabled = masked + inst->time_enabled;
		missed = masked;
		pfm_for_each_set(set, inst)
			missed += pfm_set_times(inst, set).missed;
	} while (read_seqcount_retry(&inst->seq, seq));

	status->time_enabled += enabled;
	status->time_missed += missed;
}

int pfm_read_status(struct pfm_context *ctx, void *vector, unsigned int count)
{
	struct pfm_instance *root = &ctx->root, *copy;
	struct pfarg_status *status = vector;

	if (count != 1)
		return -EINVAL;

	pfm_refresh_context(ctx);
	*status = (struct pfarg_status) {
		.flags = pfm_losses(ctx),
		.nr_threads = ctx->nr_copies + !!root->task,
		.time_enabled = ctx->inherited_time,
		.lost = READ_ONCE(ctx->messages.lost),
	};
	pfm_tell_extensions(status, ctx, status);
	if (pfm_is_attached(ctx))
		status->flags |= PFM_STATUS_ATTACHED |
				 (pfm_is_started(root) ? PFM_STATUS_STARTED : 0);
	if (READ_ONCE(root->target) && pfm_is_masked(root))
		status->flags |= PFM_STATUS_MASKED;

	add_instance_times(root, status);
	pfm_for_each_copy(copy, ctx) {
		add_instance_times(copy, status);
		if (pfm_copy_outlives_stop(copy))
			status->flags |= PFM_STATUS_STILL_COUNTING;
		cond_resched();
	}
	return 0;
}

static const char *state_name(u32 status)
{
	if (!(status & PFM_STATUS_ATTACHED))
		return "detached";
	if (status & PFM_STATUS_MASKED)
		return "masked";
	return status & PFM_STATUS_STARTED ? "started" : "stopped";
}

/* Prints the lines of /proc/PID/fdinfo. */
void pfm_show_status(struct seq_file *m, struct pfm_context *ctx)
{
	struct pfm_instance *root = &ctx->root;
	struct pfarg_status status;
	struct pfm_target *target;

	pfm_read_status(ctx, &status, 1);
	target = READ_ONCE(root->target);
	seq_printf(m, "pfm-flags:\t%#x\n", ctx->flags);
	seq_printf(m, "pfm-format:\t%s\n", ctx->format_name[0] ? ctx->format_name : "none");
	seq_printf(m, "pfm-state:\t%s\n", state_name(status.flags));
	seq_printf(m, "pfm-status:\t%#x\n", status.flags);
	if (target && target->task)
		seq_printf(m, "pfm-tid:\t%u\n", pfm_tid(ctx, target->task));
	else if (target)
		seq_printf(m, "pfm-cpu:\t%d\n", target->cpu);
	seq_printf(m, "pfm-threads:\t%u\n", status.nr_threads);
	seq_printf(m, "pfm-sets:\t%u\n", root->nr_sets);
	seq_printf(m, "pfm-counters:\t%u\n", pfm_is_attached(ctx) ? pfm_counters_claimed(root) : 0);
	seq_printf(m, "pfm-time-enabled:\t%llu\n", status.time_enabled);
	seq_printf(m, "pfm-time-missed:\t%llu\n", status.time_missed);
	seq_printf(m, "pfm-throttles:\t%llu\n", status.throttles);
	seq_printf(m, "pfm-lost:\t%llu\n", status.lost);
}

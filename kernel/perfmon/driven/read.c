// SPDX-License-Identifier: GPL-2.0
/* Reading the counts of driven events, which are as current as exactness.c says of PMDs. */

#include <linux/sched/signal.h>

#include "../exactness.h"
#include "../locking.h"
#include "parts.h"
#include "read.h"

static void publish_parts(void *inst)
{
	pfm_parts_publish(inst);
}

static void refresh_instance(struct pfm_instance *inst)
{
	if (inst->driven && READ_ONCE(inst->driven->loaded) && pfm_may_ask_to_publish(inst))
		pfm_call_with_instance(inst, publish_parts, inst);
}

static void add_part(struct pfm_tally *sum, struct pfm_reading *reading,
		     struct pfm_instance *inst, unsigned int n)
{
	struct pfm_driven_parts *parts = inst->driven;
	bool stale;
	u64 stamp;

	if (!parts)
		return;

	pfm_tally_add(sum, pfm_part_tally(parts, n));
	stale = READ_ONCE(parts->loaded) && !pfm_may_ask_to_publish(inst);
	stamp = READ_ONCE(parts->stamp);
	pfm_reading_add_stamp(reading, stamp, stale);
}

static void fill_record(struct pfm_context *ctx, struct pfarg_pmd_timed *timed, unsigned int n)
{
	struct pfm_reading reading = { .stamp = max(ctx->inherited_stamp, ctx->root.stamp) };
	struct pfm_tally sum = ctx->driven->events[n].ended;
	struct pfm_instance *copy;

	add_part(&sum, &reading, &ctx->root, n);
	pfm_for_each_copy(copy, ctx) {
		add_part(&sum, &reading, copy, n);
		reading.growing |= pfm_copy_outlives_stop(copy);
	}
	reading.gap = n < ctx->nr_driven_short || ctx->driven->events[n].approximate;
	reading.count = sum.count;
	reading.times = (struct pfm_times) { sum.enabled, sum.enabled, sum.missed };

	timed->reg_flags = (timed->reg_flags & ~PFM_REGFL_STATUS) |
			   pfm_reading_flags(ctx, &reading, true);
	timed->reg_value = sum.count;
	timed->reg_count = sum.count;
	timed->reg_time_enabled = sum.enabled;
	timed->reg_time_counted = sum.enabled - sum.missed;
	timed->reg_time_missed = sum.missed;
	timed->reg_timestamp = reading.stamp;
}

/* Fills in a vector of &struct pfarg_pmd_timed, up to the first bad one. Return: 0 or -errno. */
int pfm_driven_read(struct pfm_context *ctx, void *vector, unsigned int count)
{
	struct pfarg_pmd_timed *timed = vector;
	struct pfm_instance *copy;

	/* Each record visits every copy, while their threads may be waiting for the lock. */
	if (ctx->nr_copies && count > ctx->nr_driven)
		return -E2BIG;

	refresh_instance(&ctx->root);
	pfm_for_each_copy(copy, ctx)
		refresh_instance(copy);

	for (; count && !fatal_signal_pending(current); count--, timed++) {
		if (timed->reg_num >= ctx->nr_driven || timed->reg_set)
			return -EINVAL;
		fill_record(ctx, timed, array_index_nospec(timed->reg_num, ctx->nr_driven));
		cond_resched();
	}
	return count ? -EINTR : 0;
}

u64 pfm_driven_missed(struct pfm_instance *inst)
{
	struct pfm_driven_part *part;
	u64 most = 0;

	pfm_parts_publish(inst);
	pfm_for_each_part(part, inst->driven)
		most = max(most, part->tally.missed);
	return most;
}

u64 pfm_driven_count(struct pfm_instance *inst, unsigned int n, u64 *id)
{
	*id = inst->driven->part[n].event->id;
	return pfm_part_tally(inst->driven, n).count;
}

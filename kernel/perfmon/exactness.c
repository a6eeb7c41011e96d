// SPDX-License-Identifier: GPL-2.0
/*
 * A PMD's value together with all that says how far it can be trusted.
 *
 * A reading is of what an instance last published. That is its present value if
 * it is not running, or if it has just been asked to publish. We ask only where
 * that disturbs no other thread against its will: the instance is the caller's
 * or a CPU's, or its context was created to be asked. Otherwise it is stale.
 * A thread that has put off publishing at a stop is asked too, but only once (park.c).
 */

#include "current_thread.h"
#include "exactness.h"
#include "locking.h"
#include "loss.h"
#include "park.h"

bool pfm_may_ask_to_publish(struct pfm_instance *inst)
{
	return pfm_is_mine(inst) ||
	       inst->ctx->flags & (PFM_FL_SYSTEM_WIDE | PFM_FL_PUBLISH_ON_READ);
}

/* Has every instance of @ctx that may be asked publish its present values. */
void pfm_refresh_context(struct pfm_context *ctx)
{
	struct pfm_instance *copy;

	if (pfm_may_ask_to_publish(&ctx->root))
		pfm_instance_refresh(&ctx->root);
	else
		pfm_publish_parked(ctx);
	if (ctx->flags & PFM_FL_PUBLISH_ON_READ) {
		pfm_for_each_copy(copy, ctx)
			if (pfm_is_running(copy))
				pfm_instance_refresh(copy);
	} else if (ctx->nr_copies && !pfm_is_mine(&ctx->root)) {
		copy = pfm_own_instance(ctx);
		if (copy)
			pfm_instance_refresh(copy);
	}
}

/* Fills in @reading for the PMD in @slot of @set, without the live copies of that set. */
void pfm_take_reading(struct pfm_set *set, unsigned int slot, struct pfm_reading *reading)
{
	const struct pfm_pmd *pmd = set->pmds[slot];
	struct pfm_instance *inst = set->inst;
	struct pfm_times now = pfm_set_times(inst, set);
	u64 masked = now.masked + pfm_unpublished_masked_time(inst) - pmd->since.masked;

	reading->value = pmd->value + pmd->inherited;
	reading->count = pfm_pmd_count(pmd) + pmd->inherited;
	reading->last_reset = pmd->last_reset;
	reading->times.enabled = masked + now.enabled - pmd->since.enabled;
	reading->times.active = masked + now.active - pmd->since.active;
	reading->times.missed = masked;
	/* A software counter goes on while its set lacks hardware. */
	if (slot < inst->regs->nr_hardware)
		reading->times.missed += now.missed - pmd->since.missed;
	reading->stamp = inst->stamp;
	reading->stale = pfm_is_running(inst) && !pfm_may_ask_to_publish(inst);
	reading->growing = false;
	reading->gap = set->gaps & pmd->bit;
}

static void take_published_reading(struct pfm_set *set, unsigned int slot,
				   struct pfm_reading *reading)
{
	struct pfm_instance *inst = set->inst;
	unsigned int seq;

	do {
		seq = raw_read_seqcount_begin(&inst->seq);
		pfm_take_reading(set, slot, reading);
	} while (read_seqcount_retry(&inst->seq, seq));
}

/* The stamp of a @sum is that of its oldest stale part, or of the newest if none is stale. */
void pfm_reading_add_stamp(struct pfm_reading *sum, u64 stamp, bool stale)
{
	if (stale)
		sum->stamp = sum->stale ? min(sum->stamp, stamp) : stamp;
	else if (!sum->stale)
		sum->stamp = max(sum->stamp, stamp);
	sum->stale |= stale;
}

/* Fills in @sum for the PMD in @slot of a root's @set, with all its copies. */
void pfm_sum_readings(struct pfm_set *set, unsigned int slot, struct pfm_reading *sum)
{
	struct pfm_reading part;
	struct pfm_set *twin;

	take_published_reading(set, slot, sum);
	if (!sum->stale)
		sum->stamp = max(sum->stamp, set->inst->ctx->inherited_stamp);

	pfm_for_each_twin(twin, set) {
		take_published_reading(twin, slot, &part);
		sum->value += part.count;
		sum->count += part.count;
		sum->times.enabled += part.times.enabled;
		sum->times.active += part.times.active;
		sum->times.missed += part.times.missed;
		pfm_reading_add_stamp(sum, part.stamp, part.stale);
		sum->growing |= pfm_copy_outlives_stop(twin->inst);
		cond_resched();
	}
}

/**
 * pfm_reading_flags - say why a reading is not exact
 * @ctx: its context
 * @reading: the reading
 * @counting: its PMD has an event to count
 *
 * Return: bits of PFM_REGFL_STATUS, or 0 if it is exact and current.
 */
u32 pfm_reading_flags(const struct pfm_context *ctx, const struct pfm_reading *reading,
		      bool counting)
{
	const struct pfm_times *times = &reading->times;
	u32 flags = 0;

	if ((!counting || times->active == times->missed) && !reading->count)
		flags |= PFM_REGFL_NOT_COUNTED;
	if (times->missed || reading->gap || pfm_counts_are_short(ctx))
		flags |= PFM_REGFL_INCOMPLETE;
	if (times->active != times->enabled)
		flags |= PFM_REGFL_MULTIPLEXED;
	if (reading->stale || reading->growing)
		flags |= PFM_REGFL_STALE;
	return flags;
}

/* Return: the flags of a PMD that is counting now. They hold until @inst stops running. */
u32 pfm_running_flags(struct pfm_instance *inst, unsigned int slot)
{
	struct pfm_reading reading;

	pfm_take_reading(inst->active, slot, &reading);
	return pfm_reading_flags(inst->ctx, &reading, true) & ~PFM_REGFL_NOT_COUNTED;
}

/*
 * The times of a detached root's @set are about to be cleared, but its counts
 * stay. Marks those that the times show to be short, so that they still say so.
 */
void pfm_remember_gaps(struct pfm_set *set)
{
	struct pfm_reading reading;
	unsigned int slot;

	pfm_for_each_slot(slot, set->readable) {
		pfm_take_reading(set, slot, &reading);
		if (pfm_reading_flags(set->inst->ctx, &reading, true) &
		    (PFM_REGFL_INCOMPLETE | PFM_REGFL_MULTIPLEXED))
			set->gaps |= BIT_ULL(slot);
	}
}

/*
 * A loss makes every PMD of a context read as incomplete. Once the root is
 * detached, that should hold only for the PMDs that have a count from then, and
 * only until each is written. So move the mark from the context to those PMDs.
 */
void pfm_move_losses_to_pmds(struct pfm_context *ctx)
{
	struct pfm_set *set;

	if (!pfm_test_and_clear_short(ctx))
		return;
	pfm_for_each_set(set, &ctx->root)
		set->gaps |= set->readable;
	ctx->nr_driven_short = ctx->nr_driven;
}

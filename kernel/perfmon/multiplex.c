// SPDX-License-Identifier: GPL-2.0
/* The calls that create event sets, and that say how they have shared the time. */

#include <linux/sched/signal.h>

#include "exactness.h"
#include "locking.h"
#include "multiplex.h"
#include "park.h"

/* A set that is created again keeps its PMDs' values, and nothing else. */
static void renew_event_set(struct pfm_instance *root, struct pfm_set *set)
{
	const struct pfm_registers *regs = root->regs;
	unsigned int slot;

	pfm_remember_gaps(set);
	pfm_set_reset_pmcs(regs, set);
	set->counting &= ~pfm_hardware_slots(regs);
	if (set->clock) {
		set->clock->counter.kernel = false;
		set->clock->counter.user_only = false;
	}

	set->runs = 0;
	set->duration = 0;
	set->missed = 0;
	memset(&set->inherited, 0, sizeof(set->inherited));
	pfm_for_each_slot(slot, set->readable)
		set->pmds[slot]->since = pfm_set_times(root, set);
	pfm_for_each_slot(slot, set->paced)
		pfm_pmd_begin_pace(set, set->pmds[slot], set->pmds[slot]->pace.latest);
}

static int create_event_set(struct pfm_instance *root, const struct pfarg_set_desc *desc)
{
	u32 switching = desc->set_flags & ~PFM_SETFL_PMU_MASK;
	bool timed = switching == PFM_SETFL_TIME_SWITCH;
	struct pfm_set *set = pfm_set_find(root, desc->set_id);

	if (timed ? !desc->set_timeout : switching & ~PFM_SETFL_OVFL_SWITCH)
		return -EINVAL;
	if (FIELD_GET(PFM_SETFL_PMU_MASK, desc->set_flags) > root->regs->nr_pmus)
		return -EINVAL;

	if (set) {
		renew_event_set(root, set);
	} else {
		if (root->nr_sets == PFM_MAX_SETS)
			return -ENOSPC;
		set = pfm_set_add(root, desc->set_id, PFM_USUAL_PMDS);
		if (!set)
			return -ENOMEM;
	}

	set->flags = desc->set_flags;
	set->timeout = 0;
	if (timed)
		set->timeout = clamp_t(u64, desc->set_timeout, PFM_MIN_SET_TIMEOUT,
				       PFM_FAR_FUTURE);
	set->turn_end = set->timeout ?: U64_MAX;
	pfm_set_list_counters(root->regs, set);
	return 0;
}

/* Return: 0, or the error of the first &struct pfarg_set_desc that could not be applied. */
int pfm_write_sets(struct pfm_context *ctx, void *vector, unsigned int count)
{
	const struct pfarg_set_desc *desc = vector;
	int err = 0;

	if (pfm_is_attached(ctx))
		return -EBUSY;

	while (count-- && !err)
		err = create_event_set(&ctx->root, desc++);
	return err;
}

/*
 * Adds the turns and the time of @set to @info. A running set has been active
 * ever since its instance's stamp, so its CPU need not be asked.
 *
 * Return: the ns that are left of its turn.
 */
static u64 add_set_statistics(struct pfm_set *set, u64 now, struct pfarg_set_info *info)
{
	struct pfm_instance *inst = set->inst;
	u64 runs, duration, turn_end;
	unsigned int seq;

	do {
		seq = raw_read_seqcount_begin(&inst->seq);
		runs = set->runs;
		turn_end = set->turn_end;
		duration = set->duration;
		/* Pairs with the release in pfm_instance_resume(). */
		if (smp_load_acquire(&inst->activity) == PFM_RUNNING && inst->active == set)
			duration += max(now, inst->stamp) - inst->stamp;
		if ((inst->active != set && !set->interrupted) || !runs)
			turn_end = duration + set->timeout;
	} while (read_seqcount_retry(&inst->seq, seq));

	info->set_runs += runs + set->inherited.runs;
	info->set_duration += duration + set->inherited.duration;
	return set->timeout ? turn_end - min(duration, turn_end) : 0;
}

/* Fills in a vector of &struct pfarg_set_info. Return: 0 or -errno. */
int pfm_read_sets(struct pfm_context *ctx, void *vector, unsigned int count)
{
	struct pfm_instance *root = &ctx->root;
	struct pfarg_set_info *info = vector;
	u64 now;

	/* Each record visits every copy, while their threads may be waiting for the lock. */
	if (ctx->nr_copies && count > root->nr_sets)
		return -E2BIG;
	/* A CPU in deep idle adds that time to its instances only when it wakes, so wake it. */
	if (ctx->flags & PFM_FL_SYSTEM_WIDE)
		pfm_instance_refresh(root);
	pfm_publish_parked(ctx);
	now = pfm_now();

	for (; count && !fatal_signal_pending(current); count--, info++) {
		struct pfm_set *set = pfm_set_find(root, info->set_id);
		struct pfm_set *twin;

		if (!set)
			return -EINVAL;

		pfm_slots_to_bitmap(&root->regs->pmds, READ_ONCE(set->awaiting),
				    info->set_ovfl_pmds);
		info->set_runs = 0;
		info->set_duration = 0;
		info->set_timeout = add_set_statistics(set, now, info);
		pfm_for_each_twin(twin, set) {
			add_set_statistics(twin, now, info);
			cond_resched();
		}
	}
	return count ? -EINTR : 0;
}

// SPDX-License-Identifier: GPL-2.0
/* Asking for an exact stop: by a PMD's write, and again by a read. */

#include "../locking.h"
#include "arm.h"
#include "countdown.h"

/**
 * struct records - a vector whose records each begin as a &struct pfarg_pmr
 * @first: the first
 * @end: just past the last
 * @size: of each
 * @flags: those of all together, before they were read
 * @nr_arming: how many ask for a stop
 * @set: the set of the last of those
 * @pmd: its PMD
 */
struct records {
	void *first;
	void *end;
	size_t size;
	u32 flags;
	unsigned int nr_arming;
	struct pfm_set *set;
	struct pfm_pmd *pmd;
};

#define for_each_record(pmr, records) \
	for ((pmr) = (records)->first; (void *)(pmr) < (records)->end; \
	     (pmr) = (void *)(pmr) + (records)->size)

static bool is_stop_value(u64 value)
{
	return (s64)value <= 0;
}

/* Return: 0 if the PMD in @slot of a root's @set can be written as @pmr asks, or -EINVAL. */
int pfm_stop_check(struct pfm_set *set, unsigned int slot, const struct pfarg_pmr *pmr)
{
	struct pfm_instance *root = set->inst;
	unsigned int other;

	if (root->ctx->flags & (PFM_FL_FOLLOW | PFM_FL_SYSTEM_WIDE) ||
	    slot >= root->regs->nr_hardware || !is_stop_value(pmr->reg_value))
		return -EINVAL;
	if (set->counting & BIT_ULL(slot) && !pfm_can_be_stepped(&set->pmds[slot]->counter))
		return -EINVAL;

	pfm_for_each_slot(other, set->readable & ~BIT_ULL(slot))
		if (set->pmds[other]->sampling.reset_too & BIT_ULL(slot))
			return -EINVAL;

	/* Shared PMDs pass one value from set to set, so only one can count at a time. */
	pfm_for_each_slot(other, set->stops & ~BIT_ULL(slot))
		if (pmr->reg_flags & PFM_REGFL_STOP_SHARED && set->pmds[other]->stop.shared)
			return -EINVAL;
	return 0;
}

/* The PMD in @slot of a held root's @set has just been written. */
void pfm_stop_set(struct pfm_set *set, unsigned int slot, struct pfm_stop_request request)
{
	struct pfm_pmd *pmd = set->pmds[slot];

	pmd->lead = 0;
	pmd->stop = (struct pfm_stop) {};
	set->stops &= ~pmd->bit;
	if (!request.flags)
		return;

	pmd->stop.shared = request.flags & PFM_REGFL_STOP_SHARED;
	pmd->stop.step_events = request.step_events;
	pmd->stop.breakpoint_events = request.breakpoint_events;
	set->stops |= pmd->bit;
	pfm_watch(set->inst, PFM_EXT_STOP, true);
	pfm_countdown_begin(set, pmd);
}

/* Return: the PMD that @pmr names and its @set, if that has PFM_REGFL_STOP; or NULL. */
static inline struct pfm_pmd *find_stop(struct pfm_instance *root, const struct pfarg_pmr *pmr,
					struct pfm_set **set)
{
	int slot = pfm_slot(&root->regs->pmds, pmr->reg_num);

	*set = pfm_set_find(root, pmr->reg_set);
	return slot >= 0 && *set && (*set)->stops & BIT_ULL(slot) ? (*set)->pmds[slot] : NULL;
}

static void report_late_stops(struct pfm_instance *root, const struct records *records)
{
	struct pfarg_pmr *pmr;
	struct pfm_pmd *pmd;
	struct pfm_set *set;

	for_each_record(pmr, records) {
		pmd = find_stop(root, pmr, &set);
		pmr->reg_flags &= ~PFM_REGFL_LATE;
		if (pmd && pmd->stop.late)
			pmr->reg_flags |= PFM_REGFL_LATE;
	}
}

static inline void arm_next_stop(struct pfm_set *set, struct pfm_pmd *pmd)
{
	pfm_pmd_move(pmd, pmd->stop.next);
	pmd->last_reset = pmd->value;
	pfm_countdown_begin(set, pmd);
}

static void arm_in_order(struct pfm_instance *root, const struct records *records)
{
	struct pfarg_pmr *pmr;
	struct pfm_pmd *pmd;
	struct pfm_set *set;

	for_each_record(pmr, records) {
		if (pmr->reg_flags & PFM_REGFL_STOP) {
			pmd = find_stop(root, pmr, &set);
			arm_next_stop(set, pmd);
		}
	}
}

/* Arming one PMD may arm others that it shares with, so all are reported first. */
static noinline void report_and_arm_all(struct pfm_instance *root, const struct records *records)
{
	if (unlikely(records->flags & PFM_REGFL_LATE || pfm_countdown_any_late(root)))
		report_late_stops(root, records);
	if (likely(records->nr_arming == 1))
		arm_next_stop(records->set, records->pmd);
	else
		arm_in_order(root, records);
}

/* Return: whether @records arm just one PMD, and @root has no other with a stop. */
static inline bool arm_the_only_stop(const struct pfm_instance *root, const struct records *records)
{
	return records->nr_arming == 1 && root->nr_sets == 1 &&
	       records->set->stops == records->pmd->bit;
}

static int report_and_arm(struct pfm_instance *root, void *arg)
{
	const struct records *records = arg;

	/* A debugger usually has one stop, which was on time. Nothing is then to be reported. */
	if (likely(arm_the_only_stop(root, records) && !records->pmd->stop.late &&
		   !(records->flags & PFM_REGFL_LATE)))
		arm_next_stop(records->set, records->pmd);
	else
		report_and_arm_all(root, records);
	return 0;
}

/**
 * pfm_stop_read_and_arm - read PMDs, and give those that ask for it their next stop
 * @ctx: the context, which the gate has let the caller change
 * @vector: the records
 * @count: their number
 * @size: of each
 * @read: fills them in
 *
 * Return: 0, or -errno if nothing was armed.
 */
int pfm_stop_read_and_arm(struct pfm_context *ctx, void *vector, unsigned int count, size_t size,
			  pfm_vector_fn *read)
{
	struct records records = { vector, vector + count * size, size };
	u32 flags = 0;

	/* They are all visited with interrupts off. */
	if (count > PFM_MAX_ARMING)
		return -E2BIG;

	for (struct pfarg_pmr *pmr = vector, *end = records.end; pmr < end;
	     pmr = (void *)pmr + size) {
		flags |= pmr->reg_flags;
		if (!(pmr->reg_flags & PFM_REGFL_STOP))
			continue;
		records.pmd = find_stop(&ctx->root, pmr, &records.set);
		if (!records.pmd || !is_stop_value(pmr->reg_value))
			return -EINVAL;
		records.pmd->stop.next = pmr->reg_value;
		records.nr_arming++;
	}
	if (flags & ~PFM_STOP_RECORD_FLAGS)
		return -EINVAL;
	records.flags = flags;
	return read(ctx, vector, count) ?:
	       pfm_instance_change(&ctx->root, report_and_arm, &records);
}

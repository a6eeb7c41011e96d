// SPDX-License-Identifier: GPL-2.0
/*
 * Which of an instance's sets has its turn.
 *
 * Sets take turns in the order of their numbers. A set that is for one PMU is
 * *away* while its instance is on another: it has no turns, and that time does
 * not count as enabled for it. So its counts are exact for its own type of core,
 * and an estimate from its times never reaches into another type.
 *
 * If that would leave the instance with no set at all, none is away. Their
 * events still cannot be counted there, so the time shows as missed.
 */

#include "turns.h"

/* No CPU has two PMUs, so this differs from the bit of any. */
#define NO_PMU_YET	U8_MAX

static void begin_turn(struct pfm_instance *inst, struct pfm_set *set)
{
	unsigned int slot;

	inst->active = set;
	set->turn_is_over = false;
	set->interrupted = false;
	set->runs++;
	set->turn_end = set->timeout ? set->duration + set->timeout : U64_MAX;
	pfm_for_each_slot(slot, set->flags & PFM_SETFL_OVFL_SWITCH ? set->readable : 0)
		set->pmds[slot]->switch_left = set->pmds[slot]->sampling.switch_count;
}

static struct pfm_set *next_present_set(struct pfm_instance *inst, struct pfm_set *set)
{
	do {
		set = list_next_entry_circular(set, &inst->sets, node);
	} while (set->away);
	return set;
}

/* Begins the first turn among the @count sets that are not away. */
static void begin_first_turn(struct pfm_instance *inst, unsigned int count)
{
	struct pfm_set *last = list_last_entry(&inst->sets, struct pfm_set, node);
	struct pfm_set *set = next_present_set(inst, last);
	unsigned int skip = inst->first_turn % count;

	while (skip-- && set->timeout)
		set = next_present_set(inst, set);
	begin_turn(inst, set);
}

static void send_away(struct pfm_instance *inst, struct pfm_set *set, bool away)
{
	u64 enabled = pfm_set_time_enabled(inst, set);

	set->away = away;
	set->enabled_base = enabled - (away ? 0 : inst->time_enabled);
}

/* The one set of a new root is its active one, though it has no turn until an attach. */
void pfm_turns_init(struct pfm_instance *root)
{
	root->active = list_first_entry(&root->sets, struct pfm_set, node);
}

/**
 * pfm_turns_begin - begin the turns of an instance that is about to be attached
 * @inst: the instance
 * @first_turn: how many of the sets that take turns by time to pass over
 */
void pfm_turns_begin(struct pfm_instance *inst, unsigned int first_turn)
{
	struct pfm_set *set;

	inst->first_turn = first_turn;
	inst->pmu_bit = NO_PMU_YET;
	pfm_for_each_set(set, inst) {
		send_away(inst, set, false);
		set->interrupted = false;
	}
	begin_first_turn(inst, inst->nr_sets);
}

/* The turn of the active set is over. */
void pfm_turns_next(struct pfm_instance *inst)
{
	begin_turn(inst, next_present_set(inst, inst->active));
}

static bool may_have_turn(const struct pfm_set *set, u8 pmu_bit)
{
	return pfm_set_pmu(set) < 0 || pfm_set_own_pmus(set) & pmu_bit;
}

/**
 * pfm_turns_move - arrange the sets of an instance for another type of core
 * @inst: the instance, which is about to run there
 * @pmu_bit: the bit of that core's PMU, or 0 if it has none
 *
 * A turn that a move cuts short goes on when the instance comes back. Otherwise
 * a thread that moves often would give all its time to the first set of each PMU.
 */
void pfm_turns_move(struct pfm_instance *inst, u8 pmu_bit)
{
	struct pfm_set *set, *interrupted = NULL;
	unsigned int present = 0;

	inst->pmu_bit = pmu_bit;
	pfm_for_each_set(set, inst)
		present += may_have_turn(set, pmu_bit);
	pfm_for_each_set(set, inst) {
		send_away(inst, set, present && !may_have_turn(set, pmu_bit));
		if (set->interrupted && !set->away)
			interrupted = set;
		/* Its choice of counters was for the last PMU. */
		set->offered = 0;
		set->taken = 0;
	}
	if (!inst->active->away)
		return;

	inst->active->interrupted = true;
	if (interrupted) {
		interrupted->interrupted = false;
		inst->active = interrupted;
	} else {
		begin_first_turn(inst, present);
	}
}

/* SPDX-License-Identifier: GPL-2.0 */
/* Event sets, and the registers in them. */
#ifndef _PERFMON_SET_H
#define _PERFMON_SET_H

#include <linux/bitfield.h>
#include <linux/list.h>

#include "context.h"
#include "match.h"
#include "pace.h"

/* A root's set is allocated with so many PMDs, as most have no more. */
#define PFM_USUAL_PMDS	4

/**
 * struct pfm_times - nanoseconds that a count covers
 * @enabled: the instance was running, and the set was not away
 * @active: the part of @enabled in which the set had its turn
 * @missed: the part of @active in which it had no hardware counters
 * @masked: besides @enabled, the instance would have run but was masked
 */
struct pfm_times {
	u64 enabled;
	u64 active;
	u64 missed;
	u64 masked;
};

/**
 * struct pfm_sampling - what a PMD does when it overflows
 * @long_reset: the value that a restart loads
 * @short_reset: the value that is loaded if the overflow does not mask
 * @random_mask: bits of a random number to subtract from those; usually 0
 * @recorded: slots of the PMDs in its samples
 * @reset_too: slots of the PMDs that are reset with it
 * @switch_count: overflows in one turn of its set
 * @id: its name in ring records
 * @interval: the ns that it wants between overflows, or 0 if its period is fixed
 */
struct pfm_sampling {
	u64 long_reset;
	u64 short_reset;
	u64 random_mask;
	u64 recorded;
	u64 reset_too;
	u64 switch_count;
	u64 id;
	u64 interval;
};

/**
 * enum pfm_stop_state - how far a PMD with PFM_REGFL_STOP is from stopping its thread
 * @PFM_STOP_NONE: it only counts, as no stop was asked for or that stop is over
 * @PFM_STOP_ARMED: it has yet to overflow
 * @PFM_STOP_DUE: it has, and the thread must stop before its next instruction
 */
enum pfm_stop_state {
	PFM_STOP_NONE,
	PFM_STOP_ARMED,
	PFM_STOP_DUE,
} __packed;

/**
 * struct pfm_stop - the exact stop of a PMD
 * @state: how far it is
 * @late: the thread was not being stepped when the PMD overflowed
 * @shared: it has PFM_REGFL_STOP_SHARED
 * @in_step: the PMD counts while its thread makes its next step, if it does
 * @step_events: what the exception of a single step adds to the PMD
 * @breakpoint_events: what a breakpoint instruction adds, with its exception
 * @margin: the events by which its interrupt is meant to come before it
 * @next: the value that the PMD is about to take, during a PFM_READ_ARM
 */
struct pfm_stop {
	enum pfm_stop_state state;
	bool late;
	bool shared;
	bool in_step;
	u8 step_events;
	u8 breakpoint_events;
	u32 margin;
	u64 next;
};

/**
 * struct pfm_pmd - a 64-bit virtual counter
 * @counter: what its backend sees of it
 * @value: as of its instance's stamp
 * @lead: its counter wraps so many events before it does
 * @bit: its slot, as a mask
 * @offset: added to @value, gives the events since it was written
 * @last_reset: the value last written or loaded
 * @min_period: the shortest period that its backend can repeat
 * @switch_left: overflows left in this turn of its set
 * @sampling: what it does when it overflows
 * @pace: how its period adapts, if @sampling has an interval
 * @recent_period: in a root, that of any of its context's threads
 * @stop: its exact stop, if it is among its set's stops
 * @since: its set's times when it was written
 * @inherited: the counts of copies that have ended
 * @cost: what its last timed overflow was charged, if all of them do the same work; or 0
 * @slot: its slot
 * @pmus: the PMUs on which its event may be counted
 */
struct pfm_pmd {
	struct pfm_counter counter;
	u64 value;
	u64 lead;
	u64 bit;
	u64 offset;
	u64 last_reset;
	u64 min_period;
	u64 switch_left;
	struct pfm_sampling sampling;
	struct pfm_pace pace;
	u64 recent_period;
	struct pfm_stop stop;
	struct pfm_times since;
	u64 inherited;
	u32 cost;
	u8 slot;
	u8 pmus;
};

/**
 * struct pfm_set - registers that are loaded together
 * @hardware: list of the hardware backend's PMDs that count
 * @software: list of the software backend's
 * @id: its number
 * @pmus: the PMUs on which @hardware may be counted
 * @plain: it never needs the timer, and the machine has one type of core
 * @flags: PFM_SETFL_*
 * @offered: the counters that were free when it last chose among them
 * @taken: those that it chose, or 0 if they were too few
 * @overflowed: PMDs that have wrapped and are not handled yet
 * @duration: ns for which it has been active
 * @missed: the part of @duration without hardware counters
 * @turn_end: the @duration at which its turn ends, or U64_MAX
 * @clock: the task clock, if that counts
 * @timeout: length of a turn, or 0
 * @turn_is_over: the next set takes over as soon as the instance is not masked
 * @away: it is for another PMU than the one that its instance last ran on
 * @interrupted: it went away in the middle of its turn
 * @enabled_base: its enabled time, less its instance's unless it is @away
 * @runs: turns that it has had
 * @counting: PMDs that their backend counts
 * @readable: PMDs that were written, or named in another's attributes
 * @overflowing: PMDs that were written with a period, and not just as a count
 * @notify: PMDs with PFM_REGFL_OVFL_NOTIFY
 * @paced: PMDs with PFM_REGFL_FREQUENCY
 * @stops: PMDs with PFM_REGFL_STOP
 * @awaiting: overflowed PMDs that wait for a restart
 * @gaps: PMDs whose counts are short, though the times and status no longer show it
 * @inherited: sums over copies that have ended
 * @twins: links the sets with this @id in a root and in all its copies
 * @inst: its instance
 * @node: in its instance's list
 * @apart: PMDs that have allocations of their own
 * @spare: the next unused PMD in the set's own allocation; they end at @pmcs
 * @pmcs: values, by slot
 * @pmds: by slot; NULL until a write concerns that PMD
 *
 * A field that holds several PMDs is a mask of their slots.
 */
struct pfm_set {
	struct pfm_counter *hardware;
	struct pfm_counter *software;
	u16 id;
	u8 pmus;
	bool plain;
	u32 flags;
	u32 offered;
	u32 taken;
	u64 overflowed;
	u64 duration;
	u64 missed;
	u64 turn_end;
	struct pfm_pmd *clock;
	u64 timeout;
	bool turn_is_over;
	bool away;
	bool interrupted;
	u64 enabled_base;
	u64 runs;
	u64 counting;
	u64 readable;
	u64 overflowing;
	u64 notify;
	u64 paced;
	u64 stops;
	u64 awaiting;
	u64 gaps;
	struct {
		u64 enabled;
		u64 duration;
		u64 missed;
		u64 runs;
	} inherited;
	struct list_head twins;
	struct pfm_instance *inst;
	struct list_head node;
	u64 apart;
	struct pfm_pmd *spare;
	u64 *pmcs;
	struct pfm_pmd *pmds[];
};

#define pfm_for_each_set(set, inst)	list_for_each_entry(set, &(inst)->sets, node)
/* Walks the copies of a root's set. Needs the context's lock. */
#define pfm_for_each_twin(twin, set)	list_for_each_entry(twin, &(set)->twins, twins)

static inline struct pfm_set *pfm_set_find(struct pfm_instance *inst, u16 id)
{
	struct pfm_set *set;

	pfm_for_each_set(set, inst)
		if (set->id == id)
			return set;
	return NULL;
}

/* Return: the ID of the PMU that @set is for, or -1 if it names none. */
static inline int pfm_set_pmu(const struct pfm_set *set)
{
	return FIELD_GET(PFM_SETFL_PMU_MASK, set->flags) - 1;
}

/* Return: the PMUs on which @set may have a turn, whatever its events. */
static inline u8 pfm_set_own_pmus(const struct pfm_set *set)
{
	return pfm_set_pmu(set) < 0 ? pfm_all_pmus(set->inst->regs) : BIT(pfm_set_pmu(set));
}

/* Return: the part of the enabled time of its instance @inst that concerns @set. */
static inline u64 pfm_set_time_enabled(const struct pfm_instance *inst, const struct pfm_set *set)
{
	return set->enabled_base + (set->away ? 0 : inst->time_enabled);
}

/* Return: the times of @set so far. A root's include those of copies that have ended. */
static inline struct pfm_times pfm_set_times(struct pfm_instance *inst, struct pfm_set *set)
{
	return (struct pfm_times) {
		.enabled = pfm_set_time_enabled(inst, set) + set->inherited.enabled,
		.active = set->duration + set->inherited.duration,
		.missed = set->missed + set->inherited.missed,
		.masked = inst->time_masked,
	};
}

/* Return: whether @counter counts only what a single step of its thread bounds. */
static inline bool pfm_can_be_stepped(const struct pfm_counter *counter)
{
	return !counter->kernel && !(counter->traits & PFM_COUNTER_GUEST);
}

static inline struct pfm_pmd *pfm_pmd_of(struct pfm_counter *counter)
{
	return container_of(counter, struct pfm_pmd, counter);
}

/* Return: the events since @pmd was written, whatever resets it has had since. */
static inline u64 pfm_pmd_count(const struct pfm_pmd *pmd)
{
	return pmd->value + pmd->offset;
}

/* Return: the value of a running @pmd whose counter has just been read. */
static inline u64 pfm_pmd_live_value(const struct pfm_pmd *pmd, u64 raw_mask)
{
	return pmd->value + ((pmd->counter.raw - pmd->counter.start) & raw_mask);
}

/* Gives @pmd another @value, and leaves its count as it is. */
static inline void pfm_pmd_move(struct pfm_pmd *pmd, u64 value)
{
	pmd->offset += pmd->value - value;
	pmd->value = value;
}

static inline struct pfm_progress pfm_pmd_progress(const struct pfm_set *set,
						   const struct pfm_pmd *pmd)
{
	return (struct pfm_progress) { set->duration - set->missed, pfm_pmd_count(pmd) };
}

/* @pmd has an interval, and begins its first period. It shares its periods through @latest. */
static inline void pfm_pmd_begin_pace(const struct pfm_set *set, struct pfm_pmd *pmd, u64 *latest)
{
	pfm_pace_begin(&pmd->pace, pmd->sampling.interval, latest, pfm_pmd_progress(set, pmd));
}

struct pfm_set *pfm_set_add(struct pfm_instance *inst, u16 id, unsigned int nr_pmds);
void pfm_set_reset_pmcs(const struct pfm_registers *regs, struct pfm_set *set);
int pfm_set_populate(struct pfm_set *set, u64 slots);
void pfm_set_list_counters(const struct pfm_registers *regs, struct pfm_set *set);
void pfm_set_demand(const struct pfm_set *set, struct pfm_demand *demand);
void pfm_set_take_counters(struct pfm_set *set, const struct pfm_match *match, unsigned int first,
			   u32 free);
void pfm_set_choose_counters(struct pfm_set *set, u32 free);
void pfm_sets_free(struct pfm_instance *inst);

#endif /* _PERFMON_SET_H */

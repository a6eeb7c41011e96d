/* SPDX-License-Identifier: GPL-2.0 */
/* Event sets, and the registers in them. */
#ifndef _PERFMON_SET_H
#define _PERFMON_SET_H

#include <linux/list.h>

#include "registers.h"

struct pfm_context;

/**
 * struct pfm_times - nanoseconds that a count covers
 * @enabled: the context was started and its target ran
 * @active: and the set had its turn
 * @missed: but had no hardware
 * @masked: besides those, its target ran while it was started but masked
 */
struct pfm_times {
	u64 enabled;
	u64 active;
	u64 missed;
	u64 masked;
};

/**
 * struct pfm_sampling - what a PMD does when it overflows
 * @long_reset: loaded by a restart
 * @short_reset: loaded otherwise
 * @random_mask: 0 unless resets are randomised
 * @recorded: slots of the PMDs in its samples
 * @reset_too: slots of the PMDs that are reset with it
 * @switch_count: overflows in one turn of its set
 * @id: its name in ring records
 */
struct pfm_sampling {
	u64 long_reset;
	u64 short_reset;
	u64 random_mask;
	u64 recorded;
	u64 reset_too;
	u64 switch_count;
	u64 id;
};

/**
 * struct pfm_pmd - a 64-bit virtual counter
 * @counter: its backend's view
 * @value: as of its context's stamp
 * @bit: its slot, as a mask
 * @offset: added to @value, gives the events since it was written
 * @last_reset: the value last written or loaded
 * @switch_left: overflows left in this turn of its set
 * @sampling: its attributes
 * @since: the times when it was written
 * @inherited: the counts of copies that have ended
 * @overflows: it was written with a period, and not just as a count
 */
struct pfm_pmd {
	struct pfm_counter counter;
	u64 value;
	u64 bit;
	u64 offset;
	u64 last_reset;
	u64 switch_left;
	struct pfm_sampling sampling;
	struct pfm_times since;
	u64 inherited;
	bool overflows;
};

/**
 * struct pfm_set - registers that are loaded together
 * @hardware: the counting PMDs of the hardware backend
 * @software: those of the software backend
 * @nr_hardware: the counters that must be borrowed for @hardware
 * @id: its number
 * @flags: PFM_SETFL_*
 * @offered: the counters that were free when @hardware last chose among them
 * @taken: those that it chose, and so would again; 0 if they were too few
 * @overflowed: PMDs that have wrapped and are not handled yet
 * @duration: ns for which it has been active
 * @missed: the part of @duration without hardware
 * @turn_end: the @duration at which its turn ends, or U64_MAX
 * @clock: the task clock, if it counts
 * @timeout: length of a turn, or 0
 * @runs: turns that it has had
 * @counting: PMDs that their backend counts
 * @readable: PMDs that were written, or named in another's attributes
 * @notify: PMDs with PFM_REGFL_OVFL_NOTIFY
 * @awaiting: overflowed PMDs that wait for a restart
 * @gaps: PMDs whose counts are short for a cause that is no longer on record
 * @inherited: sums over copies that have ended
 * @twins: links the sets with this @id in a root and in all its copies
 * @ctx: its context
 * @node: in its context's list, by ascending @id
 * @pmcs: values, by slot
 * @pmds: by slot; NULL until a write concerns that PMD
 *
 * Sets of PMDs are masks of slots.
 */
struct pfm_set {
	struct pfm_counter *hardware;
	struct pfm_counter *software;
	u16 nr_hardware;
	u16 id;
	u32 flags;
	u32 offered;
	u32 taken;
	u64 overflowed;
	u64 duration;
	u64 missed;
	u64 turn_end;
	struct pfm_pmd *clock;
	u64 timeout;
	u64 runs;
	u64 counting;
	u64 readable;
	u64 notify;
	u64 awaiting;
	u64 gaps;
	struct {
		u64 duration;
		u64 missed;
		u64 runs;
	} inherited;
	struct list_head twins;
	struct pfm_context *ctx;
	struct list_head node;
	u64 *pmcs;
	struct pfm_pmd *pmds[];
};

#define pfm_for_each_set(set, ctx)	list_for_each_entry(set, &(ctx)->sets, node)
/* Under the monitor's lock: the copies of a root's set. */
#define pfm_for_each_twin(twin, set)	list_for_each_entry(twin, &(set)->twins, twins)

static inline struct pfm_pmd *pfm_pmd_of(struct pfm_counter *counter)
{
	return container_of(counter, struct pfm_pmd, counter);
}

static inline u64 pfm_pmd_count(const struct pfm_pmd *pmd)
{
	return pmd->value + pmd->offset;
}

/*
 * Adds the counter that a PMD would get to the mask @taken. Where it matters,
 * counters are lent from the bottom, so a loan must reach the highest of these.
 */
static inline u64 pfm_claim(u64 taken, const struct pfm_counter *counter)
{
	u64 passed = taken | (BIT_ULL(__ffs(counter->allowed)) - 1);

	return taken | (~passed & (passed + 1));
}

struct pfm_set *pfm_set_add(struct pfm_context *ctx, u16 id);
struct pfm_set *pfm_set_next(struct pfm_context *ctx, struct pfm_set *set);
int pfm_set_populate(struct pfm_set *set, u64 slots);
void pfm_set_link(const struct pfm_registers *regs, struct pfm_set *set);
void pfm_set_activate(struct pfm_context *ctx, struct pfm_set *set);
int pfm_sets_create(struct pfm_context *ctx, void *vector, unsigned int count);
int pfm_sets_clone(struct pfm_context *copy, struct pfm_context *ctx);
void pfm_sets_free(struct pfm_context *ctx);

#endif /* _PERFMON_SET_H */

// SPDX-License-Identifier: GPL-2.0
/*
 * Choosing the periods of a PMD that is to overflow at a given frequency.
 *
 * At each overflow, the next period is what the event's latest rate gives in one
 * interval. That follows a rise in the rate at once. After a fall, the overflow
 * may be far off, so the timer looks at a PMD that is overdue and shortens the
 * rest of its period. A sample has the events since the one before in any case.
 *
 * What the samples are ahead or behind is made up over the next few, so that a
 * rate which never settles still gives the frequency on average.
 *
 * All times are those of the PMD's set, and all of this is safe in NMI.
 */

#include <linux/math64.h>

#include "pace.h"

/* In intervals: when an overflow is overdue, and the most that is ever made up. */
#define OVERDUE		3
#define MOST_BEHIND	4
/* A period makes up one part in this many of that, and so is at least half an interval. */
#define CATCH_UP	(2 * MOST_BEHIND)
/* A guess from a very short time is no longer than this. */
#define MAX_PERIOD	BIT_ULL(40)

static u64 time_counted(const struct pfm_set *set)
{
	return set->duration - set->missed;
}

static void note_progress(const struct pfm_set *set, struct pfm_pmd *pmd)
{
	pmd->pace.seen_at = time_counted(set);
	pmd->pace.seen_count = pfm_pmd_count(pmd);
}

/* Return: the events that @pmd would count in @time, at its rate since it was last seen. */
static u64 events_in(const struct pfm_set *set, const struct pfm_pmd *pmd, u64 time)
{
	u64 events = min(pfm_pmd_count(pmd) - pmd->pace.seen_count, U64_MAX / (2 * NSEC_PER_SEC));
	u64 elapsed = time_counted(set) - pmd->pace.seen_at;

	return clamp(div64_u64(events * time, elapsed ?: 1), pmd->min_period, MAX_PERIOD);
}

/* @pmd begins its first period. @latest is where its context's threads share their periods. */
void pfm_pace_begin(struct pfm_set *set, struct pfm_pmd *pmd, u64 *latest)
{
	pmd->pace.latest = latest;
	pmd->pace.due_at = time_counted(set) + pmd->sampling.interval;
	note_progress(set, pmd);
}

/* @pmd has overflowed. Chooses its next period. */
void pfm_pace_overflow(struct pfm_set *set, struct pfm_pmd *pmd)
{
	s64 interval = pmd->sampling.interval, most = MOST_BEHIND * interval;
	s64 behind = clamp_t(s64, time_counted(set) - pmd->pace.due_at, -most, most);

	pmd->pace.due_at = time_counted(set) - behind + interval;
	pmd->sampling.short_reset = -events_in(set, pmd, interval - div_s64(behind, CATCH_UP));
	pfm_share_period(pmd->pace.latest, events_in(set, pmd, interval));
	note_progress(set, pmd);
}

/* Leaves the count of @pmd as it is, and the number of events since its last reset. */
static void shorten_period(struct pfm_pmd *pmd, u64 left)
{
	u64 cut = -pmd->value - left;

	pmd->value += cut;
	pmd->last_reset += cut;
	pmd->offset -= cut;
}

/**
 * pfm_pace_review - hasten the overflows that are overdue
 * @set: a set that is about to run
 *
 * Return: the ns after which this should be done again, or U64_MAX for never.
 */
u64 pfm_pace_review(struct pfm_set *set)
{
	u64 wait = U64_MAX;
	unsigned int slot;

	pfm_for_each_slot(slot, set->paced & set->counting) {
		struct pfm_pmd *pmd = set->pmds[slot];
		u64 patience = max_t(u64, OVERDUE * pmd->sampling.interval, PFM_MIN_PACE_WAIT);

		/* It has overflowed and is throttled, or it can overflow no sooner. */
		if ((s64)pmd->value >= -(s64)pmd->min_period)
			continue;
		if (time_counted(set) - pmd->pace.seen_at >= patience) {
			u64 left = events_in(set, pmd, pmd->sampling.interval / 2);

			shorten_period(pmd, min(left, -pmd->value));
			note_progress(set, pmd);
		}
		wait = min(wait, pmd->pace.seen_at + patience - time_counted(set));
	}
	return wait;
}

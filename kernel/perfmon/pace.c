// SPDX-License-Identifier: GPL-2.0
/*
 * Choosing the periods of an event that is to be sampled at a given frequency.
 *
 * At each sample, the next period is what the event's latest rate gives in one
 * interval. That follows a rise in the rate at once. After a fall, the end of the
 * period may be far off, so the rest of one that is overdue is shortened. A sample
 * has the events since the one before in any case.
 *
 * What the samples are ahead or behind is made up over the next few, so that a
 * rate which never settles still gives the frequency on average.
 *
 * All of this is safe in NMI.
 */

#include <linux/limits.h>
#include <linux/math64.h>
#include <linux/minmax.h>

#include "limits.h"
#include "pace.h"

/* In intervals: when a sample is overdue, and the most that is ever made up. */
#define OVERDUE		3
#define MOST_BEHIND	4
/* A period makes up one part in this many of that, and so is at least half an interval. */
#define CATCH_UP	(2 * MOST_BEHIND)
/* An interval is at most a second, so this many events can be multiplied by two of them. */
#define MAX_EVENTS	(U64_MAX / (2 * NSEC_PER_SEC))

/* Return: the events that would come in @time, at the rate since they were last seen. */
static u64 events_in(const struct pfm_pace *pace, struct pfm_progress now, u64 time)
{
	u64 events = min(now.count - pace->seen.count, MAX_EVENTS);
	s64 elapsed = now.time - pace->seen.time;

	return clamp(div64_u64(events * time, max(elapsed, 1LL)), 1ULL, MAX_EVENTS);
}

/* Every thread of a context writes to @latest, so small changes are not worth the cache line. */
static void share_period(u64 *latest, u64 period)
{
	u64 shared = READ_ONCE(*latest);

	if (shared < period - period / 8 || shared > period + period / 8)
		WRITE_ONCE(*latest, period);
}

void pfm_pace_begin(struct pfm_pace *pace, u64 interval, u64 *latest, struct pfm_progress now)
{
	*pace = (struct pfm_pace) { interval, now.time + interval, now, latest };
}

/* A sample has been taken. Return: the events up to the next. */
u64 pfm_pace_next_period(struct pfm_pace *pace, struct pfm_progress now)
{
	s64 interval = pace->interval, most = MOST_BEHIND * interval;
	s64 behind = clamp_t(s64, now.time - pace->due_at, -most, most);
	u64 period = events_in(pace, now, interval - div_s64(behind, CATCH_UP));

	share_period(pace->latest, events_in(pace, now, interval));
	pace->due_at = now.time - behind + interval;
	pace->seen = now;
	return period;
}

/* Return: the time from which pfm_pace_hasten() has something to do. */
u64 pfm_pace_overdue_at(const struct pfm_pace *pace)
{
	return pace->seen.time + max_t(u64, OVERDUE * pace->interval, PFM_MIN_PACE_WAIT);
}

/* Return: what is to be @left of the period, which is less if its sample is overdue. */
u64 pfm_pace_hasten(struct pfm_pace *pace, struct pfm_progress now, u64 left)
{
	if (now.time < pfm_pace_overdue_at(pace))
		return left;

	left = min(left, events_in(pace, now, pace->interval / 2));
	pace->seen = now;
	return left;
}

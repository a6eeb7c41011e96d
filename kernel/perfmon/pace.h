/* SPDX-License-Identifier: GPL-2.0 */
/* Choosing the periods of an event that is to be sampled at a given frequency. */
#ifndef _PERFMON_PACE_H
#define _PERFMON_PACE_H

#include <linux/types.h>

/**
 * struct pfm_progress - how far an event has got
 * @time: ns for which it has been counted
 * @count: the events in that time
 */
struct pfm_progress {
	u64 time;
	u64 count;
};

/**
 * struct pfm_pace - the frequency of an event on one thread or CPU
 * @interval: the ns that are wanted between samples
 * @due_at: when the next should come
 * @seen: when its rate was last measured
 * @latest: where the threads of its context share a recent period
 */
struct pfm_pace {
	u64 interval;
	u64 due_at;
	struct pfm_progress seen;
	u64 *latest;
};

void pfm_pace_begin(struct pfm_pace *pace, u64 interval, u64 *latest, struct pfm_progress now);
u64 pfm_pace_next_period(struct pfm_pace *pace, struct pfm_progress now);
u64 pfm_pace_hasten(struct pfm_pace *pace, struct pfm_progress now, u64 left);
u64 pfm_pace_overdue_at(const struct pfm_pace *pace);

#endif /* _PERFMON_PACE_H */

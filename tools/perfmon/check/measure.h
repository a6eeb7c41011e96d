/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Measures what a piece of work counts, on a machine that does other things too.
 *
 * The work is done at two lengths, and the counts are subtracted. That removes
 * the cost of starting and stopping. Interrupts can only add to a count, so each
 * length is run several times and the least count is taken.
 */
#ifndef PFM_CHECK_MEASURE_H
#define PFM_CHECK_MEASURE_H

#include <perfmon/event.h>

/* The shorter length, and how much longer the other is. On silicon both are well under a tick. */
#define SHORT_LENGTH	100000
#define LENGTH		500000
/* What may be left of the interrupts, of which each adds an event or two on x86. */
#define TOLERANCE	25
/* More than a PMU has counters. */
#define MAX_VALUES	64

struct measurement {
	/* They have been given their counters. There may be none. */
	struct perfmon_events events;
	void (*work)(unsigned long length);
	/* Read the events in user mode. */
	bool user_read;
	/* A perf_event to count as well, whose value comes last; or 0. */
	int perf_fd;
	/* The bounds of a right difference. */
	long long low, high;

	/* The results: how many values there are, their differences, and the runs that it took. */
	size_t nr;
	long long difference[MAX_VALUES];
	unsigned int runs;
};

/* Returns a context with @events that is attached to pfm and stopped, or a negative errno. */
int open_on_self(const struct perfmon_events *events, const struct pfm_ring_arg *ring,
		 struct perfmon_error *err);
/* Detaches as well, which unlike a close gives the counters back at once. */
void close_on_self(int fd);

/* Returns 0 if there are results, right or wrong; or a negative errno. */
int measure(struct measurement *measurement, struct perfmon_error *err);
bool is_right(const struct measurement *measurement);

#endif /* PFM_CHECK_MEASURE_H */

// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "shortfall.h"
#include "text.h"
#include "util.h"

/* A period ends a little late, as interrupts do. */
#define TOLERANCE	0.1
/* New threads begin at random points of a period, so the number of samples varies. */
#define DEVIATIONS	3

bool shortfall_matters(const struct data_shortfall *totals, __u64 period, __u64 lost)
{
	double due = totals->count / period;

	return due - totals->samples - lost > TOLERANCE * due + DEVIATIONS * sqrt(due);
}

char *shortfall_text(const struct data_shortfall *totals, const struct data_events *events)
{
	const struct data_event *event;

	if (totals->id - 1 >= events->nr)
		return NULL;
	event = &events->events[totals->id - 1];
	return xasprintf("%s has %s samples where its count calls for %s, %s: %s",
			 event->name, grouped(totals->samples),
			 grouped(totals->count / (event->attr.sample_period ?: 1)),
			 "so shares may be wrong",
			 "overflows were late or throttled, or threads ran for under a period");
}

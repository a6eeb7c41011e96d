// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <sys/param.h>

#include "shortfall.h"
#include "text.h"
#include "util.h"

/* A period ends a little late, as interrupts do. */
#define TOLERANCE	0.1
/* New threads begin at random points of a period, so the number of samples varies. */
#define DEVIATIONS	3

#define CONSEQUENCE \
	"so shares may be wrong: overflows were late or throttled, or threads ran for under a period"

void shortfall_add_sample(struct sample_totals *totals, __u64 period, __u64 late)
{
	/* Other samples were due in the meantime, and this one cannot stand for them. */
	if (late > period / 2)
		period -= MIN(late, period);
	totals->told.samples++;
	totals->told.covered += period;
	totals->longest_period = MAX(totals->longest_period, period);
}

/* One hit of a tracepoint can count for many events, as sched_stat_runtime's do. */
static bool period_varies(const struct perf_event_attr *attr)
{
	return attr->freq || attr->type == PERF_TYPE_TRACEPOINT;
}

/* The most that a thread is likely to have counted since its last sample. */
static double long_period(const struct sample_totals *totals, const struct perf_event_attr *attr)
{
	double wanted = (double)totals->time * attr->sample_freq / NSEC_PER_SEC;

	return MAX(attr->freq ? totals->told.count / MAX(wanted, 1) : attr->sample_period,
		   MAX(totals->longest_period, 1));
}

bool shortfall_matters(const struct sample_totals *totals, const struct perf_event_attr *attr,
		       __u64 lost)
{
	bool varies = period_varies(attr);
	double period = varies ? long_period(totals, attr) : attr->sample_period;
	double taken = varies ? totals->told.covered / period : totals->told.samples;
	double due = floor(totals->told.count / period);

	return due - taken - lost > TOLERANCE * due + DEVIATIONS * sqrt(due);
}

char *shortfall_text(const struct data_shortfall *totals, const struct data_events *events)
{
	const struct data_event *event;

	if (totals->id - 1 >= events->nr)
		return NULL;
	event = &events->events[totals->id - 1];
	if (period_varies(&event->attr))
		return xasprintf("%s has samples for %s events where its count calls for %s, %s",
				 event->name, grouped(totals->covered), grouped(totals->count),
				 CONSEQUENCE);
	return xasprintf("%s has %s samples where its count calls for %s, " CONSEQUENCE,
			 event->name, grouped(totals->samples),
			 grouped(totals->count / (event->attr.sample_period ?: 1)));
}

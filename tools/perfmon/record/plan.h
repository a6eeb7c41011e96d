/* SPDX-License-Identifier: GPL-2.0 */
/* Decides which events pfm record samples, which it only counts, and how often. */
#ifndef PFM_RECORD_PLAN_H
#define PFM_RECORD_PLAN_H

#include <perfmon/event.h>

#include "data/decode.h"
#include "trace/event.h"

#define FREQUENCY_DEFAULT	4000
#define FREQUENCY_MAX		(~0ULL)

struct plan {
	/* What the user asked for. 0 and NULL stand for the defaults. */
	struct perfmon_events events;
	struct trace_event trace;
	const char *counters;
	__u64 period;
	__u64 frequency;
	bool no_samples;
	bool call_chains;
	bool user_events;
	/* User events carry the thread's counts. */
	bool event_counts;

	/* From plan_settle() on, the first so many of @events are sampled. */
	size_t nr_sampled;
	__u64 sample_type;
	/* As the file describes them. Trace is last. With neither, one stands for none. */
	struct data_event *described;
	size_t nr_described;
};

/* These die with a message if the plan cannot be carried out. */
void plan_add_events(struct plan *plan, const char *list);
void plan_settle(struct plan *plan);
bool plan_samples_kernel(const struct plan *plan);

/*
 * How often a hardware event occurs in a second of ordinary user code, on a CPU that
 * counts it. Negative if pfm gets no such CPU, or no counter there.
 */
double measure_rate(const struct perfmon_event *event);

#endif /* PFM_RECORD_PLAN_H */

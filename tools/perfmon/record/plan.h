/* SPDX-License-Identifier: GPL-2.0 */
/* Decides which events pfm record samples, which it only counts, and how often. */
#ifndef PFM_RECORD_PLAN_H
#define PFM_RECORD_PLAN_H

#include <perfmon/event.h>

#include "data/decode.h"
#include "trace/event.h"

struct plan {
	/* What the user asked for. 0 and NULL stand for the defaults. */
	struct perfmon_events events;
	struct trace_event trace;
	const char *counters;
	__u64 period;
	__u64 frequency;
	bool no_samples;
	bool call_chains;
	bool calls_from_branches;
	/* For unwinding by DWARF: the most bytes of a stack, and whether the file gets them. */
	__u32 stack_size;
	bool keep_stacks;
	/* PERF_SAMPLE_BRANCH_* for the hardware events, or 0. */
	__u64 branches;
	/* Samples have the data's address and source, and a weight. */
	bool addresses;
	bool weights;
	bool off_cpu;
	bool switches;
	bool user_events;
	/* User events carry the thread's counts. */
	bool event_counts;

	/* From plan_settle() on, the first so many of @events are sampled. */
	size_t nr_sampled;
	/* The fields of a sample in the file and in a ring, and the registers in a ring. */
	__u64 sample_type;
	__u64 ring_sample_type;
	__u64 user_regs;
	/* As in the file: those, then trace, then waits. With none of them, one stands in. */
	struct data_event *described;
	size_t nr_described;
};

/* Takes -e, -c and -F, which pfm top has too. False for any other option. */
bool plan_option(struct plan *plan, int option, const char *argument);
/* These die with a message if the plan cannot be carried out. */
void plan_add_events(struct plan *plan, const char *list);
void plan_settle(struct plan *plan);
/* The PFM_RING_* flags that it needs. */
__u32 plan_ring_flags(const struct plan *plan);
bool plan_samples_kernel(const struct plan *plan);
/* Whether it samples an event of this PFM_DRIVEN_* source. */
bool plan_samples_source(const struct plan *plan, unsigned int source);

#endif /* PFM_RECORD_PLAN_H */

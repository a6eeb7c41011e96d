/* SPDX-License-Identifier: GPL-2.0 */
/* The events spe/.../ and etm/.../: what they mean, and how a context gets them. */
#ifndef PFM_TRACE_EVENT_H
#define PFM_TRACE_EVENT_H

#include <linux/perfmon_arm.h>
#include <stdbool.h>
#include <stddef.h>

#include "format.h"

#define TRACE_MAX_PMCS	(1 + 2 * PFM_ETM_RANGES)
#define PERF_PMUS	"/sys/bus/event_source/devices"

struct trace_unit {
	enum trace_kind kind;
	/* Ours, and perf's. That has a number after it if there can be several. */
	const char *name;
	const char *pmu;
	unsigned int first_pmc;
	unsigned int nr_pmcs;
};

/* All zeros is no trace. */
struct trace_event {
	const struct trace_unit *unit;
	char *name;
	/* From the unit's control register on. */
	__u64 pmcs[TRACE_MAX_PMCS];
	/* The user has said whether there are to be context IDs. */
	bool ids_chosen;
	/* An area may have several threads' trace. There are then IDs, if that is allowed. */
	bool many_threads;
	/* For a flight recorder, how many of its newest bytes each area keeps; or else 0. */
	__u64 keep;
	/* The first of perf's PMUs for the unit, from trace_settle() on. */
	char *pmu;
};

/* Where a register is in an event's @pmcs. */
#define SPE_AT(num)	((num) - PFM_PMC_SPE_CONTROL)
#define ETM_AT(num)	((num) - PFM_PMC_ETM_CONTROL)

extern const struct trace_unit trace_units[2];

/* Why a unit cannot be used, or NULL if it can. Free it. */
char *trace_unavailable(const struct trace_unit *unit);

/* These die with a message if the event is wrong, or cannot be had. */

/* Takes the trace event out of a list of events. Returns the rest, or NULL; free it. */
char *trace_take_event(struct trace_event *event, const char *list);
/* Gives SPE @period, or its default for 0, unless the event has an interval. */
void trace_settle(struct trace_event *event, __u64 period);
/* Programs a detached context that has an AUX area. */
void trace_program(const struct trace_event *event, int fd);
/* The PFM_RING_* flags that it needs. */
__u32 trace_ring_flags(const struct trace_event *event);

#endif /* PFM_TRACE_EVENT_H */

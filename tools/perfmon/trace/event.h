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
	/* Ours, and perf's. */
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

#endif /* PFM_TRACE_EVENT_H */

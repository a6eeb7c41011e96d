/* SPDX-License-Identifier: GPL-2.0 */
/* Opens perf events, to run beside a context or to judge it by. */
#ifndef PERFMON_TEST_BESIDE_PERF_H
#define PERFMON_TEST_BESIDE_PERF_H

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "common.h"

#define MAX_EVENTS	33

/* What an event reads as. A pinned one that has lost its counter has only zeros. */
struct perf_reading {
	uint64_t count, enabled, running;
};

/* Opens an event of user mode for the caller, or for @cpu unless that is -1. */
static inline int perf_open_in(int group, struct perf_event_attr attr, int cpu)
{
	attr.size = sizeof(attr);
	attr.exclude_kernel = 1;
	attr.exclude_hv = 1;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	return must(syscall(SYS_perf_event_open, &attr, cpu < 0 ? 0 : -1, cpu, group, 0));
}

static inline int perf_open(struct perf_event_attr attr, int cpu)
{
	return perf_open_in(-1, attr, cpu);
}

static inline struct perf_reading perf_read(int event)
{
	struct perf_reading reading = {};

	must(read(event, &reading, sizeof(reading)));
	return reading;
}

/* Return: whether @event has a counter for all the time that the caller now runs. */
static inline bool perf_is_counting(int event)
{
	struct perf_reading before = perf_read(event), after;

	spin_for(MSEC);
	after = perf_read(event);
	return after.running > before.running &&
	       after.running - before.running == after.enabled - before.enabled;
}

#endif /* PERFMON_TEST_BESIDE_PERF_H */

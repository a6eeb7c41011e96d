/* SPDX-License-Identifier: GPL-2.0 */
/* The perf events on a CPU's counters: how they rank, and moving them off and on. */
#ifndef _PERFMON_PERF_EVENTS_H
#define _PERFMON_PERF_EVENTS_H

#include <linux/perfmon_backend.h>

/**
 * struct pfm_perf_use - the counters of one CPU that perf's events have
 * @flexible_task: those of the current thread's flexible events
 * @flexible_cpu: those of the CPU's flexible events
 * @pinned_task: those of the current thread's pinned events
 * @pinned_cpu: those of the CPU's pinned events
 * @kernel: those of @pinned_cpu that the kernel uses itself, as for the watchdog
 * @all: all of these
 * @events: the event on each of @all
 *
 * The first four are in the order in which perf would give them up.
 */
struct pfm_perf_use {
	u32 flexible_task;
	u32 flexible_cpu;
	u32 pinned_task;
	u32 pinned_cpu;
	u32 kernel;
	u32 all;
	struct perf_event *events[PFM_MAX_COUNTERS];
};

#ifdef CONFIG_PERFMON_PERF_LEASE

void pfm_perf_survey(const struct pfm_pmu *pmu, struct pfm_perf_use *use);
void pfm_perf_peek(const struct pfm_pmu *pmu, unsigned int cpu, struct pfm_perf_use *use);
void pfm_perf_take(const struct pfm_pmu *pmu, const struct pfm_perf_use *use, u32 mask,
		   u32 vacant);
void pfm_perf_refill(const struct pfm_pmu *pmu);

#else

static inline void pfm_perf_survey(const struct pfm_pmu *pmu, struct pfm_perf_use *use)
{
	memset(use, 0, offsetof(struct pfm_perf_use, events));
}

static inline void pfm_perf_peek(const struct pfm_pmu *pmu, unsigned int cpu,
				 struct pfm_perf_use *use)
{
	pfm_perf_survey(pmu, use);
}

static inline void pfm_perf_take(const struct pfm_pmu *pmu, const struct pfm_perf_use *use,
				 u32 mask, u32 vacant) { }
static inline void pfm_perf_refill(const struct pfm_pmu *pmu) { }

#endif

#endif /* _PERFMON_PERF_EVENTS_H */

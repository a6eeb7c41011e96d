/* SPDX-License-Identifier: GPL-2.0 */
/* Keeping AUX clients and other events from using one exclusive PMU together. */
#ifndef _KERNEL_EVENTS_AUX_EXCLUSIVE_H
#define _KERNEL_EVENTS_AUX_EXCLUSIVE_H

#include <linux/perf_event.h>

/* More than any CPU has trace units. */
#define PERF_MAX_EXCLUSIVE	4

/* The events that have an exclusive PMU on a CPU. A free slot is NULL. */
DECLARE_PER_CPU(struct perf_event *, perf_exclusive_events[PERF_MAX_EXCLUSIVE]);

struct perf_event *perf_event_create_reservation(struct perf_event_attr *attr, int cpu,
						 struct task_struct *task,
						 perf_overflow_handler_t handler, void *context);
bool perf_exclusive_reserve(struct perf_event *event);
void perf_exclusive_unreserve(struct perf_event *event);
bool perf_exclusive_is_reserved(struct perf_event *event);
int perf_exclusive_add(struct perf_event *event);
void perf_exclusive_del(struct perf_event *event);

static inline bool perf_may_meet_client(struct perf_event *event)
{
	return IS_ENABLED(CONFIG_PERF_AUX_CLIENT) && unlikely(is_exclusive_pmu(event->pmu));
}

static inline bool perf_pmu_is_reserved(struct perf_event *event)
{
	return perf_may_meet_client(event) && perf_exclusive_is_reserved(event);
}

static inline int perf_pmu_add(struct perf_event *event)
{
	if (perf_may_meet_client(event))
		return perf_exclusive_add(event);
	return event->pmu->add(event, PERF_EF_START);
}

static inline void perf_pmu_del(struct perf_event *event)
{
	if (perf_may_meet_client(event))
		perf_exclusive_del(event);
	else
		event->pmu->del(event, 0);
}

#endif /* _KERNEL_EVENTS_AUX_EXCLUSIVE_H */

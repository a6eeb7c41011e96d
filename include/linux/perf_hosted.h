/* SPDX-License-Identifier: GPL-2.0 */
/* Events that another subsystem opens for its users, and whose samples it delivers. */
#ifndef _LINUX_PERF_HOSTED_H
#define _LINUX_PERF_HOSTED_H

#include <linux/perf_event.h>

struct perf_event *perf_event_create_hosted(const struct perf_event_attr *attr, int cpu,
					    struct task_struct *task, bool privileged,
					    perf_overflow_handler_t handler, void *context);
void perf_hosted_begin_within(struct perf_event *event, u64 period, u64 left);
void perf_hosted_wait_for_sample(struct perf_event *event);
u64 perf_hosted_count(struct perf_event *event);

/* Return: whether perf has just stopped @event for sampling too fast. For its handler. */
static inline bool perf_hosted_is_throttled(const struct perf_event *event)
{
	return event->hw.interrupts == U64_MAX;
}

#endif /* _LINUX_PERF_HOSTED_H */

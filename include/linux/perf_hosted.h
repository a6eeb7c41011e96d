/* SPDX-License-Identifier: GPL-2.0 */
/* Events that another subsystem opens for its users, and whose samples it delivers. */
#ifndef _LINUX_PERF_HOSTED_H
#define _LINUX_PERF_HOSTED_H

#include <linux/perf_event.h>

struct perf_event *perf_event_create_hosted(const struct perf_event_attr *attr, int cpu,
					    struct task_struct *task, bool privileged,
					    perf_overflow_handler_t handler, void *context);
void perf_hosted_shorten(struct perf_event *event, u64 left);
void perf_hosted_wait_for_sample(struct perf_event *event);
u64 perf_hosted_count(struct perf_event *event);

/* Gives a hardware @event another period, from the next that its driver begins. */
static inline void perf_hosted_set_period(struct perf_event *event, u64 period)
{
	WRITE_ONCE(event->hw.sample_period, period);
}

/* Sets the events up to the next sample of a hardware @event that is not counting. */
static inline void perf_hosted_set_left(struct perf_event *event, u64 left)
{
	local64_set(&event->hw.period_left, left);
}

/* For the handler of a hardware @event: makes its count include the sample's period. */
static inline void perf_hosted_update(struct perf_event *event)
{
	event->pmu->read(event);
}

/* Return: whether perf has stopped @event until the next tick, for sampling too fast. */
static inline bool perf_hosted_is_throttled(const struct perf_event *event)
{
	return event->hw.interrupts == U64_MAX;
}

/* Return: whether @event is counting on this CPU. Needs interrupts off. */
static inline bool perf_hosted_is_counting(const struct perf_event *event)
{
	return READ_ONCE(event->oncpu) == smp_processor_id() && !perf_hosted_is_throttled(event);
}

/* Return: whether @event has found no counter, or been throttled, since the last call. */
static inline bool perf_hosted_was_refused(struct perf_event *event)
{
	bool refused = READ_ONCE(event->refused);

	WRITE_ONCE(event->refused, false);
	return refused;
}

/* Return: the samples that the driver has had to drop since the last call. */
static inline u64 perf_hosted_take_lost(struct perf_event *event)
{
	return atomic64_read(&event->lost_samples) ? atomic64_xchg(&event->lost_samples, 0) : 0;
}

/* Return: whether perf still has @event, which it drops when its CPU goes offline. */
static inline bool perf_hosted_is_installed(const struct perf_event *event)
{
	return READ_ONCE(event->attach_state) & PERF_ATTACH_CONTEXT;
}

/* Return: PERF_RECORD_MISC_EXACT_IP if the address in a handler's @regs is exact, or 0. */
static inline u16 perf_hosted_exact_ip(struct pt_regs *regs)
{
#ifdef PERF_EFLAGS_EXACT
	if (regs->flags & PERF_EFLAGS_EXACT)
		return PERF_RECORD_MISC_EXACT_IP;
#endif
	return 0;
}

#endif /* _LINUX_PERF_HOSTED_H */

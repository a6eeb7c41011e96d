// SPDX-License-Identifier: GPL-2.0
/*
 * Events that another subsystem opens for its users.
 *
 * perf schedules a hosted event as a pinned one of that user's. If it finds no
 * counter it waits for the next chance, and its "refused" says that it has had to.
 */

#include <linux/perf_hosted.h>
#include <linux/security.h>
#include <linux/slab.h>

/* An NMI takes a few hundred cycles to arrive, and each look takes about a hundred. */
#define MAX_LOOKS	2000
#define MAX_READS	3

/* The checks of perf_event_open(), which kernel events skip. The drivers make their own. */
static int check_attr(const struct perf_event_attr *attr, struct task_struct *task)
{
	u64 privileged = PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_HV;
	bool kernel = !attr->exclude_kernel || attr->branch_sample_type & privileged;

	if (attr->branch_sample_type & ~(PERF_SAMPLE_BRANCH_MAX - 1) ||
	    (attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
	     !(attr->branch_sample_type & ~PERF_SAMPLE_BRANCH_PLM_ALL)))
		return -EINVAL;
	if (attr->freq || (s64)attr->sample_period < 0)
		return -EINVAL;
	return security_perf_event_open(PERF_SECURITY_OPEN) ?:
	       (kernel ? perf_allow_kernel() : 0) ?: (task ? 0 : perf_allow_cpu());
}

/**
 * perf_event_create_hosted - open an event for the user whose credentials the caller has
 * @attr: as for perf_event_open(), with no frequency. It is pinned, and begins disabled.
 * @cpu: the CPU that it counts, or -1
 * @task: or else the task, which that user has the right to monitor
 * @privileged: it ranks as a privileged user's event
 * @handler: gets all its samples, in any context
 * @context: for @handler
 *
 * Context: may sleep, and takes the CPU hotplug lock.
 * Return: the event, for perf_event_release_kernel(), or an error of perf_event_open().
 */
struct perf_event *perf_event_create_hosted(const struct perf_event_attr *attr, int cpu,
					    struct task_struct *task, bool privileged,
					    perf_overflow_handler_t handler, void *context)
{
	struct perf_event_attr own = *attr;
	struct perf_event *event;
	int err = check_attr(attr, task);

	if (err)
		return ERR_PTR(err);

	own.size = sizeof(own);
	own.pinned = 1;
	own.disabled = 1;
	/* This keeps PEBS from gathering samples before it interrupts. */
	own.wakeup_events = 1;
	event = perf_event_create_kernel_counter(&own, cpu, task, handler, context);
	if (IS_ERR(event))
		return event;

	if (is_sampling_event(event) && event->pmu->capabilities & PERF_PMU_CAP_NO_INTERRUPT)
		err = -EOPNOTSUPP;
	/* It has no descriptor, which is what limits a user's other events. */
	else if (!kmem_cache_charge(event, GFP_KERNEL))
		err = -ENOMEM;
	if (err) {
		perf_event_release_kernel(event);
		return ERR_PTR(err);
	}
	event->event_caps = (event->event_caps & ~PERF_EV_CAP_RECALL) | PERF_EV_CAP_HOSTED |
			    (privileged ? PERF_EV_CAP_RECALL : 0);
	return event;
}

/**
 * perf_hosted_shorten - have an event take its next sample sooner
 * @event: a hardware event that is counting on this CPU, and has just been read
 * @left: the events up to that sample
 *
 * This leaves a period alone that is near its end, as stopping could lose its sample.
 *
 * Context: interrupts off, and not NMI.
 */
void perf_hosted_shorten(struct perf_event *event, u64 left)
{
	struct pmu *pmu = event->pmu;

	if (local64_read(&event->hw.period_left) / 2 <= (s64)left)
		return;

	perf_pmu_disable(pmu);
	pmu->stop(event, PERF_EF_UPDATE);
	perf_hosted_set_left(event, left);
	pmu->start(event, PERF_EF_RELOAD);
	perf_pmu_enable(pmu);
}

static bool is_active_here(const struct perf_event *event)
{
	return READ_ONCE(event->oncpu) == smp_processor_id();
}

/**
 * perf_hosted_wait_for_sample - let the handler have what the hardware has sampled
 * @event: the event, which need not be active
 *
 * Context: interrupts off, and not NMI.
 */
void perf_hosted_wait_for_sample(struct perf_event *event)
{
	if (!event->pmu->sample_pending || !is_active_here(event))
		return;
	for (unsigned int i = 0; i < MAX_LOOKS && event->pmu->sample_pending(event); i++)
		cpu_relax();
}

/**
 * perf_hosted_count - read an event without interrupting any CPU
 * @event: the event
 *
 * The handler has had the samples of all that the count includes.
 *
 * Context: interrupts off, and not NMI.
 * Return: its count, which is old if it is a hardware event that is active elsewhere.
 */
u64 perf_hosted_count(struct perf_event *event)
{
	/* IBS cannot be read while it has a sample, and may take one just after the wait. */
	for (unsigned int i = 0; i < MAX_READS && is_active_here(event); i++) {
		perf_hosted_wait_for_sample(event);
		event->pmu->read(event);
		if (!event->pmu->sample_pending || !event->pmu->sample_pending(event))
			break;
	}
	return local64_read(&event->count);
}

/* SPDX-License-Identifier: GPL-2.0 */
/* What perfmon keeps for each CPU. */
#ifndef _PERFMON_CPU_H
#define _PERFMON_CPU_H

#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/percpu.h>

#include "target.h"

/**
 * struct pfm_lease - the hardware counters that a CPU has from perf
 * @free: those that no instance is using
 * @held: all of them
 * @pmu: the CPU's PMU, or NULL if perfmon serves none there
 * @pmu_bit: the bit of that PMU's ID, or 0; kept so that a start need not work it out
 * @contended: a flexible perf event is waiting for them
 * @gave_back: some have gone back to perf, which has yet to put that event on them
 * @wanting: a running instance is waiting for more
 * @retry: something has changed that may let such an instance have them
 * @too_few: what @free was when that instance was last refused
 * @asked_at: when an instance found too few, if the CPU has been busy since; or 0
 */
struct pfm_lease {
	u32 free;
	u32 held;
	const struct pfm_pmu *pmu;
	u8 pmu_bit;
	bool contended;
	bool gave_back;
	bool wanting;
	bool retry;
	u32 too_few;
	u64 asked_at;
};

/**
 * struct pfm_cpu - perfmon on one CPU
 * @thread: the current thread's target, if it is loaded
 * @target: the CPU as a target
 * @busy: its instances are being worked on, so an NMI must leave them alone
 * @deferred: an NMI came while it was @busy
 * @unsettled: perf or an instance may be waiting for counters
 * @unfinished: @deferred and @unsettled together, so that one test covers both
 * @online: instances can be attached to it; under pfm_cpus_lock
 * @in_guest: its instances are unloaded only because a guest has the whole PMU
 * @lease: its counters
 * @last: the instance that last loaded counters here, if it only counts. It may be freed.
 * @parked: the instance whose stop is unfinished (park.c), or NULL
 * @parked_at: the time of that stop
 * @switches: context switches, counted while any instance is loaded here
 * @migrations: loads of a thread that last ran on another CPU
 * @arrivals: tasks that the scheduler moved here, while the CPU is monitored
 * @deadline: when @timer is to fire, or U64_MAX
 * @timer: serves the deadlines of all its running instances
 * @work: starts @timer and changes @lease, for an NMI or other code that cannot
 *
 * The software counters are differences of @switches, @migrations and @arrivals.
 */
struct pfm_cpu {
	struct pfm_target *thread;
	struct pfm_target target;
	bool busy;
	union {
		struct {
			bool deferred;
			bool unsettled;
		};
		u16 unfinished;
	};
	bool online;
	bool in_guest;
	struct pfm_lease lease;
	const struct pfm_instance *last;
	struct pfm_instance *parked;
	u64 parked_at;
	u64 switches;
	u64 migrations;
	atomic64_t arrivals;
	u64 deadline;
	struct hrtimer timer;
	struct irq_work work;
};

DECLARE_PER_CPU(struct pfm_cpu, pfm_cpu);

static inline struct pfm_target *pfm_first_target(struct pfm_cpu *cpu)
{
	return READ_ONCE(cpu->thread) ?: &cpu->target;
}

/*
 * Walks every instance that watches the current thread: the thread's own, then
 * the CPU's. Needs interrupts off. It is two loops, so "break" does not end it.
 */
#define pfm_for_each_local_instance(inst, cpu)				\
	for (struct pfm_target *__target = pfm_first_target(cpu); __target; \
	     __target = __target->task ? &(cpu)->target : NULL)		\
		pfm_for_each_instance(inst, __target)

/* Has @cpu try again to get counters for its instances, once it is no longer busy. */
static inline void pfm_cpu_retry_lease(struct pfm_cpu *cpu)
{
	cpu->lease.retry = true;
	WRITE_ONCE(cpu->unsettled, true);
}

void pfm_cpu_start_timer(struct pfm_cpu *cpu);
void pfm_cpu_wake_at(u64 deadline);

#endif /* _PERFMON_CPU_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* What perfmon keeps for each CPU. */
#ifndef _PERFMON_CPU_H
#define _PERFMON_CPU_H

#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/percpu.h>

#include "target.h"

/**
 * struct pfm_loan - the hardware counters that a CPU has borrowed from perf
 * @lent: all of them
 * @thread_pool: those for whichever thread is loaded
 * @cpu_pool: those for the CPU's own instances
 * @threads: the largest need of any thread, when the pools were last shared out
 * @own: the need of the CPU's own instances at that time
 */
struct pfm_loan {
	u32 lent;
	u32 thread_pool;
	u32 cpu_pool;
	struct pfm_need threads;
	struct pfm_need own;
};

/**
 * struct pfm_cpu - perfmon on one CPU
 * @thread: the current thread's target, if it is loaded
 * @target: the CPU as a target
 * @busy: its instances are being worked on, so an NMI must leave them alone
 * @deferred: an NMI came while it was @busy
 * @online: instances can be attached to it; under pfm_attach_lock
 * @loan: its counters
 * @switches: context switches, counted while any instance is loaded here
 * @migrations: loads of a thread that last ran on another CPU
 * @arrivals: tasks that the scheduler moved here, while the CPU is monitored
 * @deadline: when @timer is to fire, or U64_MAX
 * @timer: serves the deadlines of all its running instances
 * @timer_work: starts @timer on behalf of an NMI, which cannot
 *
 * The software counters are differences of @switches, @migrations and @arrivals.
 */
struct pfm_cpu {
	struct pfm_target *thread;
	struct pfm_target target;
	bool busy;
	bool deferred;
	bool online;
	struct pfm_loan loan;
	u64 switches;
	u64 migrations;
	atomic64_t arrivals;
	u64 deadline;
	struct hrtimer timer;
	struct irq_work timer_work;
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

void pfm_cpu_start_timer(struct pfm_cpu *cpu);
void pfm_cpu_wake_at(u64 deadline);

#endif /* _PERFMON_CPU_H */

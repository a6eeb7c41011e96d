/* SPDX-License-Identifier: GPL-2.0 */
/* What is loaded on each CPU, and the interrupts that serve it. */
#ifndef _PERFMON_CPU_H
#define _PERFMON_CPU_H

#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/percpu.h>
#include <linux/prandom.h>

#include "target.h"

/**
 * struct pfm_loan - the hardware counters that a CPU has borrowed
 * @lent: all of them
 * @thread_pool: those for the thread that is loaded
 * @cpu_pool: those for the CPU's own contexts
 * @threads: the need of the neediest thread, as this CPU last heard it
 * @own: that of its own contexts, likewise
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
 * @busy: its contexts are being worked on
 * @deferred: an NMI came while they were
 * @online: it takes contexts and loans; under pfm_attach_lock
 * @loan: its counters
 * @switches: source of a software counter, kept while it has contexts
 * @migrations: another: loads of a thread that has been moved since its last
 * @arrivals: another: tasks that the scheduler has moved here
 * @deadline: when @timer is to fire, or U64_MAX
 * @timer: serves the deadlines of all its running contexts
 * @timer_work: sets @timer for an NMI
 * @random: for randomised resets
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
	struct rnd_state random;
};

DECLARE_PER_CPU(struct pfm_cpu, pfm_cpu);

static inline struct pfm_target *pfm_first_target(struct pfm_cpu *cpu)
{
	return READ_ONCE(cpu->thread) ?: &cpu->target;
}

/*
 * Every context that watches the current thread: its own, then the CPU's.
 * Needs interrupts off. "break" does not end the walk.
 */
#define pfm_for_each_local_context(ctx, cpu)				\
	for (struct pfm_target *__target = pfm_first_target(cpu); __target; \
	     __target = __target->task ? &(cpu)->target : NULL)		\
		pfm_for_each_context(ctx, __target)

void pfm_cpu_catch_up(struct pfm_cpu *cpu);

/*
 * Turning interrupts off does not stop an overflow that arrives as an NMI. One
 * that finds the CPU busy leaves its work to pfm_cpu_leave().
 */
static __always_inline struct pfm_cpu *pfm_cpu_enter(void)
{
	struct pfm_cpu *cpu = this_cpu_ptr(&pfm_cpu);

	lockdep_assert_irqs_disabled();
	WRITE_ONCE(cpu->busy, true);
	barrier();
	return cpu;
}

static __always_inline void pfm_cpu_leave(struct pfm_cpu *cpu)
{
	barrier();
	WRITE_ONCE(cpu->busy, false);
	if (unlikely(READ_ONCE(cpu->deferred)))
		pfm_cpu_catch_up(cpu);
}

void pfm_cpu_load_thread(struct pfm_cpu *cpu, struct pfm_target *target);
void pfm_cpu_unload_thread(struct pfm_cpu *cpu);
void pfm_cpu_reload_thread(struct pfm_cpu *cpu);
void pfm_cpu_wake_at(u64 deadline);
void pfm_cpu_init(unsigned int number);

#endif /* _PERFMON_CPU_H */

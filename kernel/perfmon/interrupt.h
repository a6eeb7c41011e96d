/* SPDX-License-Identifier: GPL-2.0 */
/* The overflow interrupt and the timer, and keeping NMIs out while a CPU is busy. */
#ifndef _PERFMON_INTERRUPT_H
#define _PERFMON_INTERRUPT_H

#include "cpu.h"

/**
 * enum pfm_settling - when the lease may change, if somebody is waiting for counters
 * @PFM_SETTLE_NOW: before the CPU goes on
 * @PFM_SETTLE_INSTANCES: likewise for instances, but perf's events get nothing back
 *	yet, since another call follows that may need the counters again
 * @PFM_SETTLE_LATER: in an interrupt, since perf cannot be called from here
 */
enum pfm_settling {
	PFM_SETTLE_NOW,
	PFM_SETTLE_INSTANCES,
	PFM_SETTLE_LATER,
};

void pfm_finish_stop(struct pfm_cpu *cpu);
void pfm_cpu_finish(struct pfm_cpu *cpu, enum pfm_settling settling);
void pfm_cpu_init(unsigned int number);

/* As pfm_cpu_enter(), for a caller that deals with a parked instance, or can have none. */
static inline struct pfm_cpu *__pfm_cpu_enter(void)
{
	struct pfm_cpu *cpu = this_cpu_ptr(&pfm_cpu);

	lockdep_assert_irqs_disabled();
	WRITE_ONCE(cpu->busy, true);
	barrier();
	return cpu;
}

/**
 * pfm_cpu_enter - take the right to the instances that are loaded on this CPU
 *
 * Turning interrupts off does not stop an overflow that arrives as an NMI. One
 * that finds the CPU busy does nothing, and pfm_cpu_leave() does its work.
 *
 * Context: interrupts off, until pfm_cpu_leave().
 * Return: this CPU, on which no instance is parked now.
 */
static inline struct pfm_cpu *pfm_cpu_enter(void)
{
	struct pfm_cpu *cpu = __pfm_cpu_enter();

	if (unlikely(cpu->parked))
		pfm_finish_stop(cpu);
	return cpu;
}

static inline void pfm_cpu_leave_as(struct pfm_cpu *cpu, enum pfm_settling settling)
{
	barrier();
	WRITE_ONCE(cpu->busy, false);
	if (unlikely(READ_ONCE(cpu->unfinished)))
		pfm_cpu_finish(cpu, settling);
}

/* The caller must be free to call perf: not in NMI, and holding none of perf's locks. */
static inline void pfm_cpu_leave(struct pfm_cpu *cpu)
{
	pfm_cpu_leave_as(cpu, PFM_SETTLE_NOW);
}

#endif /* _PERFMON_INTERRUPT_H */

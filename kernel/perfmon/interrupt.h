/* SPDX-License-Identifier: GPL-2.0 */
/* The overflow interrupt and the timer, and keeping NMIs out while a CPU is busy. */
#ifndef _PERFMON_INTERRUPT_H
#define _PERFMON_INTERRUPT_H

#include "cpu.h"

void pfm_serve_deferred_nmi(struct pfm_cpu *cpu);
void pfm_cpu_init(unsigned int number);

/**
 * pfm_cpu_enter - take the right to the instances that are loaded on this CPU
 *
 * Turning interrupts off does not stop an overflow that arrives as an NMI. One
 * that finds the CPU busy does nothing, and pfm_cpu_leave() does its work.
 *
 * Context: interrupts off, until pfm_cpu_leave().
 * Return: this CPU.
 */
static inline struct pfm_cpu *pfm_cpu_enter(void)
{
	struct pfm_cpu *cpu = this_cpu_ptr(&pfm_cpu);

	lockdep_assert_irqs_disabled();
	WRITE_ONCE(cpu->busy, true);
	barrier();
	return cpu;
}

static inline void pfm_cpu_leave(struct pfm_cpu *cpu)
{
	barrier();
	WRITE_ONCE(cpu->busy, false);
	if (unlikely(READ_ONCE(cpu->deferred)))
		pfm_serve_deferred_nmi(cpu);
}

#endif /* _PERFMON_INTERRUPT_H */

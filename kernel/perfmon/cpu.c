// SPDX-License-Identifier: GPL-2.0
/* What perfmon keeps for each CPU, and setting its timer. */

#include <linux/perfmon.h>

#include "cpu.h"

DEFINE_PER_CPU(struct pfm_cpu, pfm_cpu);
/*
 * The CPU's own instances, plus one if perf is waiting for counters. While this
 * is 0, a context switch calls perfmon only for a thread that has a target.
 */
DEFINE_PER_CPU(unsigned int, perfmon_watchers);

void pfm_cpu_start_timer(struct pfm_cpu *cpu)
{
	if (cpu->deadline != U64_MAX)
		hrtimer_start(&cpu->timer, cpu->deadline, HRTIMER_MODE_ABS_PINNED_HARD);
}

/*
 * Makes this CPU's timer fire by @deadline. Safe in NMI.
 *
 * The timer only ever moves earlier, and is not cancelled when an instance leaves
 * the CPU. That keeps it out of most context switches, at the price of a firing
 * that finds nothing to do.
 */
void pfm_cpu_wake_at(u64 deadline)
{
	struct pfm_cpu *cpu = this_cpu_ptr(&pfm_cpu);

	if (deadline >= cpu->deadline)
		return;

	cpu->deadline = deadline;
	if (in_nmi())
		irq_work_queue(&cpu->work);
	else
		pfm_cpu_start_timer(cpu);
}

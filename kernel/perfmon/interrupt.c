// SPDX-License-Identifier: GPL-2.0
/* The overflow interrupt and the timer, and keeping NMIs out while a CPU is busy. */

#include <asm/irq_regs.h>

#include "interrupt.h"
#include "run.h"
#include "share.h"

/* Unloads the instance that is parked on @cpu, as of the time of its stop. Safe in NMI. */
void pfm_finish_stop(struct pfm_cpu *cpu)
{
	struct pfm_instance *inst = cpu->parked;

	cpu->parked = NULL;
	pfm_instance_unload(inst, cpu->parked_at);
}

static inline void serve_wrapped_counters(struct pfm_cpu *cpu, u32 mask, struct pt_regs *regs)
{
	struct pfm_instance *inst;
	u64 now = pfm_now();

	/* A stopped counter that has wrapped must be armed again, and not just resumed. */
	cpu->last = NULL;
	pfm_for_each_local_instance(inst, cpu)
		if (inst->counters & mask)
			pfm_instance_interrupt(inst, now, regs);
}

/*
 * Does what had to wait while the CPU was busy: the work of NMIs, and changes to
 * the lease. The NMIs' registers are gone by now. That loses little, since they
 * had interrupted perfmon itself.
 */
void pfm_cpu_finish(struct pfm_cpu *cpu, enum pfm_settling settling)
{
	do {
		pfm_cpu_enter();
		if (READ_ONCE(cpu->deferred)) {
			WRITE_ONCE(cpu->deferred, false);
			serve_wrapped_counters(cpu, U32_MAX, NULL);
		}
		if (settling != PFM_SETTLE_LATER)
			pfm_share_settle(cpu, settling == PFM_SETTLE_INSTANCES);
		else if (pfm_share_put_off(cpu))
			irq_work_queue(&cpu->work);
		barrier();
		WRITE_ONCE(cpu->busy, false);
	} while (READ_ONCE(cpu->deferred));
}

void pfm_interrupt(u32 mask, struct pt_regs *regs)
{
	struct pfm_cpu *cpu = this_cpu_ptr(&pfm_cpu);

	if (unlikely(READ_ONCE(cpu->busy))) {
		WRITE_ONCE(cpu->deferred, true);
		return;
	}
	pfm_cpu_enter();
	serve_wrapped_counters(cpu, mask, regs);
	/* Even if this is no NMI, perf's handler is under way, and its events must not move. */
	pfm_cpu_leave_as(cpu, PFM_SETTLE_LATER);
}

void pfm_call_exclusive(void (*fn)(void))
{
	bool nested = this_cpu_ptr(&pfm_cpu)->busy;
	struct pfm_cpu *cpu = pfm_cpu_enter();

	fn();
	if (!nested)
		pfm_cpu_leave_as(cpu, PFM_SETTLE_LATER);
}

/* Leaving the CPU settles its lease. */
static void pfm_do_postponed_work(struct irq_work *work)
{
	struct pfm_cpu *cpu = pfm_cpu_enter();

	pfm_cpu_start_timer(cpu);
	pfm_cpu_leave(cpu);
}

static enum hrtimer_restart pfm_serve_deadlines(struct hrtimer *timer)
{
	struct pfm_cpu *cpu = pfm_cpu_enter();
	struct pfm_instance *inst;
	u64 now = pfm_now();

	/* The timer of a CPU that went offline fires on another, and has no work there. */
	if (timer == &cpu->timer) {
		cpu->deadline = U64_MAX;
		pfm_for_each_local_instance(inst, cpu) {
			if (!pfm_is_running(inst))
				continue;
			if (inst->deadline <= now)
				pfm_instance_interrupt(inst, now, get_irq_regs());
			else
				pfm_cpu_wake_at(inst->deadline);
		}
	}
	pfm_cpu_leave(cpu);
	return HRTIMER_NORESTART;
}

void __init pfm_cpu_init(unsigned int number)
{
	struct pfm_cpu *cpu = per_cpu_ptr(&pfm_cpu, number);

	pfm_target_init(&cpu->target, NULL, number);
	cpu->target.host = cpu;
	cpu->deadline = U64_MAX;
	hrtimer_setup(&cpu->timer, pfm_serve_deadlines, CLOCK_MONOTONIC,
		      HRTIMER_MODE_ABS_PINNED_HARD);
	cpu->work = IRQ_WORK_INIT_HARD(pfm_do_postponed_work);
}

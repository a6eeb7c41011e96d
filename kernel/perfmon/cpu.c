// SPDX-License-Identifier: GPL-2.0
/* What is loaded on each CPU, and the interrupts that serve it. */

#include <linux/perfmon.h>
#include <linux/random.h>
#include <asm/irq_regs.h>

#include "cpu.h"

DEFINE_PER_CPU(struct pfm_cpu, pfm_cpu);
/* The CPU's own contexts, and one for a loaded thread. With none, a switch is free. */
DEFINE_PER_CPU(unsigned int, perfmon_watchers);

static __always_inline void load_thread(struct pfm_cpu *cpu, struct pfm_target *target)
{
	int here = smp_processor_id();
	struct pfm_context *ctx;
	bool load;
	u64 now;

	raw_spin_lock(&target->lock);
	load = !target->paused && READ_ONCE(current->pfm_target) == target;
	if (likely(load))
		WRITE_ONCE(target->cpu, here);
	raw_spin_unlock(&target->lock);
	if (unlikely(!load))
		return;

	WRITE_ONCE(cpu->thread, target);
	__this_cpu_inc(perfmon_watchers);
	target->free = cpu->loan.thread_pool;
	if (unlikely(target->nr_readers))
		target->exposed = pfm_registers.pmu->expose(true);
	now = pfm_now();
	pfm_for_each_context(ctx, target)
		pfm_context_load(ctx, now);

	/* As in perf, a new thread's first CPU is no move, and two moves in a row are one. */
	if (unlikely(target->moves != current->se.nr_migrations)) {
		target->moves = current->se.nr_migrations;
		cpu->migrations++;
	}
}

static __always_inline void unload_thread(struct pfm_cpu *cpu)
{
	struct pfm_target *target = cpu->thread;
	struct pfm_context *ctx;
	u64 now = pfm_now();

	pfm_for_each_context(ctx, target)
		pfm_context_unload(ctx, now);

	if (unlikely(target->exposed))
		target->exposed = pfm_registers.pmu->expose(false);
	WRITE_ONCE(cpu->thread, NULL);
	__this_cpu_dec(perfmon_watchers);
	/* Gives up the right to the target; pairs with try_call(). */
	smp_store_release(&target->cpu, -1);
}

/* Loads the current thread's target, unless it is paused or being retired. */
void pfm_cpu_load_thread(struct pfm_cpu *cpu, struct pfm_target *target)
{
	load_thread(cpu, target);
}

void pfm_cpu_unload_thread(struct pfm_cpu *cpu)
{
	unload_thread(cpu);
}

/* For a change in the thread's access to the counters. */
void pfm_cpu_reload_thread(struct pfm_cpu *cpu)
{
	struct pfm_target *target = cpu->thread;

	pfm_cpu_unload_thread(cpu);
	pfm_cpu_load_thread(cpu, target);
}

void __perfmon_switch_out(void)
{
	struct pfm_cpu *cpu = pfm_cpu_enter();

	cpu->switches++;
	if (cpu->thread)
		unload_thread(cpu);
	pfm_cpu_leave(cpu);
}

void __perfmon_switch_in(void)
{
	/* Interrupts are off, which holds back the target's kfree_rcu(). */
	struct pfm_target *target = READ_ONCE(current->pfm_target);
	struct pfm_cpu *cpu = pfm_cpu_enter();

	if (target)
		load_thread(cpu, target);
	pfm_cpu_leave(cpu);
}

void __perfmon_migrate(unsigned int new_cpu)
{
	struct pfm_cpu *cpu = per_cpu_ptr(&pfm_cpu, new_cpu);

	if (!list_empty(&cpu->target.contexts))
		atomic64_inc(&cpu->arrivals);
}

static __always_inline void serve(struct pfm_cpu *cpu, u32 mask, struct pt_regs *regs)
{
	struct pfm_context *ctx;
	u64 now = pfm_now();

	pfm_for_each_local_context(ctx, cpu)
		if (ctx->counters & mask)
			pfm_context_interrupt(ctx, now, regs);
}

/* The interrupted state is gone, and was inside perfmon in any case. */
void pfm_cpu_catch_up(struct pfm_cpu *cpu)
{
	do {
		pfm_cpu_enter();
		WRITE_ONCE(cpu->deferred, false);
		serve(cpu, U32_MAX, NULL);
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
	serve(cpu, mask, regs);
	pfm_cpu_leave(cpu);
}

void pfm_call_exclusive(void (*fn)(void))
{
	bool nested = this_cpu_ptr(&pfm_cpu)->busy;
	struct pfm_cpu *cpu = pfm_cpu_enter();

	fn();
	if (!nested)
		pfm_cpu_leave(cpu);
}

static void set_timer(struct pfm_cpu *cpu)
{
	if (cpu->deadline != U64_MAX)
		hrtimer_start(&cpu->timer, cpu->deadline, HRTIMER_MODE_ABS_PINNED_HARD);
}

static void set_timer_for_nmi(struct irq_work *work)
{
	struct pfm_cpu *cpu = pfm_cpu_enter();

	set_timer(cpu);
	pfm_cpu_leave(cpu);
}

/*
 * The timer only ever moves earlier, and is not cancelled when a context leaves
 * the CPU. That keeps it out of most switches, at the price of a firing that
 * finds nothing to do.
 */
void pfm_cpu_wake_at(u64 deadline)
{
	struct pfm_cpu *cpu = this_cpu_ptr(&pfm_cpu);

	if (deadline >= cpu->deadline)
		return;

	cpu->deadline = deadline;
	if (in_nmi())
		irq_work_queue(&cpu->timer_work);
	else
		set_timer(cpu);
}

static enum hrtimer_restart timer_fired(struct hrtimer *timer)
{
	struct pfm_cpu *cpu = pfm_cpu_enter();
	struct pfm_context *ctx;
	u64 now = pfm_now();

	/* The timer of a CPU that went offline fires on another. */
	if (timer == &cpu->timer) {
		cpu->deadline = U64_MAX;
		pfm_for_each_local_context(ctx, cpu) {
			if (ctx->running && ctx->deadline <= now)
				pfm_context_interrupt(ctx, now, get_irq_regs());
			else if (ctx->running)
				pfm_cpu_wake_at(ctx->deadline);
		}
	}
	pfm_cpu_leave(cpu);
	return HRTIMER_NORESTART;
}

void __init pfm_cpu_init(unsigned int number)
{
	struct pfm_cpu *cpu = per_cpu_ptr(&pfm_cpu, number);

	pfm_target_init(&cpu->target, NULL, number);
	cpu->deadline = U64_MAX;
	hrtimer_init(&cpu->timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD);
	cpu->timer.function = timer_fired;
	cpu->timer_work = IRQ_WORK_INIT_HARD(set_timer_for_nmi);
	prandom_seed_state(&cpu->random, get_random_u64());
}

// SPDX-License-Identifier: GPL-2.0
/* Loading a thread's target on its CPU, at a context switch and around a ptrace stop. */

#include <linux/perfmon.h>

#include "extension.h"
#include "interrupt.h"
#include "run.h"
#include "switch.h"

static __always_inline void load_thread_instances(struct pfm_cpu *cpu, struct pfm_target *target,
						  bool switching)
{
	int here = smp_processor_id();
	struct pfm_instance *inst;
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
	target->host = cpu;
	if (unlikely(target->nr_readers))
		target->exposed = pfm_registers.hardware->user_access.expose(true);
	/* A new target has no instances yet, and then nobody needs the time. */
	now = switching || !list_empty(&target->instances) ? pfm_now() : 0;
	pfm_for_each_instance(inst, target)
		if (!pfm_instance_resume(inst, cpu, now))
			pfm_instance_load(inst, now);

	/*
	 * Migrations are counted as perf counts them: a new thread's first CPU is
	 * none, and two moves before the thread runs again are one.
	 */
	if (unlikely(target->moves != current->se.nr_migrations)) {
		target->moves = current->se.nr_migrations;
		cpu->migrations++;
	}
}

static inline void unload_instances(struct pfm_target *target)
{
	struct pfm_instance *inst;
	u64 now = pfm_now();

	pfm_for_each_instance(inst, target)
		pfm_instance_unload(inst, now);
}

/* The instances of the thread's target have been unloaded. */
static inline void let_thread_go(struct pfm_cpu *cpu)
{
	struct pfm_target *target = cpu->thread;

	if (unlikely(target->exposed))
		target->exposed = pfm_registers.hardware->user_access.expose(false);
	WRITE_ONCE(cpu->thread, NULL);
	/* Gives up the right to the target. Pairs with the acquires in locking.c. */
	smp_store_release(&target->cpu, -1);
}

/* Loads the current thread's target, unless it is paused or is being taken away. */
void pfm_load_thread(struct pfm_cpu *cpu, struct pfm_target *target)
{
	load_thread_instances(cpu, target, false);
}

void pfm_unload_thread(struct pfm_cpu *cpu)
{
	if (!list_empty(&cpu->thread->instances))
		unload_instances(cpu->thread);
	let_thread_go(cpu);
}

/* Makes a change in the thread's user-mode access to the counters take effect. */
void pfm_reload_thread(struct pfm_cpu *cpu)
{
	struct pfm_target *target = cpu->thread;

	pfm_unload_thread(cpu);
	pfm_load_thread(cpu, target);
}

static void tell_of_arrival(struct pfm_target *target)
{
	struct pfm_instance *inst;

	pfm_for_each_instance(inst, target)
		pfm_tell_watchers(inst, arrive);
}

/* The thread's counters stop first, so that no count or sample comes after it has left. */
static noinline void tell_of_departure(struct pfm_cpu *cpu)
{
	struct pfm_instance *inst;

	if (cpu->thread)
		unload_instances(cpu->thread);
	pfm_for_each_local_instance(inst, cpu)
		pfm_tell_watchers(inst, leave);
}

/* The CPU's instances come first, so that a cgroup's is running when a migration is counted. */
static noinline void load_and_tell_of_arrival(struct pfm_cpu *cpu, struct pfm_target *target)
{
	tell_of_arrival(&cpu->target);
	if (target)
		pfm_load_thread(cpu, target);
	if (cpu->thread)
		tell_of_arrival(cpu->thread);
	else if (current->pfm_moved)
		cpu->migrations++;
	current->pfm_moved = false;
}

void __perfmon_switch_out(void)
{
	struct pfm_cpu *cpu = pfm_cpu_enter();

	cpu->switches++;
	if (pfm_switches_are_wanted())
		tell_of_departure(cpu);
	if (cpu->thread) {
		unload_instances(cpu->thread);
		let_thread_go(cpu);
	}
	/* perf gets its counters in __perfmon_switch_in(), if the next thread leaves them. */
	pfm_cpu_leave_as(cpu, PFM_SETTLE_INSTANCES);
}

void __perfmon_switch_in(void)
{
	/* Interrupts are off, which holds back the target's kfree_rcu(). */
	struct pfm_target *target = READ_ONCE(current->pfm_target);
	/* A thread that had parked an instance here has been switched out. */
	struct pfm_cpu *cpu = __pfm_cpu_enter();

	if (pfm_switches_are_wanted())
		load_and_tell_of_arrival(cpu, target);
	else if (target)
		load_thread_instances(cpu, target, true);
	pfm_cpu_leave(cpu);
}

void __perfmon_migrate(struct task_struct *task, unsigned int new_cpu)
{
	struct pfm_cpu *cpu = per_cpu_ptr(&pfm_cpu, new_cpu);

	if (list_empty(&cpu->target.instances))
		return;
	atomic64_inc(&cpu->arrivals);
	if (pfm_switches_are_wanted())
		task->pfm_moved = true;
}

/*
 * Makes a thread's state final before its ptrace stop can be seen. Unloading
 * turns overflows into samples and publishes the counts. The barrier in
 * ptrace_stop() then orders all that before the stop, and nothing is written
 * for this thread until it resumes.
 */
void __perfmon_pause(void)
{
	struct pfm_instance *inst;
	struct pfm_cpu *cpu;

	/* siglock leaves interrupts on under PREEMPT_RT. */
	guard(irqsave)();

	cpu = pfm_cpu_enter();
	if (cpu->thread) {
		u64 now = pfm_now();

		cpu->thread->paused = true;
		pfm_for_each_instance(inst, cpu->thread) {
			pfm_instance_unload(inst, now);
			if (pfm_switches_are_wanted())
				pfm_tell_watchers(inst, leave);
			pfm_tell_extensions(on.pause, inst);
		}
		pfm_unload_thread(cpu);
	}
	pfm_cpu_leave(cpu);
}

void __perfmon_unpause(void)
{
	struct pfm_target *target;

	guard(irq)();

	target = READ_ONCE(current->pfm_target);
	if (target && target->paused) {
		struct pfm_cpu *cpu = pfm_cpu_enter();

		target->paused = false;
		pfm_load_thread(cpu, target);
		if (pfm_switches_are_wanted() && cpu->thread)
			tell_of_arrival(target);
		pfm_cpu_leave(cpu);
	}
}

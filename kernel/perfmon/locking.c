// SPDX-License-Identifier: GPL-2.0
/*
 * Changing an instance or a target, on whichever CPU it is loaded.
 *
 * The gate decides which *users* may touch an instance. This file is about
 * which *CPU* may, so that no two do at once. We call that having the right to
 * the instance. It covers the instance's state and its target's list, and lies
 * with exactly one of these:
 *
 *  - while the target is loaded, its CPU, between pfm_cpu_enter() and
 *    pfm_cpu_leave(). Other CPUs send that one a function to call;
 *  - while the target is not loaded, the holder of the target's lock;
 *  - while the instance is detached, the holder of its context's lock.
 *
 * A thread takes its target's lock to load it, and gives the right up again
 * with a release store. Counts and times can be read without the right, under
 * the instance's sequence count.
 *
 * The context's lock keeps the configuration from changing. It also keeps a
 * thread's instance attached, since the thread takes it to exit. A thread that
 * starts, stops or reads its own instance needs no lock, as the gate lets
 * nobody else change that instance meanwhile. Only CPU hotplug detaches without
 * the context's lock, which is safe because a CPU's target is never freed.
 *
 * Lock order:
 *
 *   cred_guard_mutex, exec_update_lock
 *     pfm_context.lock
 *       perf's context mutexes and pmus_lock; event_mutex, mmap_lock
 *       cgroup_mutex, cpu_hotplug_lock
 *         pfm_cpus_lock
 *           siglock, runqueue lock
 *             perf's context locks
 *             pfm_target.lock
 *               pfm_target.links_lock
 *
 * The mutexes for the hooks' key and for reserving the backend are taken only by
 * the first context and the first attach, and so by no fork or exit. Those of a
 * thread with driven events do take perf's and tracing's, as they would with perf.
 *
 * No user memory is touched under pfm_context.lock or pfm_cpus_lock.
 */

#include <linux/smp.h>

#include "extension.h"
#include "interrupt.h"
#include "locking.h"
#include "run.h"

/**
 * struct pending_call - a function that waits for the right to a target
 * @target: the target, or NULL for a detached @inst
 * @inst: if not NULL, @fn runs only while this instance is still on @target
 * @fn: the function
 * @arg: its argument
 * @done: it has run
 */
struct pending_call {
	struct pfm_target *target;
	struct pfm_instance *inst;
	pfm_call_fn *fn;
	void *arg;
	bool done;
};

static void call_unless_instance_moved(struct pending_call *call)
{
	if (!call->inst || READ_ONCE(call->inst->target) == call->target) {
		call->fn(call->arg);
		call->done = true;
	}
}

static inline void pfm_call_if_target_is_here(void *info)
{
	struct pending_call *call = info;

	if (READ_ONCE(call->target->cpu) == smp_processor_id()) {
		struct pfm_cpu *cpu = pfm_cpu_enter();

		call_unless_instance_moved(call);
		pfm_cpu_leave(cpu);
	}
}

/* Makes the call, unless its target leaves its CPU before that CPU hears of it. */
static void try_call_with_target(struct pending_call *call)
{
	struct pfm_target *target = call->target;
	int cpu;

	local_irq_disable();
	pfm_call_if_target_is_here(call);
	local_irq_enable();
	if (call->done)
		return;

	raw_spin_lock_irq(&target->lock);
	/* Pairs with the release in let_thread_go(). */
	cpu = smp_load_acquire(&target->cpu);
	if (cpu < 0)
		call_unless_instance_moved(call);
	raw_spin_unlock_irq(&target->lock);

	if (cpu >= 0)
		smp_call_function_single(cpu, pfm_call_if_target_is_here, call, true);
}

/**
 * pfm_call_with_target - call a function with the right to a target
 * @target: the target, which the caller keeps from being freed
 * @fn: the function
 * @arg: for @fn
 *
 * Context: may sleep.
 */
void pfm_call_with_target(struct pfm_target *target, pfm_call_fn *fn, void *arg)
{
	struct pending_call call = { .target = target, .fn = fn, .arg = arg };

	for (try_call_with_target(&call); !call.done; try_call_with_target(&call))
		cond_resched();
}

/**
 * pfm_call_with_instance - call a function with the right to an instance
 * @inst: the instance, attached or not
 * @fn: the function
 * @arg: for @fn
 *
 * Context: may sleep. The caller has the context's lock, or pfm_cpus_lock.
 */
void pfm_call_with_instance(struct pfm_instance *inst, pfm_call_fn *fn, void *arg)
{
	struct pending_call call = { .inst = inst, .fn = fn, .arg = arg };

	for (;;) {
		/* Pairs with the release in pfm_remove_from_target(). */
		call.target = smp_load_acquire(&inst->target);
		if (call.target) {
			try_call_with_target(&call);
		} else {
			local_irq_disable();
			call_unless_instance_moved(&call);
			local_irq_enable();
		}
		if (call.done)
			return;
		cond_resched();
	}
}

struct instance_change {
	struct pfm_instance *inst;
	pfm_change_fn *fn;
	void *arg;
	int result;
};

static void hold_and_change(void *info)
{
	struct instance_change *change = info;
	struct pfm_instance *inst = change->inst;
	u64 now = pfm_now();

	pfm_instance_hold(inst, now);
	change->result = change->fn(inst, change->arg);
	/* The change may have been a start or a stop. */
	pfm_tell_if_due_to_run(inst);
	pfm_instance_release(inst, now);
}

static noinline int change_on_any_cpu(struct pfm_instance *inst, pfm_change_fn *fn, void *arg)
{
	struct instance_change change = { .inst = inst, .fn = fn, .arg = arg };

	pfm_call_with_instance(inst, hold_and_change, &change);
	return change.result;
}

/* The part of pfm_instance_change() for an instance that had a @target just now. */
int pfm_change_attached(struct pfm_instance *inst, struct pfm_target *target, pfm_change_fn *fn,
			void *arg)
{
	struct task_struct *task = READ_ONCE(inst->task);

	/* The usual case is a tracee in a ptrace stop, which is off its CPU. */
	if (task && task != current) {
		int result;

		raw_spin_lock_irq(&target->lock);
		/* Pairs with the release in let_thread_go(). */
		if (smp_load_acquire(&target->cpu) < 0) {
			pfm_unloaded_hold(inst);
			result = fn(inst, arg);
			pfm_unloaded_release(inst);
			raw_spin_unlock_irq(&target->lock);
			return result;
		}
		raw_spin_unlock_irq(&target->lock);
	}
	return change_on_any_cpu(inst, fn, arg);
}

static void publish_present_values(void *inst)
{
	pfm_instance_sync(inst, pfm_now());
}

/* Has an instance publish its present values, on whichever CPU it runs. */
void pfm_instance_refresh(struct pfm_instance *inst)
{
	pfm_call_with_instance(inst, publish_present_values, inst);
}

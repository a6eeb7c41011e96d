// SPDX-License-Identifier: GPL-2.0
/*
 * Who may touch a context, and when.
 *
 * The right to a context's state, and to its target's list, lies with:
 *
 *  - the CPU on which the target is loaded, between pfm_cpu_enter() and
 *    pfm_cpu_leave(). Others ask that CPU to act for them;
 *  - the holder of the target's lock, while the target is not loaded;
 *  - the holder of the monitor's lock, while the context is detached.
 *
 * A thread takes its target's lock to load it, and gives the right up again
 * with a release store. Counts and times can be read without the right, under
 * the context's sequence count.
 *
 * The monitor's lock keeps the configuration still, and keeps a thread's
 * context attached, since exit takes it too. A thread that works on its own
 * context does without it: the gate lets nobody else change that context.
 * Only CPU hotplug detaches without it, and a CPU's target is never freed.
 *
 * Lock order:
 *
 *   cred_guard_mutex, exec_update_lock
 *     pfm_monitor.lock
 *       cpu_hotplug_lock
 *         pfm_attach_lock
 *           siglock, runqueue lock
 *             pfm_target.lock
 *
 * No user memory is touched under pfm_monitor.lock or pfm_attach_lock.
 */

#include <linux/perfmon.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "cpu.h"
#include "marker.h"
#include "monitor.h"
#include "trace.h"

struct call {
	struct pfm_target *target;
	struct pfm_context *ctx;
	/* The call is void unless @ctx is still on this target. */
	struct pfm_target *expected;
	void (*fn)(struct call *call);
	pfm_change_fn *change;
	void *arg;
	int result;
	bool done;
};

static void call_if_valid(struct call *call)
{
	if (!call->ctx || READ_ONCE(call->ctx->target) == call->expected) {
		call->fn(call);
		call->done = true;
	}
}

static void call_on_cpu(void *info)
{
	struct call *call = info;

	if (READ_ONCE(call->target->cpu) == smp_processor_id()) {
		struct pfm_cpu *cpu = pfm_cpu_enter();

		call_if_valid(call);
		pfm_cpu_leave(cpu);
	}
}

/* Runs @call with the right to its target, unless the target moves meanwhile. */
static void try_call(struct call *call)
{
	struct pfm_target *target = call->target;
	int cpu;

	raw_spin_lock_irq(&target->lock);
	/* Pairs with the release in unload_thread(). */
	cpu = smp_load_acquire(&target->cpu);
	if (cpu < 0)
		call_if_valid(call);
	raw_spin_unlock_irq(&target->lock);

	if (cpu >= 0)
		smp_call_function_single(cpu, call_on_cpu, call, true);
}

static void call_target(struct call *call)
{
	for (try_call(call); !call->done; try_call(call))
		cond_resched();
}

static int call_context(struct call *call)
{
	for (;;) {
		/* Pairs with the release in unlink(). */
		call->target = smp_load_acquire(&call->ctx->target);
		call->expected = call->target;
		if (call->target) {
			try_call(call);
		} else {
			local_irq_disable();
			call_if_valid(call);
			local_irq_enable();
		}
		if (call->done)
			return call->result;
		cond_resched();
	}
}

static void change(struct call *call)
{
	u64 now = pfm_now();

	pfm_context_hold(call->ctx, now);
	call->result = call->change(call->ctx, call->arg);
	if (pfm_has_trace(call->ctx))
		pfm_trace_update(call->ctx);
	pfm_context_release(call->ctx, now);
}

static noinline int change_anywhere(struct pfm_context *ctx, pfm_change_fn *fn, void *arg)
{
	struct call call = { .ctx = ctx, .fn = change, .change = fn, .arg = arg };

	return call_context(&call);
}

/**
 * pfm_context_change - hold a context wherever it is, and change it
 * @ctx: the context, whose monitor's lock the caller has
 * @fn: makes the change, with interrupts off and maybe on another CPU
 * @arg: for @fn
 *
 * Return: what @fn returns.
 */
int pfm_context_change(struct pfm_context *ctx, pfm_change_fn *fn, void *arg)
{
	/* A thread that is off its CPU, as a stopped tracee is, has nothing to stop. */
	if (READ_ONCE(ctx->task) && !pfm_has_trace(ctx)) {
		struct pfm_target *target = ctx->target;
		int result;

		raw_spin_lock_irq(&target->lock);
		/* Pairs with the release in unload_thread(). */
		if (smp_load_acquire(&target->cpu) < 0) {
			raw_write_seqcount_begin(&ctx->seq);
			result = fn(ctx, arg);
			raw_write_seqcount_end(&ctx->seq);
			raw_spin_unlock_irq(&target->lock);
			return result;
		}
		raw_spin_unlock_irq(&target->lock);
	}
	return change_anywhere(ctx, fn, arg);
}

static void refresh(struct call *call)
{
	pfm_context_sync(call->ctx, pfm_now());
}

/* Has a context publish its present values, on whichever CPU it runs. */
void pfm_context_refresh(struct pfm_context *ctx)
{
	struct call call = { .ctx = ctx, .fn = refresh };

	call_context(&call);
}

static void link(struct call *call)
{
	struct pfm_target *target = call->target;
	struct pfm_context *ctx = call->ctx;
	u64 now = pfm_now();

	pfm_context_hold(ctx, now);
	WRITE_ONCE(ctx->target, target);
	WRITE_ONCE(ctx->task, target->task);
	/* The RCU forms, because an NMI may walk the list. */
	if (ctx->monitor->privileged)
		list_add_rcu(&ctx->node, &target->contexts);
	else
		list_add_tail_rcu(&ctx->node, &target->contexts);
	if (!target->task)
		__this_cpu_inc(perfmon_watchers);
	pfm_mark_state(perfmon_attach, ctx);
	pfm_context_release(ctx, now);
}

/* This and the next four run under pfm_attach_lock. */
void pfm_target_link(struct pfm_target *target, struct pfm_context *ctx)
{
	struct call call = { .target = target, .ctx = ctx, .fn = link };

	call_target(&call);
}

static void unlink(struct call *call)
{
	struct pfm_context *ctx = call->ctx;

	pfm_context_unload(ctx, pfm_now());
	pfm_mark_state(perfmon_detach, ctx);
	list_del_rcu(&ctx->node);
	if (!ctx->task)
		__this_cpu_dec(perfmon_watchers);
	WRITE_ONCE(ctx->task, NULL);
	/* Hands the right to the holder of the monitor's lock: call_context(). */
	smp_store_release(&ctx->target, NULL);
}

void pfm_target_unlink(struct pfm_context *ctx)
{
	struct call call = { .ctx = ctx, .fn = unlink };

	call_context(&call);
}

/**
 * pfm_target_publish - give a thread its new, empty target
 * @target: the target of the caller, or of a thread that cannot run now
 * @stopped: that thread is in a ptrace stop, and will unpause itself
 */
void pfm_target_publish(struct pfm_target *target, bool stopped)
{
	target->paused = stopped;

	local_irq_disable();
	/*
	 * Under PREEMPT_RT a frozen tracee can still be switched in, on its way
	 * into the stop. Pairs with the dependent loads in __perfmon_switch_in().
	 */
	smp_store_release(&target->task->pfm_target, target);
	if (target->task == current) {
		struct pfm_cpu *cpu = pfm_cpu_enter();

		pfm_cpu_load_thread(cpu, target);
		pfm_cpu_leave(cpu);
	}
	local_irq_enable();
}

static void retire(struct call *call)
{
	struct pfm_target *target = call->target;

	WRITE_ONCE(target->task->pfm_target, NULL);
	if (target->cpu >= 0)
		pfm_cpu_unload_thread(this_cpu_ptr(&pfm_cpu));
}

/* Takes a target that has no context from its thread, unless a mapping keeps it. */
void pfm_target_retire(struct pfm_target *target)
{
	struct call call = { .target = target, .fn = retire };

	if (target->nr_readers)
		return;
	call_target(&call);
	put_task_struct(target->task);
	kfree_rcu(target, rcu);
}

static void drop_reader(struct call *call)
{
	call->target->nr_readers--;
	if (call->target->cpu >= 0)
		pfm_cpu_reload_thread(this_cpu_ptr(&pfm_cpu));
}

void pfm_target_drop_reader(struct pfm_target *target)
{
	struct call call = { .target = target, .fn = drop_reader };

	call_target(&call);
	if (!target->nr_contexts)
		pfm_target_retire(target);
}

/* @cpu is the target if there is no @task. */
void pfm_target_init(struct pfm_target *target, struct task_struct *task, int cpu)
{
	INIT_LIST_HEAD(&target->contexts);
	raw_spin_lock_init(&target->lock);
	target->task = task;
	target->cpu = task ? -1 : cpu;
	target->moves = task ? task->se.nr_migrations : 0;
}

/**
 * pfm_own_monitors - find the owners of the calling thread's contexts
 * @monitors: room for PFM_MAX_CONTEXTS; the caller puts each
 * @wanted: picks contexts, with interrupts off; NULL picks all
 *
 * Return: how many there are.
 */
unsigned int pfm_own_monitors(struct pfm_monitor **monitors,
			      bool (*wanted)(struct pfm_context *ctx))
{
	struct pfm_context *ctx;
	unsigned int count = 0;
	struct pfm_cpu *cpu;

	local_irq_disable();
	cpu = pfm_cpu_enter();
	if (cpu->thread) {
		pfm_for_each_context(ctx, cpu->thread)
			if (!wanted || wanted(ctx))
				monitors[count++] = pfm_monitor_get(ctx->monitor);
	}
	pfm_cpu_leave(cpu);
	local_irq_enable();
	return count;
}

/* Return: the calling thread's context of the locked @mon, or NULL. */
struct pfm_context *pfm_own_context(struct pfm_monitor *mon)
{
	struct pfm_context *ctx, *found = NULL;
	struct pfm_target *target;

	lockdep_assert_held(&mon->lock);

	local_irq_disable();
	target = this_cpu_ptr(&pfm_cpu)->thread;
	if (target) {
		pfm_for_each_context(ctx, target)
			if (ctx->monitor == mon)
				found = ctx;
	}
	local_irq_enable();
	return found;
}

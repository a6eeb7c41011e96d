// SPDX-License-Identifier: GPL-2.0
/* Attaching contexts to threads and CPUs, and detaching them. */

#include <linux/sched/task.h>
#include <linux/slab.h>

#include "attach.h"
#include "cpu.h"
#include "follow.h"
#include "format.h"
#include "gate.h"
#include "loan.h"
#include "monitor.h"
#include "notify.h"
#include "policy.h"
#include "trace.h"
#include "user_event.h"

DEFINE_MUTEX(pfm_attach_lock);	/* see attach.h */

/* The counters that @ctx occupies while @count of its PMDs count. */
static unsigned int counters_for(struct pfm_context *ctx, unsigned int count)
{
	const struct pfm_backend *pmu = ctx->regs->pmu;

	return count && pmu->indivisible ? pmu->nr_counters : count;
}

/* Takes the counters that @ctx needs, and the room on @target. */
static int admit(struct pfm_target *target, struct pfm_context *ctx, bool inherited)
{
	struct pfm_set *set;

	if (target->nr_contexts == PFM_MAX_CONTEXTS)
		return -ENOSPC;

	ctx->need = 0;
	pfm_for_each_set(set, ctx)
		ctx->need = max(ctx->need, counters_for(ctx, set->nr_hardware));
	return pfm_loan_grow(target, ctx->need, ctx->monitor->privileged, inherited);
}

/* The root begins again, stopped and in set 0; only its values carry over. */
static void rewind(struct pfm_monitor *mon, struct task_struct *task)
{
	struct pfm_context *ctx = &mon->root;

	pfm_settle_losses(mon);
	if (mon->format && mon->format->full && mon->format->full(mon))
		mon->format->restart(mon);
	ctx->active->awaiting = 0;
	ctx->started = false;
	ctx->start_on_exec = false;
	ctx->masked = false;
	ctx->ended = false;
	ctx->blocks = false;
	ctx->signal_due = false;
	ctx->self = task == current;
	pfm_set_activate(ctx, pfm_set_find(ctx, 0));
	atomic_set(&mon->status, 0);
	pfm_messages_clear(&mon->messages);
}

static void link(struct pfm_target *target, struct pfm_context *ctx)
{
	if (ctx == &ctx->monitor->root)
		rewind(ctx->monitor, target->task);

	target->nr_contexts++;
	pfm_target_link(target, ctx);
	if (ctx->monitor->flags & PFM_FL_USER_EVENTS)
		pfm_listeners_add(target, 1);
}

static void unlink(struct pfm_context *ctx)
{
	struct pfm_target *target = ctx->target;
	struct pfm_monitor *mon = ctx->monitor;

	pfm_target_unlink(ctx);
	pfm_loan_shrink(target, ctx->need, mon->privileged);
	if (mon->flags & PFM_FL_USER_EVENTS)
		pfm_listeners_add(target, -1);
	if (mon->flags & PFM_FL_NOTIFY_BLOCK)
		pfm_unblock(target->task);
	if (!--target->nr_contexts && target->task)
		pfm_target_retire(target);
}

/**
 * pfm_attach_thread - attach a context that the gate has let through
 * @ctx: a detached root, or a new copy
 * @task: the caller, its frozen tracee, or its child that has not run yet
 * @inherited: it is that child
 *
 * Return: 0 or -errno.
 */
int pfm_attach_thread(struct pfm_context *ctx, struct task_struct *task, bool inherited)
{
	/* Allocated whether needed or not, so that nobody waits for our reclaim. */
	struct pfm_target *fresh __free(kfree) = kzalloc(sizeof(*fresh), GFP_KERNEL_ACCOUNT);
	struct pfm_target *target;
	int err;

	if (!fresh)
		return -ENOMEM;
	pfm_target_init(fresh, task, -1);

	guard(mutex)(&pfm_attach_lock);

	target = task->pfm_target ?: fresh;
	err = admit(target, ctx, inherited);
	if (err)
		return err;

	if (target == fresh) {
		get_task_struct(task);
		pfm_target_publish(no_free_ptr(fresh), task != current && !inherited);
	}
	link(target, ctx);
	return 0;
}

static int attach_root(struct pfm_context *ctx, struct task_struct *task)
{
	int err = pfm_has_trace(ctx) ? pfm_trace_attach(ctx, task) : 0;

	err = err ?: pfm_attach_thread(ctx, task, false);
	if (err && pfm_has_trace(ctx))
		pfm_trace_detach(ctx);
	return err;
}

static int attach_tid(struct pfm_monitor *mon, pid_t tid, bool add)
{
	struct task_struct *task = find_get_task_by_vpid(tid);
	struct pfm_pass pass;
	int err;

	if (!task)
		return -ESRCH;

	/* A thread that blocks until it restarts itself would never wake. */
	if (task == current && mon->flags & PFM_FL_NOTIFY_BLOCK)
		err = -EINVAL;
	else
		err = pfm_gate_thread(&pass, task);

	if (!err) {
		err = add ? pfm_follow_add(mon, task) : attach_root(&mon->root, task);
		pfm_gate_leave(&pass);
	}
	put_task_struct(task);
	return err;
}

static int attach_cpu(struct pfm_context *ctx, unsigned int number)
{
	struct pfm_cpu *cpu;
	int err;

	if (number >= nr_cpu_ids || !cpu_possible(number))
		return -EINVAL;
	cpu = per_cpu_ptr(&pfm_cpu, array_index_nospec(number, nr_cpu_ids));

	guard(mutex)(&pfm_attach_lock);

	if (!cpu->online)
		return -ENODEV;
	err = admit(&cpu->target, ctx, false);
	if (!err)
		link(&cpu->target, ctx);
	return err;
}

/* Whoever picks the target must have the rights that programming it needed. */
static int may_attach(struct pfm_monitor *mon)
{
	struct pfm_set *set;
	bool kernel = false;
	unsigned int slot;
	int err;

	pfm_for_each_set(set, &mon->root) {
		pfm_for_each_slot(slot, set->counting)
			kernel |= set->pmds[slot]->counter.kernel;
	}
	err = pfm_allow_observing(mon, kernel);
	if (!err && !bitmap_empty(mon->markers, PFM_MAX_MARKERS))
		err = pfm_allow(PFM_ACCESS_TRACE);
	return err;
}

/**
 * pfm_attach - attach a monitor to the thread or CPU that the user names
 * @mon: the monitor
 * @id: a thread ID in the caller's namespace, or a CPU number
 * @add: the monitor is attached already, and the thread gets a copy
 *
 * Return: 0 or -errno.
 */
int pfm_attach(struct pfm_monitor *mon, int id, bool add)
{
	int err = may_attach(mon);

	if (err)
		return err;
	if (add && !(mon->flags & PFM_FL_FOLLOW && pfm_monitor_attached(mon)))
		return -EINVAL;
	if (!add && pfm_monitor_attached(mon))
		return -EBUSY;

	if (mon->flags & PFM_FL_SYSTEM_WIDE)
		return attach_cpu(&mon->root, id);
	return attach_tid(mon, id, add);
}

/* Makes sure that @ctx can run a set of @need hardware counters. */
int pfm_context_needs(struct pfm_context *ctx, unsigned int need)
{
	int err;

	need = counters_for(ctx, need);
	if (!READ_ONCE(ctx->target) || need <= ctx->need)
		return 0;

	guard(mutex)(&pfm_attach_lock);

	if (!ctx->target)
		return 0;
	err = pfm_loan_grow(ctx->target, need - ctx->need, ctx->monitor->privileged, false);
	if (!err)
		ctx->need = need;
	return err;
}

/* Detaches a root, which keeps its values, or ends a copy. */
void pfm_detach(struct pfm_context *ctx)
{
	lockdep_assert_held(&ctx->monitor->lock);

	if (pfm_has_trace(ctx))
		pfm_trace_detach(ctx);
	scoped_guard(mutex, &pfm_attach_lock)
		if (ctx->target)
			unlink(ctx);

	if (ctx != &ctx->monitor->root)
		pfm_follow_end(ctx);
}

void pfm_detach_all(struct pfm_monitor *mon)
{
	struct pfm_context *copy, *next;

	pfm_detach(&mon->root);
	list_for_each_entry_safe(copy, next, &mon->copies, sibling) {
		pfm_detach(copy);
		cond_resched();
	}
}

int pfm_cpu_online(unsigned int number)
{
	struct pfm_cpu *cpu = per_cpu_ptr(&pfm_cpu, number);

	/* The timer may have moved to another CPU with its deadline unmet. */
	hrtimer_cancel(&cpu->timer);
	cpu->deadline = U64_MAX;

	guard(mutex)(&pfm_attach_lock);

	cpu->online = true;
	pfm_loan_cpu_online();
	return 0;
}

/* A monitor outlives this, as its file's release waits for pfm_attach_lock. */
int pfm_cpu_offline(unsigned int number)
{
	struct pfm_cpu *cpu = per_cpu_ptr(&pfm_cpu, number);
	struct pfm_context *ctx, *next;

	guard(mutex)(&pfm_attach_lock);

	list_for_each_entry_safe(ctx, next, &cpu->target.contexts, node) {
		pfm_note_loss(ctx, PFM_STATUS_CPU_OFFLINE);
		unlink(ctx);
		pfm_notify_end(ctx->monitor);
	}
	cpu->online = false;
	return 0;
}

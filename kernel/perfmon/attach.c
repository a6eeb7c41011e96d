// SPDX-License-Identifier: GPL-2.0
/* Attaching instances to threads and CPUs, and detaching them. */

#include <linux/sched/task.h>
#include <linux/slab.h>

#include "attach.h"
#include "cpu.h"
#include "exactness.h"
#include "instance_copy.h"
#include "loan.h"
#include "loss.h"
#include "notify.h"
#include "policy.h"
#include "ptrace_gate.h"
#include "state.h"
#include "target_links.h"

/* Return: the counters that @inst occupies while @count of its PMDs count. */
static unsigned int counters_occupied(struct pfm_instance *inst, unsigned int count)
{
	const struct pfm_backend *pmu = inst->regs->pmu;

	return count && pmu->lending.indivisible ? pmu->nr_counters : count;
}

/* Checks that @target has room for @inst, and borrows the counters that @inst needs. */
static int make_room_on_target(struct pfm_target *target, struct pfm_instance *inst,
			       bool inherited)
{
	struct pfm_set *set;

	if (target->nr_instances == PFM_MAX_CONTEXTS)
		return -ENOSPC;

	inst->need = 0;
	pfm_for_each_set(set, inst)
		inst->need = max(inst->need, counters_occupied(inst, set->nr_hardware));
	return pfm_loan_grow(target, inst->need, inst->ctx->privileged, inherited);
}

/* Each attach begins stopped and in set 0. Only the PMDs' values carry over. */
static void reset_root_for_attach(struct pfm_context *ctx, struct task_struct *task)
{
	struct pfm_instance *root = &ctx->root;

	pfm_move_losses_to_pmds(ctx);
	pfm_clear_losses(ctx);
	pfm_notify_reset(ctx);
	pfm_state_reset(root);
	root->attached_itself = task == current;
	root->active->awaiting = 0;
	pfm_set_activate(root, pfm_set_find(root, 0));
}

static void attach_to_target(struct pfm_instance *inst, struct pfm_target *target)
{
	if (pfm_is_root(inst))
		reset_root_for_attach(inst->ctx, target->task);
	pfm_link_instance(inst, target);
	pfm_tell_extensions(attached, inst, target);
}

/**
 * pfm_attach_to_thread - attach an instance to a thread that the gate has let through
 * @inst: a detached root, or a new copy
 * @task: the caller, its frozen tracee, or its child that has not run yet
 * @inherited: it is that child
 *
 * Return: 0 or -errno.
 */
int pfm_attach_to_thread(struct pfm_instance *inst, struct task_struct *task, bool inherited)
{
	/*
	 * Allocated before we know that it is needed, because reclaim under
	 * pfm_attach_lock would hold up every other attach and exit.
	 */
	struct pfm_target *fresh __free(kfree) = kzalloc(sizeof(*fresh), GFP_KERNEL_ACCOUNT);
	struct pfm_target *target;
	int err;

	if (!fresh)
		return -ENOMEM;
	pfm_target_init(fresh, task, -1);

	guard(mutex)(&pfm_attach_lock);

	target = task->pfm_target ?: fresh;
	err = make_room_on_target(target, inst, inherited);
	if (err)
		return err;

	if (target == fresh)
		pfm_link_target(no_free_ptr(fresh), task != current && !inherited);
	attach_to_target(inst, target);
	return 0;
}

/**
 * pfm_attach_through_gate - find a thread, and attach to it while the gate holds it
 * @ctx: the context
 * @tid: a thread ID in the caller's namespace
 * @attach: attaches the root, or a copy of it
 *
 * Return: what @attach returns, or -errno if it was not called.
 */
int pfm_attach_through_gate(struct pfm_context *ctx, pid_t tid,
			    int (*attach)(struct pfm_context *ctx, struct task_struct *task))
{
	struct task_struct *task = find_get_task_by_vpid(tid);
	struct pfm_pass pass;
	int err;

	if (!task)
		return -ESRCH;

	/* A thread that blocks until it restarts itself would never wake. */
	if (task == current && ctx->flags & PFM_FL_NOTIFY_BLOCK)
		err = -EINVAL;
	else
		err = pfm_gate_thread(&pass, task);

	if (!err) {
		err = attach(ctx, task);
		pfm_gate_leave(&pass);
	}
	put_task_struct(task);
	return err;
}

static int attach_root_to_thread(struct pfm_context *ctx, struct task_struct *task)
{
	int err = pfm_ask_extensions(claim, ctx, task) ?:
		  pfm_attach_to_thread(&ctx->root, task, false);

	if (err)
		pfm_tell_extensions(release, ctx);
	return err;
}

static int attach_root_to_cpu(struct pfm_context *ctx, unsigned int number)
{
	struct pfm_cpu *cpu;
	int err;

	if (number >= nr_cpu_ids || !cpu_possible(number))
		return -EINVAL;
	cpu = per_cpu_ptr(&pfm_cpu, array_index_nospec(number, nr_cpu_ids));

	guard(mutex)(&pfm_attach_lock);

	if (!cpu->online)
		return -ENODEV;
	err = make_room_on_target(&cpu->target, &ctx->root, false);
	if (!err)
		attach_to_target(&ctx->root, &cpu->target);
	return err;
}

/*
 * A descriptor can be passed on after it is programmed. So whoever chooses its
 * target must have the rights that programming it took, or a user could point
 * root's kernel-mode counters at anything.
 *
 * Return: 0 or -errno.
 */
int pfm_may_attach(struct pfm_context *ctx)
{
	struct pfm_set *set;
	bool kernel = false;
	unsigned int slot;

	pfm_for_each_set(set, &ctx->root) {
		pfm_for_each_slot(slot, set->counting)
			kernel |= set->pmds[slot]->counter.kernel;
	}
	return pfm_allow_observing(ctx, kernel) ?: pfm_extensions_allow(ctx, PFM_USE_ATTACH);
}

/**
 * pfm_attach - attach a context to the thread or CPU that the user names
 * @ctx: the context
 * @id: a thread ID in the caller's namespace, or a CPU number
 *
 * Return: 0 or -errno.
 */
int pfm_attach(struct pfm_context *ctx, int id)
{
	int err = pfm_may_attach(ctx);

	if (err)
		return err;
	if (pfm_is_attached(ctx))
		return -EBUSY;
	if (ctx->flags & PFM_FL_SYSTEM_WIDE)
		return attach_root_to_cpu(ctx, id);
	return pfm_attach_through_gate(ctx, id, attach_root_to_thread);
}

/* Borrows more counters if @inst is attached, and a set of it will now take @need. */
int pfm_reserve_counters(struct pfm_instance *inst, unsigned int need)
{
	int err;

	need = counters_occupied(inst, need);
	if (!READ_ONCE(inst->target) || need <= inst->need)
		return 0;

	guard(mutex)(&pfm_attach_lock);

	/* Its CPU may have gone offline while we waited for the lock. */
	if (!inst->target)
		return 0;
	err = pfm_loan_grow(inst->target, need - inst->need, inst->ctx->privileged, false);
	if (!err)
		inst->need = need;
	return err;
}

/* Takes an attached instance off its target, and gives its counters back. */
void pfm_detach_from_target(struct pfm_instance *inst)
{
	struct pfm_target *target = inst->target;
	struct pfm_context *ctx = inst->ctx;

	lockdep_assert_held(&pfm_attach_lock);

	pfm_unlink_instance(inst);
	pfm_loan_shrink(target, inst->need, ctx->privileged);
	pfm_tell_extensions(detached, inst, target);
	if (ctx->flags & PFM_FL_NOTIFY_BLOCK)
		pfm_unblock(target->task);
	pfm_free_target_if_unused(target);
}

/* Detaches a root, which keeps its values, or a copy, which is added to them and freed. */
void pfm_detach(struct pfm_instance *inst)
{
	lockdep_assert_held(&inst->ctx->lock);

	if (pfm_is_root(inst))
		pfm_tell_extensions(release, inst->ctx);
	scoped_guard(mutex, &pfm_attach_lock)
		if (inst->target)
			pfm_detach_from_target(inst);

	if (!pfm_is_root(inst))
		pfm_copy_merge(inst);
}

void pfm_detach_all(struct pfm_context *ctx)
{
	struct pfm_instance *copy, *next;

	pfm_detach(&ctx->root);
	list_for_each_entry_safe(copy, next, &ctx->copies, sibling) {
		pfm_detach(copy);
		cond_resched();
	}
}

// SPDX-License-Identifier: GPL-2.0
/* Attaching instances to threads and CPUs, and detaching them. */

#include <linux/sched/task.h>

#include "attach.h"
#include "cpu.h"
#include "exactness.h"
#include "fit.h"
#include "instance_copy.h"
#include "loss.h"
#include "notify.h"
#include "policy.h"
#include "ptrace_gate.h"
#include "state.h"
#include "target_links.h"
#include "turns.h"

DEFINE_MUTEX(pfm_cpus_lock);	/* see attach.h */

/* Checks that @target has room for @inst. It is NULL for a thread that has none yet. */
static int check_room_on_target(struct pfm_target *target, struct pfm_instance *inst)
{
	if (target && pfm_target_is_full(target))
		return -ENOSPC;
	return pfm_claim_for_instance(inst, target);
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
	pfm_turns_begin(root, 0);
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
 * @task: the caller, or its frozen tracee
 *
 * Return: 0 or -errno.
 */
int pfm_attach_to_thread(struct pfm_instance *inst, struct task_struct *task)
{
	struct pfm_target *target = pfm_find_target(task);
	int err = check_room_on_target(target, inst);

	if (err) {
		if (target)
			pfm_put_target(target);
		return err;
	}

	target = target ?: pfm_create_target(task, task != current);
	if (!target)
		return -ENOMEM;
	attach_to_target(inst, target);
	return 0;
}

/* Attaches a new @copy of the caller's instance @model to its @child, which has not run yet. */
int pfm_attach_to_child(struct pfm_instance *copy, struct pfm_instance *model,
			struct task_struct *child)
{
	struct pfm_target *target = pfm_find_target(child) ?: pfm_create_target(child, false);

	if (!target)
		return -ENOMEM;
	pfm_inherit_claims(copy, model);
	attach_to_target(copy, target);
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
	struct task_struct *task;
	struct pfm_pass pass;
	int err;

	/* A thread that blocks until it restarts itself would never wake. */
	if (tid == task_pid_vnr(current))
		return ctx->flags & PFM_FL_NOTIFY_BLOCK ? -EINVAL : attach(ctx, current);

	task = find_get_task_by_vpid(tid);
	if (!task)
		return -ESRCH;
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
	int err = pfm_ask_extensions(claim, ctx, task, -1) ?:
		  pfm_attach_to_thread(&ctx->root, task);

	if (err)
		pfm_tell_extensions(release, ctx);
	return err;
}

static int attach_root_to_online_cpu(struct pfm_context *ctx, struct pfm_cpu *cpu)
{
	int err;

	guard(mutex)(&pfm_cpus_lock);

	if (!cpu->online)
		return -ENODEV;
	err = check_room_on_target(&cpu->target, &ctx->root);
	if (!err)
		attach_to_target(&ctx->root, &cpu->target);
	return err;
}

static int attach_root_to_cpu(struct pfm_context *ctx, unsigned int number)
{
	int err;

	if (number >= nr_cpu_ids || !cpu_possible(number))
		return -EINVAL;
	number = array_index_nospec(number, nr_cpu_ids);

	/* A claim may take the CPU hotplug lock, which comes before pfm_cpus_lock. */
	err = pfm_ask_extensions(claim, ctx, NULL, number) ?:
	      attach_root_to_online_cpu(ctx, per_cpu_ptr(&pfm_cpu, number));
	if (err)
		pfm_tell_extensions(release, ctx);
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

/* The events of an attached root's @set are to make @demand on @pmus. Checks that they could. */
int pfm_check_room_for_change(struct pfm_set *set, const struct pfm_demand *demand, u8 pmus)
{
	struct pfm_instance *root = set->inst;

	if (READ_ONCE(root->task))
		return pfm_claim_for_set(set, demand, pmus);

	guard(mutex)(&pfm_cpus_lock);

	/* Its CPU may have gone offline meanwhile. */
	return root->target ? pfm_claim_for_set(set, demand, pmus) : 0;
}

/* Takes an instance off its target, if it has one. A CPU's needs pfm_cpus_lock. */
void pfm_detach_from_target(struct pfm_instance *inst)
{
	struct task_struct *task = inst->task;

	if (!inst->target)
		return;

	pfm_tell_extensions(detaching, inst, inst->target);
	pfm_unlink_instance(inst);
	if (inst->ctx->flags & PFM_FL_NOTIFY_BLOCK)
		pfm_unblock(task);
}

/* Detaches a root, which keeps its values, or a copy, which is added to them and freed. */
void pfm_detach(struct pfm_instance *inst)
{
	struct pfm_context *ctx = inst->ctx;

	lockdep_assert_held(&ctx->lock);

	if (ctx->flags & PFM_FL_SYSTEM_WIDE) {
		scoped_guard(mutex, &pfm_cpus_lock)
			pfm_detach_from_target(inst);
	} else {
		pfm_detach_from_target(inst);
	}

	if (!pfm_is_root(inst))
		pfm_copy_merge(inst);
	if (!pfm_is_attached(ctx))
		pfm_tell_extensions(release, ctx);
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

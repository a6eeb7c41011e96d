// SPDX-License-Identifier: GPL-2.0
/* Following: giving further threads a copy of a context's instance. */

#include <linux/ptrace.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "attach.h"
#include "follow.h"
#include "instance_copy.h"
#include "locking.h"
#include "loss.h"
#include "state.h"
#include "target_links.h"

static int inherit_state_again(struct pfm_instance *copy, void *model)
{
	pfm_state_inherit(copy, model);
	return 0;
}

static int attach_new_copy(struct pfm_instance *model, struct task_struct *task, bool inherited)
{
	struct pfm_instance *copy = pfm_copy_create(model);
	int err;

	if (!copy)
		return -ENOMEM;

	err = inherited ? pfm_attach_to_child(copy, model, task) : pfm_attach_to_thread(copy, task);
	if (err) {
		pfm_copy_free(copy);
		return err;
	}
	pfm_copy_enlist(copy);

	/*
	 * The model's thread starts and stops it without a lock, and may have done
	 * so since it was copied. In a fork it cannot have, as it is the caller.
	 */
	if (!inherited)
		pfm_instance_change(copy, inherit_state_again, model);
	err = copy->watched_by ? pfm_ask_extensions(copied, copy, inherited) : 0;
	if (err)
		pfm_detach(copy);
	return err;
}

static int add_stopped_thread(struct pfm_context *ctx, struct task_struct *task)
{
	if (pfm_thread_has_instance(task, ctx))
		return -EEXIST;
	return attach_new_copy(&ctx->root, task, false);
}

/**
 * pfm_follow_add - give a copy of the root to a thread that exists already
 * @ctx: an attached, following context
 * @tid: a thread ID in the caller's namespace
 *
 * Return: 0 or -errno.
 */
int pfm_follow_add(struct pfm_context *ctx, pid_t tid)
{
	int err = pfm_may_attach(ctx);

	if (err)
		return err;
	if (!(ctx->flags & PFM_FL_FOLLOW) || !pfm_is_attached(ctx))
		return -EINVAL;
	return pfm_attach_through_gate(ctx, tid, add_stopped_thread);
}

/* Being monitored never makes a fork fail. If the child gets no copy, the status says so. */
void pfm_follow_child(struct pfm_instance *parent, struct task_struct *child)
{
	if (attach_new_copy(parent, child, true))
		pfm_note_lost_target(parent, PFM_STATUS_LOST_THREAD);
}

/*
 * The root has been started, or set to start at exec. That does not reach the
 * copies, because their threads are not in a ptrace stop. If any copy is left
 * stopped, or a thread was lost earlier, the sums will be short, so record that.
 */
void pfm_follow_check_start(struct pfm_context *ctx)
{
	enum pfm_state wanted = READ_ONCE(ctx->root.state);
	struct pfm_instance *copy;

	if (pfm_losses(ctx) & (PFM_STATUS_LOST_THREAD | PFM_STATUS_SECURE_EXEC))
		pfm_add_losses(ctx, PFM_COUNTS_ARE_SHORT);
	pfm_for_each_copy(copy, ctx) {
		enum pfm_state state = READ_ONCE(copy->state);

		if (state == PFM_STOPPED || (state == PFM_STARTS_AT_EXEC && state != wanted))
			pfm_add_losses(ctx, PFM_STATUS_LOST_THREAD | PFM_COUNTS_ARE_SHORT);
	}
}

static void list_unmonitored_threads(struct pfm_context *ctx, struct task_struct *process,
				     s32 *tid, unsigned int count)
{
	struct task_struct *thread;
	s32 *end = tid + count;

	memset(tid, 0, count * sizeof(*tid));
	read_lock(&tasklist_lock);
	for_each_thread(process, thread) {
		/* A thread that is exiting starts no other, so it needs no copy. */
		if (tid < end && !(READ_ONCE(thread->flags) & PF_EXITING) &&
		    !pfm_thread_has_instance(thread, ctx))
			*tid++ = task_pid_vnr(thread);
	}
	read_unlock(&tasklist_lock);
}

/**
 * pfm_read_unmonitored - list the threads of a process that a context is not on
 * @ctx: the context
 * @vector: thread IDs. The first names the process; the list then ends with 0.
 * @count: length of @vector, which the list may fill
 *
 * /proc cannot tell a profiler when it has reached every thread: a listing
 * misses those that start one another faster than it is read. This one is of a
 * single moment. If it is empty and @ctx follows, no thread can escape any more.
 *
 * Return: 0, -ESRCH, or -EPERM if the caller may not inspect that process.
 */
int pfm_read_unmonitored(struct pfm_context *ctx, void *vector, unsigned int count)
{
	struct task_struct *process = find_get_task_by_vpid(*(s32 *)vector);
	bool allowed;

	if (!process)
		return -ESRCH;
	allowed = ptrace_may_access(process, PTRACE_MODE_READ_REALCREDS);
	if (allowed)
		list_unmonitored_threads(ctx, process, vector, count);
	put_task_struct(process);
	return allowed ? 0 : -EPERM;
}

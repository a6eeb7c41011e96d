// SPDX-License-Identifier: GPL-2.0
/*
 * The stop-and-attach gate: nobody touches another thread's PMU state unless
 * they hold that thread in a ptrace stop. The first row that matches decides.
 *
 *   The context is                                The call is
 *   on the calling thread                         allowed
 *   on a CPU, or detached                         allowed
 *   masked, and the call only reads               allowed
 *   on a tracee that is being killed              ESRCH
 *   on a tracee in a ptrace stop                  allowed, the tracee frozen
 *   on a tracee that is not stopped               EBUSY
 *   on any other thread                           EPERM
 */

#include <linux/ptrace.h>
#include <linux/sched/signal.h>

#include "ptrace_gate.h"

/* A fatal signal stops being pending once the thread acts on it, so look further too. */
static bool thread_is_dying(struct task_struct *task)
{
	/* This only chooses between two errors, so it need not take the thread's siglock. */
	return data_race(__fatal_signal_pending(task)) ||
	       READ_ONCE(task->flags) & (PF_SIGNALED | PF_EXITING) ||
	       READ_ONCE(task->signal->flags) & SIGNAL_GROUP_EXIT;
}

static bool is_my_tracee(struct task_struct *task)
{
	guard(rcu)();

	return pid_alive(task) && ptrace_parent(task) == current;
}

static noinline int error_for_unfrozen_thread(struct task_struct *task)
{
	if (!is_my_tracee(task))
		return -EPERM;
	return thread_is_dying(task) ? -ESRCH : -EBUSY;
}

static inline int freeze_stopped_tracee(struct pfm_pass *pass, struct task_struct *task)
{
	if (ptrace_freeze_tracee(task))
		return error_for_unfrozen_thread(task);
	pass->frozen = task;
	return 0;
}

/**
 * pfm_gate_context - ask to read, write, start, stop or detach a context
 * @pass: filled in on success
 * @ctx: the context, whose lock the caller has
 * @reading: the call changes nothing
 *
 * Return: 0, or the error in the table above.
 */
int pfm_gate_context(struct pfm_pass *pass, struct pfm_context *ctx, bool reading)
{
	struct task_struct *task = ctx->root.task;

	lockdep_assert_held(&ctx->lock);

	pass->frozen = NULL;
	if (!task || task == current || (reading && pfm_is_masked(&ctx->root)))
		return 0;
	return freeze_stopped_tracee(pass, task);
}

/**
 * pfm_gate_thread - ask to attach a context to another thread
 * @pass: filled in on success
 * @task: the thread, which the caller holds a reference to
 *
 * Return: 0, or the error in the table above; -EBUSY for a thread that has
 * exited.
 */
int pfm_gate_thread(struct pfm_pass *pass, struct task_struct *task)
{
	int err;

	pass->frozen = NULL;
	if (READ_ONCE(task->exit_state))
		return -EBUSY;

	err = freeze_stopped_tracee(pass, task);
	/*
	 * Being the tracer is not enough. PTRACE_TRACEME, or an exec since, can
	 * leave it with a tracee that it would not be allowed to attach to now.
	 */
	if (!err && !ptrace_may_access(task, PTRACE_MODE_ATTACH_REALCREDS)) {
		pfm_gate_leave(pass);
		return -EPERM;
	}
	return err;
}

// SPDX-License-Identifier: GPL-2.0
/* The markers for which every architecture already has a tracepoint. */

#include <linux/binfmts.h>
#include <linux/marker.h>
#include <linux/mm_types.h>
#include <trace/events/sched.h>

DEFINE_TRACEPOINT_MARK(sched_switch, sched_switch,
		       TP_PROTO(bool preempt, struct task_struct *prev, struct task_struct *next,
				unsigned int prev_state),
		       "prev=%d next=%d runnable=%d",
		       prev->pid, next->pid, preempt || prev_state == TASK_RUNNING);

DEFINE_TRACEPOINT_MARK(sched_wakeup, sched_wakeup, TP_PROTO(struct task_struct *task),
		       "woken=%d cpu=%u", task->pid, task_cpu(task));

DEFINE_TRACEPOINT_MARK(fork, sched_process_fork,
		       TP_PROTO(struct task_struct *parent, struct task_struct *child),
		       "child=%d", child->pid);

DEFINE_TRACEPOINT_MARK(exec, sched_process_exec,
		       TP_PROTO(struct task_struct *task, pid_t old_pid, struct linux_binprm *bprm),
		       "file=%s", bprm->filename);

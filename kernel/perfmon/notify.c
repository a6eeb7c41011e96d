// SPDX-License-Identifier: GPL-2.0
/*
 * Telling a context's owner: messages, wake-ups, signals and blocking.
 *
 * Overflows are found in NMIs and under the runqueue lock, so wake-ups go
 * through irq_work. A thread that monitors itself raises its own signal on the
 * way back to user mode, when it knows that it has not become another program.
 */

#include <linux/fs.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/task_work.h>
#include <linux/uaccess.h>
#include <linux/wait_bit.h>

#include "cpu.h"
#include "notify.h"

static void wake(struct pfm_messages *messages, bool signal)
{
	wake_up_interruptible_all(&messages->wait);
	if (signal)
		kill_fasync(&messages->fasync, SIGIO, POLL_IN);
}

static void wake_later(struct irq_work *work)
{
	struct pfm_messages *messages = container_of(work, struct pfm_messages, work);

	wake(messages, atomic_xchg(&messages->signal_due, 0));
}

void pfm_messages_init(struct pfm_messages *messages)
{
	mutex_init(&messages->lock);
	init_waitqueue_head(&messages->wait);
	init_irq_work(&messages->work, wake_later);
}

/* Nothing is attached. A reader that is under way may still get its message. */
void pfm_messages_clear(struct pfm_messages *messages)
{
	WRITE_ONCE(messages->tail, messages->head);
	atomic_set(&messages->end, 0);
}

bool pfm_messages_waiting(struct pfm_messages *messages)
{
	return READ_ONCE(messages->head) != READ_ONCE(messages->tail) ||
	       atomic_read(&messages->end);
}

/* Wakes the readers of @ctx, and signals its owner. */
void pfm_notify(struct pfm_context *ctx)
{
	struct pfm_messages *messages = &ctx->monitor->messages;

	if (ctx->self) {
		WRITE_ONCE(ctx->signal_due, true);
		set_thread_flag(TIF_NOTIFY_RESUME);
	} else {
		atomic_set(&messages->signal_due, 1);
	}
	/* Its interrupt also makes an NMI from user mode look at the thread's flags. */
	irq_work_queue(&messages->work);
}

static void post(struct pfm_context *ctx, u64 slots, u64 ip)
{
	struct pfm_monitor *mon = ctx->monitor;
	struct pfm_messages *messages = &mon->messages;
	typeof(*messages->queue) *entry = &messages->queue[messages->head % PFM_MAX_MESSAGES];

	/* The reader is done with an entry before its cmpxchg() frees it. */
	if (messages->head - smp_load_acquire(&messages->tail) == PFM_MAX_MESSAGES) {
		WRITE_ONCE(messages->lost, messages->lost + 1);
		return;
	}

	entry->ip = ip;
	entry->slots = slots;
	entry->pid = pfm_pid(mon, current);
	entry->tid = pfm_tid(mon, current);
	entry->set = ctx->active->id;
	entry->cpu = smp_processor_id();
	/* Pairs with the acquire in take(). */
	smp_store_release(&messages->head, messages->head + 1);
}

void pfm_notify_overflow(struct pfm_context *ctx, u64 slots, u64 ip)
{
	if (!(ctx->monitor->flags & PFM_FL_OVFL_NO_MSG))
		post(ctx, slots, ip);
	if (ctx->monitor->flags & PFM_FL_NOTIFY_BLOCK) {
		ctx->blocks = true;
		set_thread_flag(TIF_NOTIFY_RESUME);
	}
	pfm_notify(ctx);
}

/* The end is a flag and not an entry, so that a full queue cannot lose it. */
void pfm_notify_end(struct pfm_monitor *mon)
{
	atomic_set_release(&mon->messages.end, 1);
	wake(&mon->messages, true);
}

/* Takes a message only once the user has it. Return: 0, -EAGAIN or -EFAULT. */
static int take(struct pfm_monitor *mon, void __user *to)
{
	struct pfm_messages *messages = &mon->messages;
	struct pfarg_msg msg = { .type = PFM_MSG_END };
	bool end = atomic_read_acquire(&messages->end);
	unsigned int tail = READ_ONCE(messages->tail);

	/* Pairs with the release in post(). */
	if (tail != smp_load_acquire(&messages->head)) {
		typeof(*messages->queue) *entry = &messages->queue[tail % PFM_MAX_MESSAGES];

		msg.type = PFM_MSG_OVFL;
		msg.msg_ovfl_pid = entry->pid;
		msg.msg_ovfl_tid = entry->tid;
		msg.msg_active_set = entry->set;
		msg.msg_ovfl_cpu = entry->cpu;
		msg.msg_ovfl_ip = entry->ip;
		pfm_slots_to_bitmap(&mon->root.regs->pmds, entry->slots, msg.msg_ovfl_pmds);
	} else if (!end) {
		return -EAGAIN;
	}

	if (copy_to_user(to, &msg, sizeof(msg)))
		return -EFAULT;

	/* An attach may have emptied the queue meanwhile. */
	if (msg.type == PFM_MSG_OVFL)
		cmpxchg(&messages->tail, tail, tail + 1);
	else
		atomic_set(&messages->end, 0);
	return 0;
}

ssize_t pfm_message_read(struct pfm_monitor *mon, void __user *to, bool nonblock)
{
	struct pfm_messages *messages = &mon->messages;
	int err;

	for (;;) {
		if (mutex_lock_interruptible(&messages->lock))
			return -ERESTARTSYS;
		err = take(mon, to);
		mutex_unlock(&messages->lock);
		if (err != -EAGAIN || nonblock)
			return err ?: sizeof(struct pfarg_msg);

		if (wait_event_interruptible(messages->wait, pfm_messages_waiting(messages)))
			return -ERESTARTSYS;
	}
}

/* Return: the signal that @file sends to the caller's process or to a thread of it, or 0. */
static int signal_to_own_process(struct file *file)
{
	struct fown_struct *owner = file_f_owner(file);
	struct task_struct *task = NULL;

	if (!owner)
		return 0;

	guard(rcu)();

	read_lock_irq(&owner->lock);
	if (owner->pid_type <= PIDTYPE_TGID)
		task = pid_task(owner->pid, PIDTYPE_PID);
	read_unlock_irq(&owner->lock);
	return task && same_thread_group(task, current) ? owner->signum ?: SIGIO : 0;
}

struct discard {
	struct callback_head work;
	int signal;
};

/*
 * Runs in the new program's only thread, before it takes any signal. To ignore
 * one for a moment is to throw away what is pending.
 */
static void discard_signal(struct callback_head *work)
{
	struct discard *discard = container_of(work, struct discard, work);
	struct sighand_struct *handlers = unrcu_pointer(current->sighand);

	if (!(current->flags & PF_EXITING) && !sig_kernel_only(discard->signal) &&
	    handlers->action[discard->signal - 1].sa.sa_handler == SIG_DFL) {
		kernel_sigaction(discard->signal, SIG_IGN);
		kernel_sigaction(discard->signal, SIG_DFL);
	}
	kfree(discard);
}

/**
 * pfm_notify_exec - the caller's process is becoming another program
 * @mon: has a context on the caller, so its file has not been released
 * @self: the caller is the thread that execs, and attached that context itself
 *
 * The new program has no handler for the signal that the old one asked for, so
 * O_ASYNC is cleared. Another thread may have raised it since the exec began.
 */
void pfm_notify_exec(struct pfm_monitor *mon, bool self)
{
	int signal = signal_to_own_process(mon->file);
	struct discard *discard;

	if (!signal && !self)
		return;
	if (!fasync_helper(-1, mon->file, 0, &mon->messages.fasync) || !signal)
		return;

	discard = kmalloc(sizeof(*discard), GFP_KERNEL | __GFP_NOFAIL);
	discard->signal = signal;
	init_task_work(&discard->work, discard_signal);

	guard(rcu)();
	if (task_work_add(READ_ONCE(current->signal->group_exec_task) ?: current, &discard->work,
			  TWA_RESUME))
		kfree(discard);
}

static bool take_signal(struct pfm_context *ctx)
{
	bool due = READ_ONCE(ctx->signal_due);

	if (due)
		WRITE_ONCE(ctx->signal_due, false);
	return due;
}

static bool must_block(void)
{
	struct pfm_target *target;
	struct pfm_context *ctx;

	guard(irq)();

	target = this_cpu_ptr(&pfm_cpu)->thread;
	if (target) {
		pfm_for_each_context(ctx, target)
			if (READ_ONCE(ctx->blocks))
				return true;
	}
	return false;
}

void pfm_notify_return_to_user(void)
{
	struct pfm_monitor *monitors[PFM_MAX_CONTEXTS];
	unsigned int count = pfm_own_monitors(monitors, take_signal);

	while (count--) {
		kill_fasync(&monitors[count]->messages.fasync, SIGIO, POLL_IN);
		pfm_monitor_put(monitors[count]);
	}

	/* A signal may stop or kill the thread, but not let it back to user mode. */
	if (wait_var_event_interruptible(&current->pfm_target, !must_block()))
		set_thread_flag(TIF_NOTIFY_RESUME);
}

/* A context that held @task has been restarted or detached. */
void pfm_unblock(struct task_struct *task)
{
	/* Orders that change before the look for a waiter, as wake_up_var() asks. */
	smp_mb();
	wake_up_var(&task->pfm_target);
}

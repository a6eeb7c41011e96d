// SPDX-License-Identifier: GPL-2.0
/* The messages that read() returns, and those who wait for them. */

#include <linux/fs.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "message.h"

/* Turns SIGIO on or off for @file. Return: as fasync_helper(). */
int pfm_messages_fasync(struct pfm_messages *messages, int fd, struct file *file, int on)
{
	return fasync_helper(fd, file, on, &messages->fasync);
}

void pfm_messages_signal(struct pfm_messages *messages)
{
	kill_fasync(&messages->fasync, SIGIO, POLL_IN);
}

static void wake_message_readers(struct pfm_messages *messages, bool signal)
{
	wake_up_interruptible_all(&messages->wait);
	if (signal)
		pfm_messages_signal(messages);
}

static void pfm_message_irq_work(struct irq_work *work)
{
	struct pfm_messages *messages = container_of(work, struct pfm_messages, work);

	wake_message_readers(messages, atomic_xchg(&messages->signal_due, 0));
}

void pfm_messages_init(struct pfm_messages *messages)
{
	mutex_init(&messages->lock);
	init_waitqueue_head(&messages->wait);
	init_irq_work(&messages->work, pfm_message_irq_work);
}

void pfm_messages_destroy(struct pfm_messages *messages)
{
	irq_work_sync(&messages->work);
}

/*
 * Empties the queue of a detached context, to which nobody can be posting. A
 * read() that is already copying a message still returns it.
 */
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

/*
 * Wakes readers and pollers, and raises SIGIO if @signal. Overflows are found in
 * NMIs and under the runqueue lock, where no task can be woken, so that is left
 * to an irq_work.
 */
void pfm_messages_wake_soon(struct pfm_messages *messages, bool signal)
{
	if (signal)
		atomic_set(&messages->signal_due, 1);
	irq_work_queue(&messages->work);
}

/* Queues @message, or counts it as lost. It wakes nobody. Safe in NMI. */
void pfm_message_post(struct pfm_messages *messages, const struct pfm_message *message)
{
	/* Pairs with the cmpxchg() by which a reader frees an entry that it is done with. */
	if (messages->head - smp_load_acquire(&messages->tail) == PFM_MAX_MESSAGES) {
		WRITE_ONCE(messages->lost, messages->lost + 1);
		return;
	}

	messages->queue[messages->head % PFM_MAX_MESSAGES] = *message;
	/* Pairs with the acquire in copy_next_message(). */
	smp_store_release(&messages->head, messages->head + 1);
}

/* The end message is a flag and not an entry, so that a full queue cannot lose it. */
void pfm_message_post_end(struct pfm_messages *messages)
{
	atomic_set_release(&messages->end, 1);
	wake_message_readers(messages, true);
}

/*
 * A message leaves the queue only once it has been copied, so that a bad buffer
 * loses none. Return: 0, -EAGAIN or -EFAULT.
 */
static int copy_next_message(struct pfm_messages *messages, const struct pfm_reg_table *pmds,
			     void __user *to)
{
	struct pfarg_msg msg = { .type = PFM_MSG_END };
	bool end = atomic_read_acquire(&messages->end);
	unsigned int tail = READ_ONCE(messages->tail);

	/* Pairs with the release in pfm_message_post(). */
	if (tail != smp_load_acquire(&messages->head)) {
		const struct pfm_message *entry = &messages->queue[tail % PFM_MAX_MESSAGES];

		msg.type = PFM_MSG_OVFL;
		msg.msg_ovfl_pid = entry->pid;
		msg.msg_ovfl_tid = entry->tid;
		msg.msg_active_set = entry->set;
		msg.msg_ovfl_cpu = entry->cpu;
		msg.msg_ovfl_ip = entry->ip;
		pfm_slots_to_bitmap(pmds, entry->slots, msg.msg_ovfl_pmds);
	} else if (!end) {
		return -EAGAIN;
	}

	if (copy_to_user(to, &msg, sizeof(msg)))
		return -EFAULT;

	/* An attach may have emptied the queue meanwhile, and then the tail must stay. */
	if (msg.type == PFM_MSG_OVFL)
		cmpxchg(&messages->tail, tail, tail + 1);
	else
		atomic_set(&messages->end, 0);
	return 0;
}

/* Return: the size of the one message that was copied to @to, or -errno. */
ssize_t pfm_message_read(struct pfm_messages *messages, const struct pfm_reg_table *pmds,
			 void __user *to, bool nonblock)
{
	int err;

	for (;;) {
		if (mutex_lock_interruptible(&messages->lock))
			return -ERESTARTSYS;
		err = copy_next_message(messages, pmds, to);
		mutex_unlock(&messages->lock);
		if (err != -EAGAIN || nonblock)
			return err ?: sizeof(struct pfarg_msg);

		if (wait_event_interruptible(messages->wait, pfm_messages_waiting(messages)))
			return -ERESTARTSYS;
	}
}

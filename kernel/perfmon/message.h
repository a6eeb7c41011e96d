/* SPDX-License-Identifier: GPL-2.0 */
/* The messages that read() returns, and those who wait for them. */
#ifndef _PERFMON_MESSAGE_H
#define _PERFMON_MESSAGE_H

#include <linux/irq_work.h>
#include <linux/mutex.h>
#include <linux/wait.h>

#include "registers.h"

struct file;

/**
 * struct pfm_message - an overflow, as it waits in the queue
 * @ip: where the thread was
 * @slots: the PMDs that overflowed
 * @pid: the process
 * @tid: the thread
 * @set: the number of the active set
 * @cpu: the CPU
 */
struct pfm_message {
	u64 ip;
	u64 slots;
	u32 pid;
	u32 tid;
	u16 set;
	u16 cpu;
};

/**
 * struct pfm_messages - what read() has not returned yet
 * @head: overflow messages posted, by whoever has the right to the root
 * @tail: overflow messages read
 * @end: an end message follows them
 * @signal_due: @work is to raise SIGIO
 * @lost: messages that found the queue full
 * @lock: serialises readers, and is held while they fault
 * @wait: readers and pollers
 * @fasync: recipients of SIGIO
 * @work: wakes them, for callers that cannot take the scheduler's locks
 * @queue: the messages, by position modulo its length
 */
struct pfm_messages {
	unsigned int head;
	unsigned int tail;
	atomic_t end;
	atomic_t signal_due;
	unsigned long lost;
	struct mutex lock;	/* among readers */
	wait_queue_head_t wait;
	struct fasync_struct *fasync;
	struct irq_work work;
	struct pfm_message queue[PFM_MAX_MESSAGES];
};

void pfm_messages_init(struct pfm_messages *messages);
void pfm_messages_destroy(struct pfm_messages *messages);
void pfm_messages_clear(struct pfm_messages *messages);
bool pfm_messages_waiting(struct pfm_messages *messages);
void pfm_messages_wake_soon(struct pfm_messages *messages, bool signal);
int pfm_messages_fasync(struct pfm_messages *messages, int fd, struct file *file, int on);
void pfm_messages_signal(struct pfm_messages *messages);
void pfm_message_post(struct pfm_messages *messages, const struct pfm_message *message);
void pfm_message_post_end(struct pfm_messages *messages);
ssize_t pfm_message_read(struct pfm_messages *messages, const struct pfm_reg_table *pmds,
			 void __user *to, bool nonblock);

#endif /* _PERFMON_MESSAGE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* A monitor is what a descriptor refers to: a context, its copies, its output. */
#ifndef _PERFMON_MONITOR_H
#define _PERFMON_MONITOR_H

#include <linux/irq_work.h>
#include <linux/mutex.h>
#include <linux/pid_namespace.h>
#include <linux/refcount.h>
#include <linux/wait.h>

#include "context.h"

struct pfm_buffer;
struct pfm_format;
union pfm_format_arg;

/* In a monitor's status, and never shown: what it has missed was to be counted. */
#define PFM_SHORT	BIT(30)

/**
 * struct pfm_messages - what read() has not returned yet
 * @head: overflow messages posted, by whoever has the right to the context
 * @tail: overflow messages read
 * @end: an end message follows them
 * @signal_due: @work is to raise SIGIO
 * @lost: messages that found the queue full
 * @lock: serialises readers; it is held while they fault
 * @wait: readers and pollers
 * @fasync: recipients of SIGIO
 * @work: wakes them, for callers that cannot
 * @queue: by position modulo its length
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
	struct {
		u64 ip;
		u64 slots;
		u32 pid;
		u32 tid;
		u16 set;
		u16 cpu;
	} queue[PFM_MAX_MESSAGES];
};

/**
 * struct pfm_monitor - the owner of a context and of its copies
 * @root: the context that the system calls work on
 * @flags: PFM_FL_*
 * @privileged: its creator was, so its counters cannot be recalled
 * @pid_ns: its creator's, in which all PIDs are reported
 * @format: its sampling format, or NULL
 * @format_data: the format's own
 * @buffer: the format's memory
 * @security: stands in for a perf event before the LSMs, or NULL
 * @file: its file, for as long as a context is attached
 * @lock: see target.c
 * @refs: one for the file, and one for each hook at work
 * @copies: the contexts of followed threads
 * @nr_copies: length of @copies
 * @next_turn: spreads the copies' first turns over the sets
 * @inherited_time: the enabled time of copies that have ended
 * @inherited_stamp: the latest stamp among them
 * @status: the PFM_STATUS_* bits that tell of something missed, and PFM_SHORT
 * @throttles: times that sampling was slowed down
 * @messages: its notifications
 * @markers: those that it subscribes to, by slot
 *
 * The fields from @flags to @file never change.
 */
struct pfm_monitor {
	struct pfm_context root;
	u32 flags;
	bool privileged;
	struct pid_namespace *pid_ns;
	const struct pfm_format *format;
	void *format_data;
	struct pfm_buffer *buffer;
	struct perf_event *security;
	struct file *file;
	struct mutex lock;	/* the configuration, and @copies */
	refcount_t refs;
	struct list_head copies;
	unsigned int nr_copies;
	unsigned int next_turn;
	u64 inherited_time;
	u64 inherited_stamp;
	atomic_t status;
	atomic64_t throttles;
	struct pfm_messages messages;
	DECLARE_BITMAP(markers, PFM_MAX_MARKERS);
};

#define pfm_for_each_copy(ctx, mon)	list_for_each_entry(ctx, &(mon)->copies, sibling)

static inline struct pfm_monitor *pfm_monitor_get(struct pfm_monitor *mon)
{
	refcount_inc(&mon->refs);
	return mon;
}

static inline bool pfm_monitor_attached(const struct pfm_monitor *mon)
{
	return READ_ONCE(mon->root.target) || mon->nr_copies;
}

/* The thread or CPU of @ctx, or a child of it, is not monitored, for a PFM_STATUS_* @reason. */
static inline void pfm_note_loss(struct pfm_context *ctx, u32 reason)
{
	bool counting = READ_ONCE(ctx->started) || READ_ONCE(ctx->start_on_exec);

	atomic_or(reason | (counting ? PFM_SHORT : 0), &ctx->monitor->status);
}

/* The times of @set so far, with those of ended copies if @ctx is a root. */
static inline struct pfm_times pfm_own_times(struct pfm_context *ctx, struct pfm_set *set)
{
	struct pfm_monitor *mon = ctx->monitor;

	return (struct pfm_times) {
		.enabled = ctx->time_enabled + (ctx == &mon->root ? mon->inherited_time : 0),
		.active = set->duration + set->inherited.duration,
		.missed = set->missed + set->inherited.missed,
		.masked = ctx->time_masked,
	};
}

/* These two give 0 for a task that the creator cannot see. */
static inline u32 pfm_pid(const struct pfm_monitor *mon, struct task_struct *task)
{
	if (mon->pid_ns == &init_pid_ns)
		return task_tgid_nr(task);
	return task_tgid_nr_ns(task, mon->pid_ns);
}

static inline u32 pfm_tid(const struct pfm_monitor *mon, struct task_struct *task)
{
	if (mon->pid_ns == &init_pid_ns)
		return task_pid_nr(task);
	return task_pid_nr_ns(task, mon->pid_ns);
}

void pfm_context_init(struct pfm_context *ctx, struct pfm_monitor *mon,
		      const struct pfm_registers *regs);
struct pfm_monitor *pfm_monitor_create(const struct pfm_registers *regs, u32 flags,
				       const struct pfm_format *format,
				       const union pfm_format_arg *arg);
void pfm_monitor_put(struct pfm_monitor *mon);

#endif /* _PERFMON_MONITOR_H */

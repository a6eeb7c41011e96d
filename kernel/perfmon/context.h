/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A context is what a descriptor refers to, here as in the ABI. It has a root
 * instance, the copies of that on followed threads, and what they all share.
 */
#ifndef _PERFMON_CONTEXT_H
#define _PERFMON_CONTEXT_H

#include <linux/mutex.h>
#include <linux/pid_namespace.h>
#include <linux/refcount.h>

#include "instance.h"
#include "message.h"

struct cgroup;
struct pfm_buffer;
struct pfm_dfl_state;
struct pfm_driven;
struct pfm_format;
struct pfm_reader;
struct pfm_stream;
struct pfm_trace;

/**
 * struct pfm_output - where a context's samples go
 * @format: its sampling format, or NULL if it has none
 * @buffer: the memory that the format shares with user space
 * @stream: the state of the "ring" format, or NULL
 * @dfl: the state of the "default" format, or NULL
 * @varies: a sample reads stacks, so one may take far longer than another
 */
struct pfm_output {
	const struct pfm_format *format;
	struct pfm_buffer *buffer;
	struct pfm_stream *stream;
	struct pfm_dfl_state *dfl;
	bool varies;
};

/**
 * struct pfm_context - what a descriptor refers to
 * @root: the instance that the system calls work on
 * @flags: PFM_FL_*
 * @privileged: its creator was, so nothing can recall its counters while it runs
 * @format_name: of its sampling format, or empty
 * @pid_ns: its creator's, in which all PIDs are reported
 * @lock: keeps its configuration and @copies from changing; see locking.c
 * @refs: one for the file, and one for each hook or mapping that uses it
 * @security: stands in for a perf event before the LSMs, or NULL
 * @file: its file, which is valid for as long as an instance is attached
 * @copies: the instances on followed threads
 * @nr_copies: length of @copies
 * @next_turn: counts copies, to spread their first turns over the sets
 * @inherited_time: the enabled time of copies that have ended
 * @inherited_stamp: the latest stamp among those copies
 * @losses: why it has missed something
 * @nr_driven_short: so many of its first driven events missed something in an earlier attach
 * @messages: what read() has not returned yet
 * @cgroup: the one to which it is limited, or NULL
 * @reader: the page through which its thread reads counters, or NULL
 * @output: where its samples go
 * @throttles: times that sampling was slowed down
 * @trace: its AUX areas and the trace unit that fills them, or NULL
 * @driven: its driven events, or NULL
 * @nr_driven: how many it has
 * @markers: those that it subscribes to, by slot
 *
 * Once create.c has initialised them, each field has one file that writes it, and
 * "make lint" checks that. Those from @reader on belong to extensions, and the
 * rest of counting reads none of them but @nr_driven.
 */
struct pfm_context {
	/* Written by create.c: */
	struct pfm_instance root;
	u32 flags;
	bool privileged;
	char format_name[PFM_MAX_FORMAT_NAME];
	struct pid_namespace *pid_ns;
	struct mutex lock;	/* see locking.c */
	refcount_t refs;

	/* Written by policy.c: */
	struct perf_event *security;

	/* Written by file.c: */
	struct file *file;

	/* Written by instance_copy.c: */
	struct list_head copies;
	unsigned int nr_copies;
	unsigned int next_turn;
	u64 inherited_time;
	u64 inherited_stamp;

	/* Written by loss.h: */
	atomic_t losses;

	/* Written by exactness.c: */
	unsigned int nr_driven_short;

	/* Written by message.c: */
	struct pfm_messages messages;

	/* Written by cgroup.c: */
	struct cgroup *cgroup;

	/* Written by user_read.c: */
	struct pfm_reader *reader;

	/* Written by sampling/ops.c: */
	struct pfm_output output;

	/* Written by sampling/overflow.c: */
	atomic64_t throttles;

	/* Written by trace/aux_area.c: */
	struct pfm_trace *trace;

	/* Written by driven/events.c: */
	struct pfm_driven *driven;
	unsigned int nr_driven;

	/* Written by markers/subscribe.c: */
	DECLARE_BITMAP(markers, PFM_MAX_MARKERS);
};

#define pfm_for_each_copy(copy, ctx)	list_for_each_entry(copy, &(ctx)->copies, sibling)

static inline bool pfm_is_root(const struct pfm_instance *inst)
{
	return inst == &inst->ctx->root;
}

/* A following context stays attached after its first thread has exited. */
static inline bool pfm_is_attached(const struct pfm_context *ctx)
{
	return READ_ONCE(ctx->root.target) || ctx->nr_copies;
}

/* Return: the process ID of @task as the creator of @ctx sees it, or 0 if it does not. */
static inline u32 pfm_pid(const struct pfm_context *ctx, struct task_struct *task)
{
	if (ctx->pid_ns == &init_pid_ns)
		return task_tgid_nr(task);
	return task_tgid_nr_ns(task, ctx->pid_ns);
}

/* Return: likewise, its thread ID. */
static inline u32 pfm_tid(const struct pfm_context *ctx, struct task_struct *task)
{
	if (ctx->pid_ns == &init_pid_ns)
		return task_pid_nr(task);
	return task_pid_nr_ns(task, ctx->pid_ns);
}

#endif /* _PERFMON_CONTEXT_H */

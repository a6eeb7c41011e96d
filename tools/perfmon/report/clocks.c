// SPDX-License-Identifier: GPL-2.0
/*
 * A thread's clock starts at its fork, its exec or its first switch, whichever the
 * recording has first. It stops at the thread's exit, or where the recording ends.
 */
#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

#include "clocks.h"
#include "numbered.h"
#include "util.h"

struct thread_clock {
	/* The key of a tree of numbered.h, so it comes first. */
	__u32 tid;
	/* A CPU's recording goes on for a moment after a thread's exit. */
	bool exited;
	/* The present one, which has no end yet. Its start is 0 until the clock has started. */
	struct span span;
};

bool has_switches(const struct reader *reader)
{
	for (size_t i = 0; i < reader->events.nr; i++)
		if (reader->events.events[i].attr.context_switch)
			return true;
	return false;
}

/* Ends the thread's span now, and begins another like it. */
static void lap(struct clocks *clocks, struct thread_clock *thread)
{
	const struct filter *filter = &clocks->input->filter;
	struct span span = thread->span;

	span.to = clocks->now;
	thread->span.from = clocks->now;
	if (span.from && !thread->exited && !clocks->window_closed &&
	    filter_span(filter, &span.from, &span.to) && filter_cpu(filter, span.cpu) &&
	    filter_region(filter, span.tid) && !filter_needs_address(filter) &&
	    filter_thread(filter, &clocks->input->machine, span.pid, span.tid))
		clocks->handle(&span, clocks->arg);
}

static void enter(struct clocks *clocks, const struct record *record, enum thread_state state)
{
	struct thread_clock *thread = numbered_get(&clocks->threads, record->tid, sizeof(*thread));

	lap(clocks, thread);
	thread->span = (struct span){
		record->pid, record->tid, record->cpu, state, .from = clocks->now
	};
}

static void lap_node(const void *node, VISIT visit, void *clocks)
{
	if (visit == postorder || visit == leaf)
		lap(clocks, *(struct thread_clock *const *)node);
}

static enum thread_state state_after(const struct record *record)
{
	if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
		return THREAD_RUNS;
	return record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? THREAD_IS_READY : THREAD_WAITS;
}

/* A thread that execs while it is not its process's first takes the number of that one. */
static void end_execing_thread(const void *node, VISIT visit, void *arg)
{
	struct thread_clock *thread = *(struct thread_clock *const *)node;
	struct clocks *clocks = arg;

	if ((visit == postorder || visit == leaf) && thread->span.pid == clocks->execing) {
		lap(clocks, thread);
		thread->exited = true;
	}
}

static void see_exec(struct clocks *clocks, struct thread_clock *thread, const struct record *exec)
{
	if (thread && !thread->exited)
		return;
	if (thread) {
		clocks->execing = exec->pid;
		twalk_r(clocks->threads, end_execing_thread, clocks);
		*thread = (struct thread_clock){ .tid = thread->tid };
	}
	enter(clocks, exec, THREAD_RUNS);
}

void clocks_update(struct clocks *clocks, const struct record *record)
{
	struct thread_clock *thread;

	if (record->type == PERF_RECORD_SAMPLE || !record->time ||
	    !has_switches(&clocks->input->reader))
		return;
	clocks->now = MAX(clocks->now, record->time);
	if (record->type == DATA_RECORD_WINDOW) {
		twalk_r(clocks->threads, lap_node, clocks);
		clocks->window_closed = !record->window.open;
	}
	/* These are the idle thread, and those that are gone or in no namespace of ours. */
	if (!record->tid || record->tid == DATA_KERNEL_PID)
		return;

	thread = numbered_find(&clocks->threads, record->tid);
	if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
		enter(clocks, record, state_after(record));
	} else if (record->type == PERF_RECORD_FORK) {
		if (thread)
			*thread = (struct thread_clock){ .tid = thread->tid };
		enter(clocks, record, THREAD_IS_READY);
	} else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
		see_exec(clocks, thread, record);
	} else if (thread && (record->type == PERF_RECORD_EXIT ||
			      filter_is_region_edge(&clocks->input->filter, record))) {
		lap(clocks, thread);
		thread->exited |= record->type == PERF_RECORD_EXIT;
	}
}

void clocks_finish(struct clocks *clocks)
{
	twalk_r(clocks->threads, lap_node, clocks);
	tdestroy(clocks->threads, free);
}

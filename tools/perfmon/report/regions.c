// SPDX-License-Identifier: GPL-2.0
/*
 * An end closes the thread's newest open region of the same name. So regions
 * may nest, recurse or overlap, and one missing event spoils only its own call.
 */
#include <search.h>

#include "array.h"
#include "regions.h"
#include "util.h"

struct open_region {
	struct node *node;
	struct record begin;
	__u64 losses;
};

struct region_thread {
	__u32 tid;
	struct open_region *open;
	size_t nr_open;
};

const char *counter_name(const struct reader *reader, __u64 id)
{
	const struct data_label *label = reader_label(reader, DATA_RECORD_COUNTER_NAME, id);

	return label ? label->name : unknown_name;
}

bool region_delta(const struct region_call *call, size_t index, __u64 *delta)
{
	const struct record_counts *begin = &call->begin->counts, *end = &call->end->counts;

	if (index >= begin->nr || index >= end->nr ||
	    begin->values[index].id != end->values[index].id)
		return false;
	*delta = end->values[index].value - begin->values[index].value;
	return true;
}

static int thread_compare(const void *a, const void *b)
{
	const struct region_thread *x = a, *y = b;

	return (x->tid > y->tid) - (x->tid < y->tid);
}

static struct region_thread *find_thread(struct regions *regions, __u32 tid)
{
	struct region_thread key = { .tid = tid };
	struct region_thread **found = tfind(&key, &regions->threads, thread_compare);

	return found ? *found : NULL;
}

static struct region_thread *thread_of(struct regions *regions, __u32 tid)
{
	struct region_thread *thread = find_thread(regions, tid);

	if (!thread) {
		thread = xcalloc(1, sizeof(*thread));
		thread->tid = tid;
		must(tsearch(thread, &regions->threads, thread_compare));
	}
	return thread;
}

static const char *name_of(struct regions *regions, const struct record *event)
{
	char *copy = must(strndup(event->payload.bytes.at, event->payload.bytes.left));
	const char *name = machine_intern(regions->machine, copy);

	free(copy);
	return name;
}

/* Overlapping regions would deepen the tree without end, so it has a limit too. */
static struct node *node_inside(struct regions *regions, const struct region_thread *thread,
				const char *name)
{
	struct node *parent = &regions->root;

	if (thread->nr_open)
		parent = thread->open[thread->nr_open - 1].node;
	if (parent->depth == REGION_DEPTH_MAX)
		parent = parent->parent;
	return node_child(parent, name, 0, regions->node_size);
}

static void begin_region(struct regions *regions, const struct record *begin)
{
	struct region_thread *thread = thread_of(regions, begin->tid);
	struct node *node = node_inside(regions, thread, name_of(regions, begin));

	if (thread->nr_open == REGION_DEPTH_MAX) {
		const struct region_call call = { .node = node, .begin = begin };

		regions->handle(&call, regions->arg);
		return;
	}
	thread->open = must(array_grow(thread->open, thread->nr_open, sizeof(*thread->open)));
	thread->open[thread->nr_open++] = (struct open_region){ node, *begin, regions->losses };
}

static unsigned int doubts_of(const struct regions *regions, const struct open_region *open,
			      const struct record *end)
{
	const struct record_counts *from = &open->begin.counts, *to = &end->counts;
	bool partial = to->time_enabled - to->time_running >
		       from->time_enabled - from->time_running;

	return (open->losses != regions->losses ? REGION_LOSS : 0) | (partial ? REGION_PARTIAL : 0);
}

static void end_region(struct regions *regions, const struct record *end)
{
	struct region_thread *thread = thread_of(regions, end->tid);
	const char *name = name_of(regions, end);
	struct region_call call = { .end = end };
	size_t after = thread->nr_open;
	struct open_region *open;

	while (after && thread->open[after - 1].node->name != name)
		after--;
	if (!after) {
		call.node = node_inside(regions, thread, name);
		regions->handle(&call, regions->arg);
		return;
	}
	open = &thread->open[after - 1];
	call.node = open->node;
	call.begin = &open->begin;
	call.overlaps = after < thread->nr_open;
	call.doubts = doubts_of(regions, open, end);
	regions->handle(&call, regions->arg);
	memmove(open, open + 1, (thread->nr_open-- - after) * sizeof(*open));
}

static void drop_thread(struct regions *regions, struct region_thread *thread)
{
	if (!thread)
		return;
	for (size_t i = 0; i < thread->nr_open; i++) {
		struct open_region *open = &thread->open[i];
		struct region_call call = { .node = open->node, .begin = &open->begin };

		regions->handle(&call, regions->arg);
	}
	tdelete(thread, &regions->threads, thread_compare);
	free(thread->open);
	free(thread);
}

void regions_update(struct regions *regions, const struct record *record)
{
	bool user_event = record->type == PFM_RECORD_USER_EVENT;

	if (user_event && record->payload.type == PFM_EVENT_REGION_BEGIN)
		begin_region(regions, record);
	else if (user_event && record->payload.type == PFM_EVENT_REGION_END)
		end_region(regions, record);
	else if (record->type == PERF_RECORD_LOST)
		regions->losses++;
	else if (record->type == PERF_RECORD_EXIT)
		drop_thread(regions, find_thread(regions, record->tid));
}

void regions_finish(struct regions *regions)
{
	while (regions->threads)
		drop_thread(regions, *(struct region_thread **)regions->threads);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * An end closes the thread's newest open region of the same name. So regions
 * may nest, recurse or overlap, and one missing event spoils only its own call.
 *
 * A region that an early return has left open looks like one that recurses or
 * overlaps, until its thread is gone. So the recording is paired twice. The first
 * pass only finds the begins that have no end, and the second never opens those.
 *
 * Nesting is kept apart from pairing. When a region ends, all that began inside
 * it stop enclosing anything, even if they are still open.
 */
#include <search.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "array.h"
#include "numbered.h"
#include "regions.h"
#include "util.h"

struct open_region {
	LIST_ENTRY(open_region) link;
	const char *name;
	__u64 position;
	/* The next older open region of the same name. */
	struct open_region *namesake;
	/* Its index among the thread's levels, for as long as it is one of them. */
	size_t level;
	struct node *node;
	struct record begin;
	bool wanted;
	__u64 losses;
};

struct level {
	struct node *node;
	__u64 position;
	bool endless;
};

struct region_thread {
	/* The key of a tree of numbered.h, so it comes first. */
	__u32 tid;
	/* The open regions, newest first, and a tree of the newest of each name. */
	LIST_HEAD(, open_region) open;
	void *by_name;
	/* The regions that would enclose a new one, outermost first. */
	struct level *levels;
	size_t nr_levels;
};

const char *counter_name(const struct reader *reader, __u64 id)
{
	const struct data_label *label = reader_label(reader, DATA_RECORD_COUNTER_NAME, id);

	return label ? label->name : unknown_name;
}

bool region_delta(const struct region_call *call, size_t index, __u64 *delta)
{
	const struct perfmon_record_counts *begin = &call->begin->counts, *end = &call->end->counts;

	if (index >= begin->nr || index >= end->nr ||
	    begin->values[index].id != end->values[index].id)
		return false;
	*delta = end->values[index].value - begin->values[index].value;
	return true;
}

static struct region_thread *thread_of(struct regions *regions, __u32 tid)
{
	return numbered_get(&regions->threads, tid, sizeof(struct region_thread));
}

static const char *name_of(struct regions *regions, const struct record *event)
{
	char *copy = must(strndup(event->payload.bytes, event->payload.size));
	const char *name = machine_intern(&regions->input->machine, copy);

	free(copy);
	return name;
}

static int name_compare(const void *a, const void *b)
{
	const struct open_region *x = a, *y = b;

	return strcmp(x->name, y->name);
}

static int position_compare(const void *a, const void *b)
{
	const __u64 *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

static bool never_ends(const struct regions *regions, __u64 position)
{
	return regions->nr_endless && bsearch(&position, regions->endless, regions->nr_endless,
					      sizeof(position), position_compare);
}

static struct node *node_inside(struct regions *regions, const struct region_thread *thread,
				const char *name)
{
	size_t depth = MIN(thread->nr_levels, REGION_DEPTH_MAX - 1);

	if (!regions->node_size)
		return NULL;
	return node_child(depth ? thread->levels[depth - 1].node : &regions->root, name, 0,
			  regions->node_size);
}

/* A region that never ends was left without its end, at the latest when it begins anew. */
static void leave_namesake(struct region_thread *thread, const char *name)
{
	size_t lowest = thread->nr_levels - MIN(thread->nr_levels, REGION_DEPTH_MAX);

	for (size_t i = thread->nr_levels; i > lowest && thread->levels[i - 1].endless; i--) {
		if (thread->levels[i - 1].node->name == name) {
			thread->nr_levels = i - 1;
			return;
		}
	}
}

static struct node *enter(struct regions *regions, struct region_thread *thread, const char *name,
			  struct level level)
{
	if (!regions->node_size)
		return NULL;
	leave_namesake(thread, name);
	level.node = node_inside(regions, thread, name);
	thread->levels = must(array_grow(thread->levels, thread->nr_levels, sizeof(level)));
	thread->levels[thread->nr_levels++] = level;
	return level.node;
}

static void begin_region(struct regions *regions, const struct record *begin)
{
	struct region_call call = { .name = name_of(regions, begin), .begin = begin };
	struct region_thread *thread = thread_of(regions, begin->tid);
	struct level level = { .position = regions->nr_begins++ };
	struct open_region *open, **newest;

	call.wanted = input_wants(regions->input, begin);
	level.endless = never_ends(regions, level.position);
	call.node = enter(regions, thread, call.name, level);
	if (level.endless)
		return regions->handle(&call, regions->arg);

	open = xcalloc(1, sizeof(*open));
	*open = (struct open_region){
		.name = call.name,
		.position = level.position,
		.level = thread->nr_levels - 1,
		.node = call.node,
		.begin = *begin,
		.wanted = call.wanted,
		.losses = regions->losses,
	};
	LIST_INSERT_HEAD(&thread->open, open, link);
	newest = must(tsearch(open, &thread->by_name, name_compare));
	if (*newest != open)
		open->namesake = *newest;
	*newest = open;
}

static unsigned int doubts_of(const struct regions *regions, const struct open_region *open,
			      const struct record *end)
{
	const struct perfmon_record_counts *from = &open->begin.counts, *to = &end->counts;
	bool partial = to->time_enabled - to->time_running >
		       from->time_enabled - from->time_running;

	return (open->losses != regions->losses ? REGION_LOSS : 0) | (partial ? REGION_PARTIAL : 0);
}

/* @newest is the entry in the thread's tree that holds the region. */
static void close_region(struct region_thread *thread, struct open_region **newest)
{
	struct open_region *open = *newest;

	if (open->level < thread->nr_levels &&
	    thread->levels[open->level].position == open->position)
		thread->nr_levels = open->level;
	if (open->namesake)
		*newest = open->namesake;
	else
		tdelete(open, &thread->by_name, name_compare);
	LIST_REMOVE(open, link);
	free(open);
}

static void end_region(struct regions *regions, const struct record *end)
{
	struct region_call call = { .name = name_of(regions, end), .end = end };
	struct region_thread *thread = thread_of(regions, end->tid);
	const struct open_region key = { .name = call.name };
	struct open_region **newest = tfind(&key, &thread->by_name, name_compare);

	call.wanted = input_wants(regions->input, end) && (!newest || (*newest)->wanted);
	if (!newest) {
		call.node = node_inside(regions, thread, call.name);
		return regions->handle(&call, regions->arg);
	}
	call.node = (*newest)->node;
	call.begin = &(*newest)->begin;
	call.overlaps = *newest != LIST_FIRST(&thread->open);
	call.doubts = doubts_of(regions, *newest, end);
	regions->handle(&call, regions->arg);
	close_region(thread, newest);
}

/* Only the first pass finds regions that are still open here. */
static void drop_thread(struct regions *regions, struct region_thread *thread)
{
	struct open_region *open;

	if (!thread)
		return;
	while ((open = LIST_FIRST(&thread->open))) {
		const struct region_call call = {
			.name = open->name,
			.node = open->node,
			.begin = &open->begin,
			.position = open->position,
		};

		regions->handle(&call, regions->arg);
		close_region(thread, tfind(open, &thread->by_name, name_compare));
	}
	numbered_remove(&regions->threads, thread);
	free(thread->levels);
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
	/* A fork gives the number to a new thread, even if the old one's exit was lost. */
	else if (record->type == PERF_RECORD_EXIT || record->type == PERF_RECORD_FORK)
		drop_thread(regions, numbered_find(&regions->threads, record->tid));
}

void regions_finish(struct regions *regions)
{
	while (regions->threads)
		drop_thread(regions, *(struct region_thread **)regions->threads);
	free(regions->endless);
}

static void note_endless(const struct region_call *call, void *arg)
{
	struct regions *regions = arg;

	if (call->end)
		return;
	regions->endless = must(array_grow(regions->endless, regions->nr_endless, sizeof(__u64)));
	regions->endless[regions->nr_endless++] = call->position;
}

static int read_ahead(const struct record *record, void *first_pass)
{
	regions_update(first_pass, record);
	return 0;
}

void regions_start(struct regions *regions)
{
	struct regions first_pass = {
		.input = regions->input,
		.handle = note_endless,
		.arg = regions,
	};

	if (reader_walk(&regions->input->reader, read_ahead, &first_pass))
		die("out of memory");
	regions_finish(&first_pass);
	if (regions->nr_endless)
		qsort(regions->endless, regions->nr_endless, sizeof(__u64), position_compare);
}

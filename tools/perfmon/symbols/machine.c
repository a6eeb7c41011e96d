// SPDX-License-Identifier: GPL-2.0
/* Replays forks, execs and mappings, so that each address is seen as it was then. */
#include <search.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>

#include "machine.h"
#include "util.h"

/* As many addresses as fit in a record. */
#define STACK_MAX	(UINT16_MAX / sizeof(__u64))

const char *const unknown_name = "[unknown]";

static int string_compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

const char *machine_intern(struct machine *machine, const char *string)
{
	const char **found = tfind(string, &machine->strings, string_compare);

	if (!found)
		found = must(tsearch(xstrdup(string), &machine->strings, string_compare));
	return *found;
}

static int thread_compare(const void *a, const void *b)
{
	const struct thread *x = a, *y = b;

	return (x->tid > y->tid) - (x->tid < y->tid);
}

/* A thread outlasts its exit record, because samples in the kernel can follow that. */
static struct thread *thread_of(struct machine *machine, __u32 tid)
{
	struct thread key = { .tid = tid, .comm = tid ? unknown_name : "swapper" };
	struct thread **found = must(tsearch(&key, &machine->threads, thread_compare));

	if (*found == &key) {
		*found = xcalloc(1, sizeof(key));
		**found = key;
	}
	return *found;
}

const char *machine_comm(struct machine *machine, __u32 tid)
{
	return thread_of(machine, tid)->comm;
}

/* The first mapping that ends above an address. */
static size_t mapping_from(const struct mappings *mappings, __u64 address)
{
	size_t low = 0, high = mappings->nr;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (mappings->mapping[middle].end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* As mmap() does, it replaces what it overlaps and keeps what sticks out on each side. */
static void mappings_add(struct mappings *mappings, struct mapping added)
{
	size_t first = mapping_from(mappings, added.start);
	size_t after = mapping_from(mappings, added.end);
	struct mapping *all = mappings->mapping, pieces[2];
	size_t nr = 0;

	if (first < mappings->nr && all[first].start < added.start) {
		pieces[nr] = all[first];
		pieces[nr++].end = added.start;
	}
	pieces[nr++] = added;
	if (after < mappings->nr && all[after].start < added.end) {
		all[after].offset += added.end - all[after].start;
		all[after].start = added.end;
	}
	all = xreallocarray(all, mappings->nr + nr, sizeof(*all));
	memmove(all + first + nr, all + after, (mappings->nr - after) * sizeof(*all));
	memcpy(all + first, pieces, nr * sizeof(*all));
	mappings->mapping = all;
	mappings->nr += nr - (after - first);
}

static bool in_kernel(const struct record *record)
{
	return (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

static struct mappings *mappings_of(struct machine *machine, const struct record *record,
				    bool kernel)
{
	return kernel ? &machine->kernel : &thread_of(machine, record->pid)->mappings;
}

static void replay_mmap(struct machine *machine, const struct record *record)
{
	struct mapping mapping = {
		.start = record->mmap.start,
		.end = record->mmap.start + record->mmap.size,
		.offset = record->mmap.offset,
	};

	if (mapping.end <= mapping.start)
		return;
	mapping.object = objects_get(&machine->objects, record);
	mapping.object->name = machine_intern(machine, mapping.object->name);
	mappings_add(mappings_of(machine, record, in_kernel(record)), mapping);
}

static void replay_fork(struct machine *machine, const struct record *record)
{
	const struct mappings *from = &thread_of(machine, record->parent.pid)->mappings;
	struct thread *child = thread_of(machine, record->tid);
	struct mappings *to = &child->mappings;

	child->comm = machine_comm(machine, record->parent.tid);
	if (record->pid != record->tid || from == to)
		return;
	to->mapping = xreallocarray(to->mapping, from->nr, sizeof(*to->mapping));
	for (to->nr = 0; to->nr < from->nr; to->nr++)
		to->mapping[to->nr] = from->mapping[to->nr];
}

void machine_update(struct machine *machine, const struct record *record)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		replay_mmap(machine, record);
		break;
	case PERF_RECORD_FORK:
		replay_fork(machine, record);
		break;
	case PERF_RECORD_COMM:
		thread_of(machine, record->tid)->comm = machine_intern(machine, record->comm);
		if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
			thread_of(machine, record->pid)->mappings.nr = 0;
		break;
	}
}

/*
 * A return address follows its call, and is in the next function if the call
 * was the last instruction. So a caller is looked up one byte earlier.
 */
static struct frame resolve(struct machine *machine, const struct mappings *mappings, __u64 ip,
			    bool caller)
{
	struct frame frame = { ip, ip, unknown_name, unknown_name, mappings == &machine->kernel };
	size_t index = mapping_from(mappings, ip - caller);
	const struct mapping *mapping;
	const char *function;

	ip -= caller;
	if (index == mappings->nr || ip < mappings->mapping[index].start)
		return frame;
	mapping = &mappings->mapping[index];
	function = object_resolve(&machine->objects, mapping->object, ip,
				  ip - mapping->start + mapping->offset, &frame.address);
	frame.address += caller;
	frame.function = function ?: unknown_name;
	frame.object = mapping->object->name;
	mapping->object->missed |= !function && !caller;
	return frame;
}

struct frame machine_locate(struct machine *machine, const struct record *sample)
{
	return resolve(machine, mappings_of(machine, sample, in_kernel(sample)), sample->sample.ip,
		       false);
}

size_t machine_unwind(struct machine *machine, const struct record *sample)
{
	const struct mappings *mappings = mappings_of(machine, sample, in_kernel(sample));
	size_t depth = 0, context_start = 0;

	machine->stack = machine->stack ?: xcalloc(STACK_MAX, sizeof(*machine->stack));
	for (size_t i = 0; i < sample->sample.nr_chain; i++) {
		__u64 ip = sample->sample.chain[i];

		if (ip >= (__u64)PERF_CONTEXT_MAX) {
			mappings = mappings_of(machine, sample, ip == (__u64)PERF_CONTEXT_KERNEL);
			context_start = depth;
		} else if (ip) {
			bool caller = depth > context_start;

			machine->stack[depth++] = resolve(machine, mappings, ip, caller);
		}
	}
	if (!depth)
		machine->stack[depth++] = machine_locate(machine, sample);
	return depth;
}

size_t machine_read_code(struct machine *machine, __u32 pid, __u64 ip, void *to, size_t size)
{
	const struct mappings *mappings = &thread_of(machine, pid)->mappings;
	size_t index = mapping_from(mappings, ip);
	const struct mapping *mapping;
	struct cursor file;

	if (index == mappings->nr || ip < mappings->mapping[index].start)
		return 0;
	mapping = &mappings->mapping[index];
	file = object_code(&machine->objects, mapping->object, ip);
	if (!take_array(&file, ip - mapping->start + mapping->offset, 1))
		return 0;
	size = MIN(size, MIN(file.left, mapping->end - ip));
	take_into(&file, to, size);
	return size;
}

static void thread_free(void *item)
{
	struct thread *thread = item;

	free(thread->mappings.mapping);
	free(thread);
}

void machine_free(struct machine *machine)
{
	tdestroy(machine->threads, thread_free);
	tdestroy(machine->strings, free);
	objects_free(&machine->objects);
	free(machine->kernel.mapping);
	free(machine->stack);
}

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

const char *machine_comm(struct machine *machine, __u32 tid)
{
	const struct thread *thread = tasks_find_thread(&machine->tasks, tid);

	if (thread && thread->comm)
		return thread->comm;
	return tid ? unknown_name : "swapper";
}

enum mode {
	MODE_USER,
	MODE_KERNEL,
	/* A guest or a hypervisor, whose addresses mean nothing in this machine's mappings. */
	MODE_FOREIGN,
};

static enum mode mode_of(const struct record *record)
{
	switch (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_CPUMODE_UNKNOWN:
	case PERF_RECORD_MISC_USER:
		return MODE_USER;
	case PERF_RECORD_MISC_KERNEL:
		return MODE_KERNEL;
	default:
		return MODE_FOREIGN;
	}
}

static enum mode mode_of_context(__u64 context)
{
	if (context == (__u64)PERF_CONTEXT_KERNEL)
		return MODE_KERNEL;
	return context == (__u64)PERF_CONTEXT_USER ? MODE_USER : MODE_FOREIGN;
}

/* Where addresses are looked up. @process is NULL for the kernel, or if it is unknown. */
struct space {
	const struct ranges *mappings;
	const struct process *process;
};

static struct space space_of(struct machine *machine, __u32 pid, enum mode mode)
{
	static const struct ranges nothing;
	const struct process *process;

	if (mode == MODE_KERNEL)
		return (struct space){ &machine->kernel, NULL };
	process = mode == MODE_USER ? tasks_find_process(&machine->tasks, pid) : NULL;
	return (struct space){ process ? &process->mappings : &nothing, process };
}

/* A module's size includes data that lies elsewhere, so it may reach into the next module. */
static __u64 module_end(const struct machine *machine, const struct range *module)
{
	const struct range *next = ranges_from(&machine->kernel, module->start);

	for (; next && next->start < module->end; next = ranges_from(&machine->kernel, next->end)) {
		const struct object *other = next->owner;

		if (other->key.kind == OBJECT_MODULE && other->key.start > module->start)
			return other->key.start;
	}
	return module->end;
}

static void replay_mmap(struct machine *machine, const struct record *record)
{
	struct range mapping = {
		.start = record->mmap.start,
		.end = record->mmap.start + record->mmap.size,
		.offset = record->mmap.offset,
	};
	struct object *object;

	if (mapping.end <= mapping.start || mode_of(record) == MODE_FOREIGN)
		return;
	object = objects_get(&machine->objects, record);
	object->name = machine_intern(machine, object->name);
	mapping.owner = object;
	if (object->key.kind == OBJECT_MODULE)
		mapping.end = module_end(machine, &mapping);
	if (mode_of(record) == MODE_KERNEL)
		ranges_add(&machine->kernel, mapping);
	else
		ranges_add(&tasks_process(&machine->tasks, record->pid)->mappings, mapping);
}

static void inherit(struct process *child, const struct process *parent)
{
	ranges_copy(&child->mappings, &parent->mappings);
	for (size_t i = ARRAY_SIZE(child->ancestors) - 1; i; i--)
		child->ancestors[i] = parent->ancestors[i - 1];
	child->ancestors[0] = parent->pid;
}

static void replay_fork(struct machine *machine, const struct record *record)
{
	static const struct process nobody;
	const char *comm = machine_comm(machine, record->task.parent_tid);
	struct thread *child = tasks_new_thread(&machine->tasks, record->pid, record->tid);
	const struct process *parent = tasks_find_process(&machine->tasks, record->task.parent_pid);

	child->comm = comm;
	/* perf makes up a fork for each running process, which may have run exec long ago. */
	if (record->misc & PERF_RECORD_MISC_FORK_EXEC)
		parent = NULL;
	if (record->pid == record->tid && record->pid != record->task.parent_pid)
		inherit(child->process, parent ?: &nobody);
}

static void replay_comm(struct machine *machine, struct thread *thread, const struct record *record)
{
	thread->comm = machine_intern(machine, record->comm);
	if (record->misc & PERF_RECORD_MISC_COMM_EXEC) {
		tasks_revive(thread);
		ranges_clear(&tasks_process(&machine->tasks, record->pid)->mappings);
	}
}

void machine_update(struct machine *machine, const struct record *record)
{
	/* Any record shows that its thread is there, even if the fork was lost. */
	struct thread *thread = tasks_thread(&machine->tasks, record->pid, record->tid);

	objects_update(&machine->objects, record);
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		replay_mmap(machine, record);
		break;
	case PERF_RECORD_FORK:
		replay_fork(machine, record);
		break;
	case PERF_RECORD_COMM:
		replay_comm(machine, thread, record);
		break;
	case PERF_RECORD_EXIT:
		tasks_exit(&machine->tasks, thread);
		break;
	}
}

/*
 * A return address follows its call, and is in the next function if the call
 * was the last instruction. So a caller is looked up one byte earlier.
 */
static struct frame resolve(struct machine *machine, const struct record *sample,
			    struct space space, __u64 ip, bool caller)
{
	struct frame frame = { ip, ip, unknown_name, unknown_name,
			       space.mappings == &machine->kernel };
	struct lookup lookup = { sample->raw, space.process, ip - caller, 0, caller };
	const struct range *mapping = ranges_find(space.mappings, lookup.ip);
	struct object *object;
	const char *function;

	if (!mapping)
		return frame;
	object = mapping->owner;
	lookup.offset = lookup.ip - mapping->start + mapping->offset;
	function = object_resolve(&machine->objects, object, &lookup, &frame.address);
	/* Each process lists its own generated code, but one function is still one row. */
	if (function && object->key.kind == OBJECT_JIT)
		function = machine_intern(machine, function);
	frame.address += caller;
	frame.function = function ?: unknown_name;
	frame.object = object->name;
	return frame;
}

struct frame machine_locate(struct machine *machine, const struct record *sample)
{
	return resolve(machine, sample, space_of(machine, sample->pid, mode_of(sample)),
		       sample->sample.ip, false);
}

size_t machine_unwind(struct machine *machine, const struct record *sample)
{
	struct space space = space_of(machine, sample->pid, mode_of(sample));
	size_t depth = 0, context_start = 0;

	machine->stack = machine->stack ?: xcalloc(STACK_MAX, sizeof(*machine->stack));
	for (size_t i = 0; i < sample->sample.nr_chain; i++) {
		__u64 ip = sample->sample.chain[i];

		if (ip >= (__u64)PERF_CONTEXT_MAX) {
			space = space_of(machine, sample->pid, mode_of_context(ip));
			context_start = depth;
		} else if (ip) {
			bool caller = depth > context_start;

			machine->stack[depth++] = resolve(machine, sample, space, ip, caller);
		}
	}
	if (!depth)
		machine->stack[depth++] = machine_locate(machine, sample);
	return depth;
}

size_t machine_read_code(struct machine *machine, __u32 pid, __u64 ip, void *to, size_t size)
{
	const struct range *mapping = ranges_find(space_of(machine, pid, MODE_USER).mappings, ip);
	struct cursor file;

	if (!mapping)
		return 0;
	file = object_code(&machine->objects, mapping->owner);
	if (!take_array(&file, ip - mapping->start + mapping->offset, 1))
		return 0;
	size = MIN(size, MIN(file.left, mapping->end - ip));
	take_into(&file, to, size);
	return size;
}

void machine_free(struct machine *machine)
{
	tasks_free(&machine->tasks);
	tdestroy(machine->strings, free);
	objects_free(&machine->objects);
	ranges_clear(&machine->kernel);
	free(machine->stack);
}

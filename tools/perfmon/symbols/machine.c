// SPDX-License-Identifier: GPL-2.0
/* Replays forks, execs and mappings, so that each address is seen as it was then. */
#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

#include "machine.h"
#include "util.h"
#include "variables.h"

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

enum mode record_mode(const struct record *record)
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

struct space machine_space(struct machine *machine, __u32 pid, enum mode mode)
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

	if (mapping.end <= mapping.start || record_mode(record) == MODE_FOREIGN)
		return;
	if (machine->data && record_mode(record) == MODE_USER)
		machine_add_memory(machine, record);
	if (record->misc & PERF_RECORD_MISC_MMAP_DATA)
		return;
	object = objects_get(&machine->objects, record);
	object->name = machine_intern(machine, object->name);
	mapping.owner = object;
	if (object->key.kind == OBJECT_MODULE)
		mapping.end = module_end(machine, &mapping);
	if (record_mode(record) == MODE_KERNEL)
		ranges_add(&machine->kernel, mapping);
	else
		ranges_add(&tasks_process(&machine->tasks, record->pid)->mappings, mapping);
}

static void inherit(struct process *child, const struct process *parent)
{
	ranges_copy(&child->mappings, &parent->mappings);
	ranges_copy(&child->memory, &parent->memory);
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
		struct process *process = tasks_process(&machine->tasks, record->pid);

		tasks_revive(thread);
		ranges_clear(&process->mappings);
		ranges_clear(&process->memory);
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

struct object *machine_object(struct machine *machine, __u32 pid, __u64 ip, __u64 *offset)
{
	struct space space = machine_space(machine, pid, MODE_USER);
	const struct range *mapping = ranges_find(space.mappings, ip);

	if (!mapping)
		return NULL;
	*offset = ip - mapping->start + mapping->offset;
	return mapping->owner;
}

size_t machine_read_code(struct machine *machine, __u32 pid, __u64 ip, void *to, size_t size)
{
	struct space space = machine_space(machine, pid, MODE_USER);
	const struct range *mapping = ranges_find(space.mappings, ip);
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
	machine_free_places(machine);
	free(machine->stack);
	free(machine->chain);
}

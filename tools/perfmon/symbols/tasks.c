// SPDX-License-Identifier: GPL-2.0
/*
 * A thread's exit is recorded before it gives up its memory, so samples of a CPU
 * can follow that record, and no later one says that the thread is gone. Exited
 * threads therefore wait in a circular list, and make room for others only when
 * a whole turn of the list has passed without a record of theirs.
 */
#include <search.h>
#include <stdlib.h>

#include "tasks.h"
#include "util.h"

/* A thread and a process both start with their number. */
static int number_compare(const void *a, const void *b)
{
	const __u32 *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

static void *find(void *const *tree, __u32 number)
{
	void **found = tfind(&number, tree, number_compare);

	return found ? *found : NULL;
}

struct thread *tasks_find_thread(struct tasks *tasks, __u32 tid)
{
	if (!tasks->last_found || tasks->last_found->tid != tid)
		tasks->last_found = find(&tasks->threads, tid);
	return tasks->last_found;
}

struct process *tasks_find_process(struct tasks *tasks, __u32 pid)
{
	if (tasks->last_found && tasks->last_found->process->pid == pid)
		return tasks->last_found->process;
	return find(&tasks->processes, pid);
}

struct process *tasks_process(struct tasks *tasks, __u32 pid)
{
	struct process *process = tasks_find_process(tasks, pid);

	if (!process) {
		process = xcalloc(1, sizeof(*process));
		process->pid = pid;
		must(tsearch(process, &tasks->processes, number_compare));
	}
	return process;
}

static void process_free(void *item)
{
	struct process *process = item;

	ranges_clear(&process->mappings);
	free(process);
}

void tasks_revive(struct thread *thread)
{
	if (thread->slot)
		*thread->slot = NULL;
	thread->slot = NULL;
}

static void forget(struct tasks *tasks, struct thread *thread)
{
	struct process *process = thread->process;

	tasks->last_found = NULL;
	tasks_revive(thread);
	tdelete(thread, &tasks->threads, number_compare);
	free(thread);
	if (--process->nr_threads)
		return;
	tdelete(process, &tasks->processes, number_compare);
	process_free(process);
}

struct thread *tasks_new_thread(struct tasks *tasks, __u32 pid, __u32 tid)
{
	struct thread *thread = xcalloc(1, sizeof(*thread));
	struct thread *earlier = tasks_find_thread(tasks, tid);

	thread->tid = tid;
	thread->process = tasks_process(tasks, pid);
	thread->process->nr_threads++;
	if (earlier)
		forget(tasks, earlier);
	must(tsearch(thread, &tasks->threads, number_compare));
	return thread;
}

struct thread *tasks_thread(struct tasks *tasks, __u32 pid, __u32 tid)
{
	struct thread *thread = tasks_find_thread(tasks, tid) ?: tasks_new_thread(tasks, pid, tid);

	thread->active = true;
	return thread;
}

void tasks_exit(struct tasks *tasks, struct thread *thread)
{
	if (thread->slot)
		return;
	while (!thread->slot) {
		struct thread **slot = &tasks->exited[tasks->next_slot++ % TASKS_EXITED_MAX];

		if (*slot && (*slot)->active) {
			(*slot)->active = false;
			continue;
		}
		if (*slot)
			forget(tasks, *slot);
		*slot = thread;
		thread->slot = slot;
	}
	thread->active = false;
}

void tasks_free(struct tasks *tasks)
{
	tdestroy(tasks->threads, free);
	tdestroy(tasks->processes, process_free);
}

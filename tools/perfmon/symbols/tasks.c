// SPDX-License-Identifier: GPL-2.0
/*
 * A thread's exit is recorded before it gives up its memory, so samples of a CPU
 * can follow that record, and no later one says that the thread is gone. Exited
 * threads therefore wait in a circular list, and make room for others only when
 * a whole turn of the list has passed without a record of theirs.
 */
#include <search.h>
#include <stdlib.h>

#include "numbered.h"
#include "tasks.h"
#include "util.h"

struct thread *tasks_find_thread(struct tasks *tasks, __u32 tid)
{
	if (!tasks->last_found || tasks->last_found->tid != tid)
		tasks->last_found = numbered_find(&tasks->threads, tid);
	return tasks->last_found;
}

struct process *tasks_find_process(struct tasks *tasks, __u32 pid)
{
	if (tasks->last_found && tasks->last_found->process->pid == pid)
		return tasks->last_found->process;
	return numbered_find(&tasks->processes, pid);
}

struct process *tasks_process(struct tasks *tasks, __u32 pid)
{
	return tasks_find_process(tasks, pid) ?:
	       numbered_get(&tasks->processes, pid, sizeof(struct process));
}

static void process_free(void *item)
{
	struct process *process = item;

	ranges_clear(&process->mappings);
	ranges_clear(&process->memory);
	free(process);
}

void tasks_revive(struct thread *thread)
{
	if (thread->slot)
		*thread->slot = NULL;
	thread->slot = NULL;
}

static void forget_thread(struct tasks *tasks, struct thread *thread)
{
	struct process *process = thread->process;

	tasks->last_found = NULL;
	tasks_revive(thread);
	numbered_remove(&tasks->threads, thread);
	free(thread);
	if (--process->nr_threads)
		return;
	numbered_remove(&tasks->processes, process);
	process_free(process);
}

struct thread *tasks_new_thread(struct tasks *tasks, __u32 pid, __u32 tid)
{
	struct thread *earlier = tasks_find_thread(tasks, tid), *thread;
	struct process *process = tasks_process(tasks, pid);

	/* Count the new thread first, or the process might be forgotten with the earlier one. */
	process->nr_threads++;
	if (earlier)
		forget_thread(tasks, earlier);
	thread = numbered_get(&tasks->threads, tid, sizeof(*thread));
	thread->process = process;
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
			forget_thread(tasks, *slot);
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

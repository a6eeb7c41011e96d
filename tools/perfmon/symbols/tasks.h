/* SPDX-License-Identifier: GPL-2.0 */
/* The threads and processes that are alive at the present point of a replay. */
#ifndef PFM_SYMBOLS_TASKS_H
#define PFM_SYMBOLS_TASKS_H

#include <stdbool.h>

#include "ranges.h"

/* So many threads are remembered after their exit. */
#define TASKS_EXITED_MAX	1024

/* A process and a thread are items of the trees of numbered.h, so each starts with its ID. */
struct process {
	__u32 pid;
	unsigned int nr_threads;
	/* Their owners are struct object. */
	struct ranges mappings;
	/* If the machine follows data: all mappings. Their owners are their names. */
	struct ranges memory;
	/* Its parent, the parent's parent and so on, or 0. */
	__u32 ancestors[8];
};

struct thread {
	__u32 tid;
	/* NULL until a record has named it. */
	const char *comm;
	struct process *process;
	/* After its exit: its place in the list of such threads, and whether it has run lately. */
	struct thread **slot;
	bool active;
};

/* All zeros is empty. */
struct tasks {
	void *threads;
	void *processes;
	struct thread *last_found;
	struct thread *exited[TASKS_EXITED_MAX];
	size_t next_slot;
};

/* These return NULL for one that is unknown. */
struct thread *tasks_find_thread(struct tasks *tasks, __u32 tid);
struct process *tasks_find_process(struct tasks *tasks, __u32 pid);
/* These add one that is unknown. A process lasts as long as any of its threads. */
struct thread *tasks_thread(struct tasks *tasks, __u32 pid, __u32 tid);
struct process *tasks_process(struct tasks *tasks, __u32 pid);
/* Adds a thread, in place of any earlier one with its number. */
struct thread *tasks_new_thread(struct tasks *tasks, __u32 pid, __u32 tid);
void tasks_exit(struct tasks *tasks, struct thread *thread);
/* Undoes an exit: a thread that execs takes the number of its process's first thread. */
void tasks_revive(struct thread *thread);
void tasks_free(struct tasks *tasks);

#endif /* PFM_SYMBOLS_TASKS_H */

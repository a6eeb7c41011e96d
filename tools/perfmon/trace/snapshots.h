/* SPDX-License-Identifier: GPL-2.0 */
/* What threads did last before a crash, or before a flight recorder was asked for its trace. */
#ifndef PFM_TRACE_SNAPSHOTS_H
#define PFM_TRACE_SNAPSHOTS_H

#include "replay.h"

/* So many calls and returns are kept of each thread, and so many branches. */
#define TAIL_LENGTH	20

struct tail_entry {
	const char *kind;
	/* For a call or a return: the function, and how many known callers it has. */
	const char *function;
	size_t depth;
	struct frame from;
	struct frame to;
};

struct tail {
	struct tail_entry entries[TAIL_LENGTH];
	/* How many there have been. The newest have replaced the oldest. */
	__u64 nr;
};

/* One thread, at one snapshot. */
struct thread_snapshot {
	/* Snapshots are numbered from 1. */
	unsigned int number;
	struct data_snapshot cause;
	__u32 pid;
	__u32 tid;
	const char *comm;
	/* The innermost first. It starts with the instruction of a crash. */
	struct frame *stack;
	size_t depth;
	struct tail calls;
	struct tail branches;
};

/* All zeros, but for the first two fields, to begin with. */
struct snapshots {
	struct trace_replay *replay;
	bool brief_names;
	struct thread_snapshot *threads;
	size_t nr_threads;

	/* The rest is private. */
	unsigned int nr;
	struct hash tails;
	__u64 branches;
};

static inline size_t tail_length(const struct tail *tail)
{
	return tail->nr < TAIL_LENGTH ? tail->nr : TAIL_LENGTH;
}

/* The oldest has the index 0. */
static inline const struct tail_entry *tail_entry(const struct tail *tail, size_t index)
{
	return &tail->entries[(tail->nr - tail_length(tail) + index) % TAIL_LENGTH];
}

/* If the recording has a snapshot, this makes the replay follow calls and find source lines. */
void snapshots_start(struct snapshots *snapshots);
void snapshots_add_branch(struct snapshots *snapshots, const struct record *origin,
			  const struct trace_branch *branch);
/* Takes every record, after the replay. */
void snapshots_update(struct snapshots *snapshots, const struct record *record);
void snapshots_free(struct snapshots *snapshots);

/* As in "SIGSEGV", or NULL. It lasts until the next call. */
const char *signal_name(__u32 signal);
/* Whether the snapshot's address is that of a fault. */
bool snapshot_has_address(const struct data_snapshot *snapshot);

#endif /* PFM_TRACE_SNAPSHOTS_H */

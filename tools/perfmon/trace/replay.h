/* SPDX-License-Identifier: GPL-2.0 */
/* Decodes a recording's hardware trace as it is replayed, and sums it up. */
#ifndef PFM_TRACE_REPLAY_H
#define PFM_TRACE_REPLAY_H

#include "capture.h"
#include "report/input.h"

enum trace_table {
	TRACE_INSTRUCTIONS,
	TRACE_DATA,
	TRACE_RANGES,
	TRACE_BRANCHES,
	NR_TRACE_TABLES,
};

struct trace_row {
	/* A data address has only its process, and @from.address. */
	__u32 pid;
	struct frame from;
	/* A branch's target, or the end of a range. */
	struct frame to;
	__u64 count;
	/* What rows are ranked by: a range's instructions, or else @count. */
	__u64 weight;
	__u64 latency;
};

struct trace_rows {
	void *tree;
	struct trace_row **rows;
	size_t nr;
	__u64 weight;
};

/* All zeros, but for @input, to begin with. */
struct trace_replay {
	struct input *input;
	/* The recording's trace event, or NULL if it has none. */
	const struct data_event *event;
	struct trace_rows tables[NR_TRACE_TABLES];

	/* The rest is private. */
	enum trace_kind kind;
	struct etm_cpu *cpus;
	size_t nr_cpus;
	const struct auxtrace **pieces;
	size_t nr_pieces;
	struct trace_totals totals;
	__u64 undecoded;
	__u64 unreadable;
};

/* Takes every record of a walk. */
void trace_replay_add(struct trace_replay *replay, const struct record *record);
/* Call it after the walk. It tells the input what the trace lacks. */
void trace_replay_end(struct trace_replay *replay);
void trace_replay_free(struct trace_replay *replay);

#endif /* PFM_TRACE_REPLAY_H */

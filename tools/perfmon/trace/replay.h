/* SPDX-License-Identifier: GPL-2.0 */
/* Decodes a recording's hardware trace as it is replayed. */
#ifndef PFM_TRACE_REPLAY_H
#define PFM_TRACE_REPLAY_H

#include "calls.h"
#include "capture.h"
#include "levels.h"
#include "pieces.h"
#include "report/input.h"
#include "times.h"

struct trace_sample {
	struct frame frame;
	struct access access;
};

/*
 * Each may be NULL, and gets what passes the filter. @origin has the thread, the CPU
 * and the time. Calls and returns go to the functions in the replay's @calls.
 */
struct trace_listener {
	void (*sample)(const struct record *origin, const struct trace_sample *sample, void *arg);
	/* So many bytes and instructions ran from @start on. */
	void (*range)(const struct record *origin, const struct frame *start, __u64 size,
		      unsigned int nr, void *arg);
	/* Unlike the others, it gets those of every function. */
	void (*branch)(const struct record *origin, const struct trace_branch *branch, void *arg);
	void *arg;
};

/* All zeros, but for the first four fields, to begin with. */
struct trace_replay {
	struct input *input;
	struct trace_listener listener;
	/* Calls are followed if it has a machine. */
	struct calls calls;
	/* With that, each branch gets a time of its own. It takes a second pass over its chunk. */
	bool timed;

	/* The recording's trace event, or NULL if it has none. */
	const struct data_event *event;
	enum trace_kind kind;

	/* The rest is private. */
	struct pieces pieces;
	struct trace_clock clock;
	bool neoverse;
	struct hash units;
	struct etm_unit *first_unit;
	struct trace_totals totals;
	__u64 undecoded;
	__u64 unreadable;
	__u64 untimed;
	__u64 damaged;
	__u64 dropped;
};

/* Takes every record of a walk. Returns true for the one that gives @event and @kind. */
bool trace_replay_add(struct trace_replay *replay, const struct record *record);
/* Call it after the walk. It closes all calls, and tells the input what the trace lacks. */
void trace_replay_end(struct trace_replay *replay);

#endif /* PFM_TRACE_REPLAY_H */

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Replays a recording while it is made, as a report would afterwards. The recorder
 * thus knows what each sample had mapped, and can unwind it and keep its files.
 */
#ifndef PFM_RECORD_LIVE_H
#define PFM_RECORD_LIVE_H

#include "data/tracing.h"
#include "generated.h"
#include "plan.h"
#include "symbols/machine.h"
#include "waits.h"

struct live {
	/* If set, it gets each sample in place of the file. */
	void (*show)(const struct record *sample, void *data);
	void *data;
	struct machine machine;
	/* The stacks that were unwound, by how they ended. */
	__u64 stacks[NR_STACK_ENDS];

	/* The rest is private. */
	const struct plan *plan;
	struct writer *writer;
	const struct windows *windows;
	/* The events as the rings have them. */
	struct data_events events;
	struct tracing tracing;
	struct generated generated;
	struct waits waits;
	struct queued *queue;
	size_t nr_queued;
	__u64 nr_added;
	struct writer_sample *unwound;
};

/* From here on, what @writer is given is replayed too. */
void live_open(struct live *live, const struct plan *plan, struct writer *writer,
	       const struct windows *windows, struct cursor tracing);
/* Takes a sample from a ring. It is written when it is replayed. */
void live_add_sample(struct live *live, const struct perf_event_header *sample, __u64 time);
/* Replays all that is older than @until, a time from before the rings were last drained. */
void live_replay(struct live *live, __u64 until);
/* Replays and writes all that is left. */
void live_finish(struct live *live);

#endif /* PFM_RECORD_LIVE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Puts hardware trace in a recording, as perf's own decoders expect it. */
#ifndef PFM_TRACE_CAPTURE_H
#define PFM_TRACE_CAPTURE_H

#include <perfmon/ring.h>

#include "data/writer.h"
#include "event.h"

/*
 * A PERF_RECORD_AUX as pfm has it. perf 6.1 matches one with a thread's stream
 * only if it names no CPU, so there the CPU moves to the trailer's reserved field.
 */
struct aux_record {
	struct perf_event_header header;
	__u64 offset;
	__u64 size;
	__u64 flags;
	struct writer_trailer trailer;
};

/* What a recording's trace amounts to. Starts zeroed. */
struct trace_totals {
	__u64 bytes;
	/* Chunks with each flag. */
	__u64 truncated;
	__u64 collided;
};

/* Makes @attr say what perf's own event for this trace would. */
void trace_describe(const struct trace_event *event, struct perf_event_attr *attr);
/* Adds the records that tell a decoder about the hardware. */
void trace_write_info(const struct trace_event *event, struct writer *writer);

/* Takes note of the size and flags of a PERF_RECORD_AUX. */
void trace_count(struct trace_totals *totals, __u64 size, __u64 flags);
/* Sentences on what the trace lacks, or NULL. Free them. */
char *trace_truncations(const struct trace_totals *totals);
char *trace_collisions(const struct trace_totals *totals, enum trace_kind kind);

#endif /* PFM_TRACE_CAPTURE_H */

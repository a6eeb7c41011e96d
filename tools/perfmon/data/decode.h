/* SPDX-License-Identifier: GPL-2.0 */
/* Decodes one record of a recording. */
#ifndef PFM_DATA_DECODE_H
#define PFM_DATA_DECODE_H

#include "cursor.h"
#include "format.h"

/* One of a recording's sampled events. */
struct data_event {
	struct perf_event_attr attr;
	/* From data_layout_of(). Only an event of a file that is being read has it. */
	struct perfmon_layout layout;
	const char *name;
	/* From tracing_read(), if the event is a tracepoint and has a format. */
	const struct tracepoint *tracepoint;
};

struct data_id {
	__u64 id;
	const struct data_event *event;
};

/* What it takes to know the layout of a record. The identifiers are sorted. */
struct data_events {
	struct data_event *events;
	size_t nr;
	struct data_id *ids;
	size_t nr_ids;
};

/*
 * Pointers lead into the file. An envelope has the type of what it carries. The
 * process and the thread are those that the record is about: for a fork, the child.
 */
struct record {
	/* The library's fields can be named directly, thanks to -fms-extensions. */
	union {
		struct perfmon_record decoded;
		struct perfmon_record;
	};
	const struct perf_event_header *raw;
	/* NULL unless the record came from a ring. */
	const struct data_event *event;
	union {
		/* The name of a counter or of a marker. */
		struct {
			__u64 id;
			const char *name;
			const char *format;
		} label;
		struct {
			struct data_generated code;
			const char *name;
		} generated;
		struct data_window window;
		struct data_snapshot snapshot;
		struct data_summary summary;
		struct data_shortfall shortfall;
		struct data_file_stamp stamp;
		struct build_id build_id;
	};
};

/* Names are known once a walk has come to the first sample. */
static inline bool data_is_wait(const struct data_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config == PERF_COUNT_SW_BPF_OUTPUT &&
	       !strcmp(event->name, DATA_WAIT_EVENT);
}

/* perf's files and pfm's earliest do not give the limit, so Linux's default stands in. */
static inline __u64 data_stack_limit(const struct data_event *event)
{
	return event->attr.sample_max_stack ?: PERF_MAX_STACK_DEPTH;
}

/* What that limit applies to. It spares the words that part the kernel's frames from the rest. */
static inline __u64 data_chain_frames(const struct record *sample)
{
	__u64 frames = 0;

	for (size_t i = 0; i < sample->sample.nr_chain; i++)
		frames += sample->sample.chain[i] < (__u64)PERF_CONTEXT_MAX;
	return frames;
}

static inline enum stack_end data_marked_end(const struct record *sample)
{
	return (sample->misc & DATA_MISC_STACK_MASK) >> DATA_MISC_STACK_SHIFT;
}

/* Whether an event's periods are ns on a CPU. */
static inline bool data_is_clock(const struct data_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config <= PERF_COUNT_SW_TASK_CLOCK;
}

static inline bool data_is_tracepoint(const struct data_event *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT;
}

static inline bool data_is_fault(const struct data_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       (event->attr.config == PERF_COUNT_SW_PAGE_FAULTS ||
		(event->attr.config >= PERF_COUNT_SW_PAGE_FAULTS_MIN &&
		 event->attr.config <= PERF_COUNT_SW_EMULATION_FAULTS));
}

/* Whether an event's branch records are the calls that have not yet returned. */
static inline bool data_has_lbr_stacks(const struct data_event *event)
{
	return event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK &&
	       event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

/* Whether they are the last that were taken. */
static inline bool data_has_branches(const struct data_event *event)
{
	return event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK && !data_has_lbr_stacks(event);
}

/* The PERF_SAMPLE_* bits that any of the events has. */
__u64 data_sample_fields(const struct data_events *events);
struct perfmon_layout data_layout_of(const struct perf_event_attr *attr);
int data_id_compare(const void *a, const void *b);
const struct data_event *data_event_of(const struct data_events *events, __u64 id);
size_t record_span(const void *bytes, size_t size);
bool record_decode(const struct data_events *events, const void *bytes, struct record *record);

#endif /* PFM_DATA_DECODE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes a recording. After every flush the file is complete as far as it
 * goes, so it stays readable whatever then happens to the recorder or the disk.
 */
#ifndef PFM_DATA_WRITER_H
#define PFM_DATA_WRITER_H

#include "decode.h"

struct buffer {
	char *bytes;
	size_t size;
	size_t room;
};

struct writer {
	int fd;
	const struct data_event *events;
	size_t nr_events;
	struct data_header header;
	/* The caller keeps the totals current. After a failed write, records are dropped. */
	struct data_summary summary;
	/* Samples that have reached the file. */
	__u64 samples;
	/* Another program has truncated the file or added to it. */
	bool disturbed;
	/* Records may be of any age, so the file promises no rounds. */
	bool unordered;
	/* If set, it is shown each record other than a sample as that is added. */
	void (*tap)(const struct perf_event_header *record, void *data);
	void *tap_data;
	/* Where the formats of tracepoints are, if there are any. */
	struct data_section tracing;
	struct buffer pending;
	/* A struct data_section for each AUXTRACE record in the file. */
	struct buffer trace_index;
};

/* The sample_type of every event has these, so other records end with them. */
#define WRITER_FIELDS	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | \
			 PERF_SAMPLE_IDENTIFIER)

struct writer_trailer {
	__u32 pid;
	__u32 tid;
	__u64 time;
	__u32 cpu;
	__u32 reserved;
	__u64 id;
};

/*
 * Starts an empty file. Each event's identifier is its position, from 1. With -1 for
 * @fd nothing is written, and only the tap sees the records. @tracing is the tracing
 * data, which is empty unless there are tracepoints.
 */
void writer_open(struct writer *writer, int fd, const struct data_event *events, size_t nr,
		 struct cursor tracing);
/* Adds a record from a ring. An AUXTRACE record is followed by its trace in memory. */
void writer_add(struct writer *writer, const struct perf_event_header *record);
/* The start of every sample that pfm records. */
struct writer_sample {
	struct perf_event_header header;
	__u64 id;
	__u64 ip;
	__u32 pid;
	__u32 tid;
	__u64 time;
	/* The data address if there is one, the CPU, the period, and then all other fields. */
	__u64 rest[];
};

static inline __u64 *writer_sample_period(struct writer_sample *sample, __u64 sample_type)
{
	return &sample->rest[sample_type & PERF_SAMPLE_ADDR ? 2 : 1];
}

/* Adds a DATA_RECORD_GENERATED. */
void writer_generated(struct writer *writer, const struct data_generated *code, const char *name);
/* Makes up a record of the kernel's from its fixed fields and an optional string. */
void writer_synthesize(struct writer *writer, __u32 type, __u16 misc, const void *fields,
		       size_t size, const char *string, const struct writer_trailer *trailer);
/* Adds one of pfm's own records that is a plain structure. */
void writer_envelope(struct writer *writer, __u32 type, const void *content, size_t size);
/* Adds a DATA_RECORD_COUNTER_NAME, or with a @format a DATA_RECORD_MARKER_FORMAT. */
void writer_label(struct writer *writer, __u64 id, const char *name, const char *format);
/* Call it each time that all the rings have been drained. It flushes. */
void writer_end_round(struct writer *writer);
/* Describes the machine and the command line, and closes the file. */
void writer_close(struct writer *writer, char *const *argv);

static inline bool writer_failed(const struct writer *writer)
{
	return writer->summary.state == DATA_STATE_WRITE_FAILED;
}

#endif /* PFM_DATA_WRITER_H */

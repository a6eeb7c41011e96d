/* SPDX-License-Identifier: GPL-2.0 */
/* Decodes one record of a recording. */
#ifndef PFM_DATA_DECODE_H
#define PFM_DATA_DECODE_H

#include "cursor.h"
#include "format.h"

#define RECORD_NO_CPU	((__u32)-1)

/* One of a recording's sampled events. */
struct data_event {
	struct perf_event_attr attr;
	const char *name;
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

struct record_count {
	__u64 value;
	__u64 id;
};

struct record_counts {
	__u64 nr;
	__u64 time_enabled;
	__u64 time_running;
	const struct record_count *values;
};

/* Pointers lead into the file. An envelope has the type of what it carries. */
struct record {
	const struct perf_event_header *raw;
	const struct data_event *event;
	__u32 type;
	__u16 misc;
	__u32 pid;
	__u32 tid;
	__u32 cpu;
	__u64 time;
	struct record_counts counts;
	union {
		struct {
			__u64 ip;
			__u64 period;
			__u64 nr_chain;
			const __u64 *chain;
		} sample;
		struct {
			__u64 start;
			__u64 size;
			__u64 offset;
			const __u8 *build_id;
			__u8 build_id_size;
			/* NULL if the record has a build ID, or is too old to have either. */
			const struct data_inode *inode;
			const char *path;
		} mmap;
		struct {
			__u32 pid;
			__u32 tid;
		} parent;
		/* A user event, a marker, or AUX trace. */
		struct {
			__u32 type;
			struct cursor bytes;
		} payload;
		/* The name of a counter or of a marker. */
		struct {
			__u64 id;
			const char *name;
			const char *format;
		} label;
		struct data_summary summary;
		struct data_shortfall shortfall;
		struct data_file_stamp stamp;
		struct build_id build_id;
		const char *comm;
		__u64 lost;
	};
};

int data_id_compare(const void *a, const void *b);
const struct data_event *data_event_of(const struct data_events *events, __u64 id);
size_t record_span(const void *bytes, size_t size);
bool record_decode(const struct data_events *events, const void *bytes, struct record *record);

#endif /* PFM_DATA_DECODE_H */

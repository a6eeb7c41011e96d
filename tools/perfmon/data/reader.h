/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads a recording from memory. It prints nothing, never exits and has no
 * global state, so a fuzzer can call it.
 */
#ifndef PFM_DATA_READER_H
#define PFM_DATA_READER_H

#include "tracing.h"

/* As uname() gave them. Each is empty if the file does not have it. */
struct data_machine {
	const char *hostname;
	const char *release;
	const char *arch;
};

struct reader {
	const char *bytes;
	size_t size;
	/* The caller may set this if @bytes map a file. A walk then keeps few of them in memory. */
	bool mapped;
	struct data_section data;
	struct data_events events;
	/* Why reader_open() refused the file. */
	const char *refusal;
	/* The command line that made the recording, as counted strings. */
	struct cursor command;
	struct data_machine machine;
	/* As cpu_model() gave it, or empty. */
	const char *cpu_model;
	/* The list in which perf record keeps build IDs, for take_build_id(). */
	struct cursor build_ids;
	struct tracing tracing;

	/* The rest is complete once reader_walk() has returned. */
	void *labels;
	/* For a file of perf's, version is 0 and the totals come from its records. */
	struct data_summary summary;
	bool truncated;
	/* The sections after the records, with perf's names of events, are unusable. */
	bool bad_features;
	size_t damaged_bytes;
	size_t first_damage;
};

/* The name of a counter, or the name and format of a marker. */
struct data_label {
	__u32 type;
	__u64 id;
	const char *name;
	const char *format;
};

struct listed_build_id {
	/* PERF_RECORD_MISC_KERNEL, PERF_RECORD_MISC_USER or one of a guest's modes. */
	__u16 mode;
	struct build_id id;
	const char *path;
};

typedef int (*record_handler)(const struct record *record, void *arg);

/**
 * reader_open() - check a recording's header and read its list of events
 * @reader: filled in; give it to reader_close() whatever the result
 * @bytes: the file, aligned to 8 bytes; it must outlive @reader
 * @size: its length
 *
 * Return: 0, -ENOMEM, or -EINVAL with the cause in @reader->refusal.
 */
int reader_open(struct reader *reader, const void *bytes, size_t size);

/**
 * reader_walk() - hand over every whole record, in time order
 * @reader: an open reader
 * @handle: takes each record; any result but 0 ends the walk
 * @arg: passed to @handle
 *
 * Damage is skipped, and noted in @reader. Records with equal times keep their
 * order, and those without a time are handed over as they are met.
 *
 * Return: 0, -ENOMEM, or what @handle returned.
 */
int reader_walk(struct reader *reader, record_handler handle, void *arg);

/* Hands over only pfm's own records of one type, as they lie in the file. That is much quicker. */
int reader_scan(struct reader *reader, __u32 type, record_handler handle, void *arg);
/* Whether the file has one of pfm's own records of this type. */
bool reader_has(struct reader *reader, __u32 type);

const struct data_label *reader_label(const struct reader *reader, __u32 type, __u64 id);
int reader_add_label(struct reader *reader, const struct record *record);
const char *take_counted_string(struct cursor *cursor);
/* Returns false at the end of the list, or where it is damaged. */
bool take_build_id(struct cursor *list, struct listed_build_id *listed);
void reader_close(struct reader *reader);

#endif /* PFM_DATA_READER_H */

// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/*
 * The decoder of ring records. It uses no other file of the library, so that the
 * selftests can compile it without libpfm4.
 */
#include <errno.h>
#include <perfmon/record.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "sized.h"

#define BUILD_ID_MAX	20
/* PERF_SAMPLE_BRANCH_COUNTERS, which headers from before Linux 6.8 lack. */
#define BRANCH_COUNTERS	0x80000

/* The fields of a sample_id, which ends every record other than a sample. */
#define SAMPLE_ID_FIELDS	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | \
				 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
/* The fields of a sample up to its call chain. All others follow that. */
#define LEADING_FIELDS		(SAMPLE_ID_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | \
				 PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN)
#define USER_STATE_FIELDS	(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)
/* Those that follow the call chain and are known here. All others follow these. */
#define TRAILING_FIELDS		(PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK | USER_STATE_FIELDS | \
				 PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_DATA_SRC)
/* What precedes PERF_SAMPLE_ID in a sample, and what it begins in a sample_id. */
#define FIELDS_BEFORE_ID	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
				 PERF_SAMPLE_ADDR)
#define FIELDS_FROM_ID		(PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)

/*
 * The part of a record that has yet to be decoded. Past its end every word reads
 * as zero and @malformed is set, so one check after the last field is enough.
 */
struct words {
	const __u64 *next;
	size_t left;
	bool malformed;
};

/* The fields of a PERF_RECORD_MMAP2 that a PERF_RECORD_MMAP lacks. */
struct mmap2_file {
	union {
		struct perfmon_record_inode inode;
		struct {
			__u8 build_id_size;
			__u8 reserved[3];
			__u8 build_id[BUILD_ID_MAX];
		};
	};
	__u32 prot;
	__u32 flags;
};

static size_t words_for_bytes(__u64 size)
{
	return (size + sizeof(__u64) - 1) / sizeof(__u64);
}

/* Each of these fields is one word. */
static size_t words_for_fields(__u64 fields)
{
	return __builtin_popcountll(fields);
}

/* Steps over @nr items of @item_words each. Returns the first, or NULL if they do not fit. */
static const void *take_items(struct words *words, __u64 nr, size_t item_words)
{
	const __u64 *first = words->next;
	size_t total;

	if (__builtin_mul_overflow(nr, item_words, &total) || total > words->left) {
		words->malformed = true;
		return NULL;
	}
	words->next += total;
	words->left -= total;
	return first;
}

static __u64 take_word(struct words *words)
{
	if (!words->left) {
		words->malformed = true;
		return 0;
	}
	words->left--;
	return *words->next++;
}

static void take_halves(struct words *words, __u32 *first, __u32 *second)
{
	__u64 word = take_word(words);
	__u32 halves[2];

	memcpy(halves, &word, sizeof(halves));
	*first = halves[0];
	*second = halves[1];
}

/* A string is followed by its NUL, and by zeros up to the next word. */
static const char *take_string(struct words *words)
{
	size_t length = strnlen((const char *)words->next, words->left * sizeof(__u64));

	return take_items(words, words_for_bytes(length + 1), 1);
}

/* Counts in perf's other formats are stepped over. */
static inline void take_counts(struct words *words, __u64 format,
			       struct perfmon_record_counts *counts)
{
	__u64 nr = format & PERF_FORMAT_GROUP ? take_word(words) : 1;

	if (format == PERFMON_RING_READ_FORMAT) {
		counts->nr = nr;
		counts->time_enabled = take_word(words);
		counts->time_running = take_word(words);
		counts->values = take_items(words, nr, words_for_bytes(sizeof(*counts->values)));
		return;
	}
	take_items(words, words_for_fields(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
						     PERF_FORMAT_TOTAL_TIME_RUNNING)), 1);
	take_items(words, nr, 1 + words_for_fields(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST)));
}

/*
 * Takes the fields that a sample and a sample_id have in the same order. A call
 * would force @words out of registers, and make decoding a sample a fifth dearer.
 */
static __always_inline void take_origin(struct words *words, __u64 fields,
					struct perfmon_record *record)
{
	__u32 reserved;

	if (fields & PERF_SAMPLE_TID)
		take_halves(words, &record->pid, &record->tid);
	if (fields & PERF_SAMPLE_TIME)
		record->time = take_word(words);
	if (fields & PERF_SAMPLE_ADDR)
		record->sample.addr = take_word(words);
	/* PERF_SAMPLE_IDENTIFIER repeats this field, and counts if a layout has both. */
	if (fields & PERF_SAMPLE_ID && !(fields & PERF_SAMPLE_IDENTIFIER))
		record->id = take_word(words);
	else if (fields & PERF_SAMPLE_ID)
		take_word(words);
	if (fields & PERF_SAMPLE_STREAM_ID)
		take_word(words);
	if (fields & PERF_SAMPLE_CPU)
		take_halves(words, &record->cpu, &reserved);
	record->subject_pid = record->pid;
	record->subject_tid = record->tid;
}

/* The data starts in the word that has its size. */
static void take_raw(struct words *words, struct perfmon_record_sample *sample)
{
	__u32 size, first;

	sample->raw = (const char *)words->next + sizeof(size);
	take_halves(words, &size, &first);
	take_items(words, words_for_bytes((__u64)size + sizeof(size)) - 1, 1);
	sample->raw_size = size;
}

static void take_branches(struct words *words, __u64 filter, struct perfmon_record_sample *sample)
{
	sample->nr_branches = take_word(words);
	if (filter & PERF_SAMPLE_BRANCH_HW_INDEX)
		take_word(words);
	sample->branches = take_items(words, sample->nr_branches,
				      words_for_bytes(sizeof(*sample->branches)));
	if (filter & BRANCH_COUNTERS)
		take_items(words, sample->nr_branches, 1);
}

static void take_user_state(struct words *words, const struct perfmon_layout *layout,
			    struct perfmon_record_sample *sample)
{
	__u64 type = layout->sample_type, size;

	if (type & PERF_SAMPLE_REGS_USER)
		sample->regs_abi = take_word(words);
	if (sample->regs_abi)
		sample->regs = take_items(words, words_for_fields(layout->user_regs), 1);
	size = type & PERF_SAMPLE_STACK_USER ? take_word(words) : 0;
	if (size) {
		sample->stack = take_items(words, size / sizeof(__u64), 1);
		sample->stack_size = take_word(words);
		words->malformed |= size % sizeof(__u64) || sample->stack_size > size;
	}
}

/* Returns the fields that it has decoded. It stops at one whose length the layout lacks. */
static __u64 take_trailing(struct words *words, const struct perfmon_layout *layout,
			   struct perfmon_record_sample *sample)
{
	__u64 type = layout->sample_type;

	if (type & PERF_SAMPLE_RAW)
		take_raw(words, sample);
	if (type & PERF_SAMPLE_BRANCH_STACK && !layout->branches)
		return type & PERF_SAMPLE_RAW;
	if (type & PERF_SAMPLE_BRANCH_STACK)
		take_branches(words, layout->branches, sample);
	if (type & PERF_SAMPLE_REGS_USER && !layout->user_regs)
		return type & (PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK);
	take_user_state(words, layout, sample);
	if (type & PERF_SAMPLE_WEIGHT_TYPE)
		sample->weight = take_word(words);
	/* The upper half then has two other latencies. */
	if (type & PERF_SAMPLE_WEIGHT_STRUCT)
		sample->weight = (__u32)sample->weight;
	if (type & PERF_SAMPLE_DATA_SRC)
		sample->data_source = take_word(words);
	return type & TRAILING_FIELDS;
}

static bool decode_sample(struct words body, const struct perfmon_layout *layout,
			  struct perfmon_record *record)
{
	struct perfmon_record_sample *sample = &record->sample;
	__u64 fields = layout->sample_type & LEADING_FIELDS;

	if (fields & PERF_SAMPLE_IDENTIFIER)
		record->id = take_word(&body);
	if (fields & PERF_SAMPLE_IP)
		sample->ip = take_word(&body);
	take_origin(&body, fields, record);
	if (fields & PERF_SAMPLE_PERIOD)
		sample->period = take_word(&body);
	if (fields & PERF_SAMPLE_READ)
		take_counts(&body, layout->read_format, &record->counts);
	if (fields & PERF_SAMPLE_CALLCHAIN) {
		sample->nr_chain = take_word(&body);
		sample->chain = take_items(&body, sample->nr_chain, 1);
	}
	if (layout->sample_type & TRAILING_FIELDS)
		fields |= take_trailing(&body, layout, sample);
	sample->fields = fields;

	/* Words to spare mean that the size is wrong, and has swallowed the next records. */
	return !body.malformed && (!body.left || fields != layout->sample_type);
}

static __u64 sample_id_fields(const struct perfmon_layout *layout)
{
	if (layout->flags & PERFMON_LAYOUT_NO_SAMPLE_ID)
		return 0;
	return layout->sample_type & SAMPLE_ID_FIELDS;
}

/* Decodes the sample_id at the end of @body, and shortens @body by it. */
static void cut_sample_id(struct words *body, __u64 fields, struct perfmon_record *record)
{
	struct words sample_id = { .left = words_for_fields(fields) };

	if (sample_id.left > body->left) {
		body->malformed = true;
		return;
	}
	body->left -= sample_id.left;
	sample_id.next = body->next + body->left;
	take_origin(&sample_id, fields, record);
	if (fields & PERF_SAMPLE_IDENTIFIER)
		record->id = take_word(&sample_id);
	record->body_size = body->left * sizeof(__u64);
}

static void decode_mmap(struct words *body, struct perfmon_record *record)
{
	struct perfmon_record_mmap *mmap = &record->mmap;
	const struct mmap2_file *file = NULL;

	take_halves(body, &record->subject_pid, &record->subject_tid);
	mmap->start = take_word(body);
	mmap->size = take_word(body);
	mmap->offset = take_word(body);
	if (record->type == PERF_RECORD_MMAP2)
		file = take_items(body, 1, words_for_bytes(sizeof(*file)));
	mmap->path = take_string(body);
	if (!file)
		return;

	mmap->prot = file->prot;
	mmap->flags = file->flags;
	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		mmap->build_id = file->build_id;
		mmap->build_id_size = file->build_id_size;
		body->malformed |= file->build_id_size > BUILD_ID_MAX;
	} else {
		mmap->inode = &file->inode;
	}
}

static void decode_payload(struct words *body, struct perfmon_record *record)
{
	struct perfmon_record_payload *payload = &record->payload;

	take_halves(body, &payload->type, &payload->size);
	payload->bytes = take_items(body, words_for_bytes(payload->size), 1);
	if (record->type == PFM_RECORD_USER_EVENT && record->misc & PFM_RECORD_MISC_COUNTS)
		take_counts(body, PERFMON_RING_READ_FORMAT, &record->counts);
}

static bool decode_non_sample(struct words body, const struct perfmon_layout *layout,
			      struct perfmon_record *record)
{
	cut_sample_id(&body, sample_id_fields(layout), record);
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		decode_mmap(&body, record);
		break;
	case PERF_RECORD_COMM:
		take_halves(&body, &record->subject_pid, &record->subject_tid);
		record->comm = take_string(&body);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		take_halves(&body, &record->subject_pid, &record->task.parent_pid);
		take_halves(&body, &record->subject_tid, &record->task.parent_tid);
		record->task.time = take_word(&body);
		break;
	case PERF_RECORD_READ:
		take_halves(&body, &record->subject_pid, &record->subject_tid);
		take_counts(&body, layout->read_format, &record->counts);
		break;
	case PERF_RECORD_LOST:
		record->lost.id = take_word(&body);
		record->lost.count = take_word(&body);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		record->lost.count = take_word(&body);
		break;
	case PERF_RECORD_AUX:
		record->aux.offset = take_word(&body);
		record->aux.size = take_word(&body);
		record->aux.flags = take_word(&body);
		break;
	case PERF_RECORD_AUX_OUTPUT_HW_ID:
		record->hw_id = take_word(&body);
		break;
	case PFM_RECORD_MARKER:
	case PFM_RECORD_USER_EVENT:
		decode_payload(&body, record);
		break;
	}
	return !body.malformed;
}

/* Checks what all calls are given. A layout of another size is replaced by @copy. */
static inline int check_input(const struct perfmon_layout **layout, struct perfmon_layout *copy,
			      const void *body, size_t size)
{
	if ((*layout)->sz != sizeof(*copy)) {
		if ((*layout)->sz < sizeof(copy->sz))
			return -EINVAL;
		if (sized_copy_in(copy, sizeof(*copy), *layout, (*layout)->sz))
			return -E2BIG;
		*layout = copy;
	}
	if ((*layout)->flags & ~(__u64)PERFMON_LAYOUT_NO_SAMPLE_ID)
		return -E2BIG;
	if ((uintptr_t)body % alignof(__u64))
		return -EINVAL;
	return size % sizeof(__u64) ? -EBADMSG : 0;
}

int perfmon_record_decode_body(const struct perfmon_layout *layout, __u32 type, __u16 misc,
			       const void *body, size_t size, struct perfmon_record *record)
{
	/* Copying this is quicker than the string instruction that memset() becomes on x86. */
	static const struct perfmon_record blank = { .cpu = PERFMON_NO_CPU };
	const struct words words = { .next = body, .left = size / sizeof(__u64) };
	struct perfmon_record whole, *result = record;
	struct perfmon_layout layout_copy;
	size_t sz = record->sz;
	int ret = check_input(&layout, &layout_copy, body, size);

	if (ret)
		return ret;
	if (sz < sizeof(record->sz))
		return -EINVAL;
	if (sz != sizeof(whole))
		result = &whole;

	*result = blank;
	result->sz = sz;
	result->type = type;
	result->misc = misc;
	result->body = body;
	result->body_size = size;
	if (!(type == PERF_RECORD_SAMPLE ? decode_sample(words, layout, result) :
					   decode_non_sample(words, layout, result)))
		return -EBADMSG;

	if (result != record)
		sized_copy_out(record, sz, result, sizeof(*result));
	return 0;
}

int perfmon_record_decode(const struct perfmon_layout *layout, const void *bytes, size_t size,
			  struct perfmon_record *record)
{
	struct perf_event_header header;

	if (size < sizeof(header))
		return -EBADMSG;
	memcpy(&header, bytes, sizeof(header));
	if (header.size < sizeof(header) || header.size > size)
		return -EBADMSG;
	return perfmon_record_decode_body(layout, header.type, header.misc, bytes + sizeof(header),
					  header.size - sizeof(header), record) ?: header.size;
}

int perfmon_record_peek_id(const struct perfmon_layout *layout, __u32 type, const void *body,
			   size_t size, __u64 *id)
{
	size_t nr_words = size / sizeof(__u64), at;
	bool sample = type == PERF_RECORD_SAMPLE;
	struct perfmon_layout layout_copy;
	int ret = check_input(&layout, &layout_copy, body, size);
	__u64 fields;

	*id = 0;
	if (ret)
		return ret;
	fields = sample ? layout->sample_type : sample_id_fields(layout);
	if (fields & PERF_SAMPLE_IDENTIFIER)
		at = sample ? 0 : nr_words - 1;
	else if (fields & PERF_SAMPLE_ID)
		at = sample ? words_for_fields(fields & FIELDS_BEFORE_ID) :
			      nr_words - words_for_fields(fields & FIELDS_FROM_ID);
	else
		return 0;

	/* In a record that is too short, a position counted from the end has wrapped. */
	if (at >= nr_words)
		return -EBADMSG;
	*id = ((const __u64 *)body)[at];
	return 0;
}

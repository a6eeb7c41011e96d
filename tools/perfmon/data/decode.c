// SPDX-License-Identifier: GPL-2.0
/* Decodes one record of a recording, trusting nothing in it. */
#include <stdlib.h>

#include "decode.h"

/* The fields that end every other record of the kernel's, as they start a sample. */
#define TRAILER_FIELDS	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | \
			 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
/* The fields of a sample up to its call chain. Any others follow that. */
#define DECODED_FIELDS	(TRAILER_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | \
			 PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN)
#define BEFORE_ID	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define AFTER_TIME	(PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)
#define FROM_ID		(PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)

int data_id_compare(const void *a, const void *b)
{
	const struct data_id *x = a, *y = b;

	return (x->id > y->id) - (x->id < y->id);
}

/* Records that a tool made up have the identifier 0, and the first event's layout. */
const struct data_event *data_event_of(const struct data_events *events, __u64 id)
{
	const struct data_id key = { .id = id }, *found;

	if (!id || !events->nr_ids)
		return events->events;
	found = bsearch(&key, events->ids, events->nr_ids, sizeof(key), data_id_compare);
	return found ? found->event : NULL;
}

static size_t words(__u64 fields)
{
	return __builtin_popcountll(fields);
}

/* All events keep the identifier in the same place, so the first one tells where. */
static const struct data_event *find_event(const struct data_events *events, struct cursor body,
					   bool sample)
{
	const struct perf_event_attr *attr = &events->events[0].attr;
	bool outermost = attr->sample_type & PERF_SAMPLE_IDENTIFIER;
	size_t skip;
	__u64 id;

	if (!(outermost || attr->sample_type & PERF_SAMPLE_ID) || !(sample || attr->sample_id_all))
		return events->events;
	if (sample)
		skip = outermost ? 0 : words(attr->sample_type & BEFORE_ID);
	else
		skip = body.left / sizeof(id) -
		       (outermost ? 1 : words(attr->sample_type & FROM_ID));
	take_array(&body, skip, sizeof(id));
	id = take_u64(&body);
	return body.overrun ? NULL : data_event_of(events, id);
}

static void take_thread(struct cursor *body, struct record *record)
{
	record->pid = take_u32(body);
	record->tid = take_u32(body);
}

static void take_origin(struct cursor *body, __u64 fields, struct record *record)
{
	if (fields & PERF_SAMPLE_TID)
		take_thread(body, record);
	if (fields & PERF_SAMPLE_TIME)
		record->time = take_u64(body);
	take_array(body, words(fields & AFTER_TIME), sizeof(__u64));
	if (fields & PERF_SAMPLE_CPU) {
		record->cpu = take_u32(body);
		take_u32(body);
	}
}

/* Keeps counts in the rings' format, and skips those in perf's other formats. */
static void take_counts(struct cursor *body, __u64 format, struct record_counts *counts)
{
	size_t value_words = 1 + words(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
	__u64 nr = format & PERF_FORMAT_GROUP ? take_u64(body) : 1;

	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		counts->time_enabled = take_u64(body);
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		counts->time_running = take_u64(body);
	counts->values = take_array(body, nr, value_words * sizeof(__u64));
	counts->nr = format == DATA_READ_FORMAT ? nr : 0;
}

static bool decode_sample(struct cursor *body, struct record *record)
{
	const struct perf_event_attr *attr = &record->event->attr;
	__u64 fields = attr->sample_type;

	if (fields & PERF_SAMPLE_IDENTIFIER)
		take_u64(body);
	if (fields & PERF_SAMPLE_IP)
		record->sample.ip = take_u64(body);
	take_origin(body, fields, record);
	record->sample.period = fields & PERF_SAMPLE_PERIOD ? take_u64(body) : attr->sample_period;
	if (fields & PERF_SAMPLE_READ)
		take_counts(body, attr->read_format, &record->counts);
	if (fields & PERF_SAMPLE_CALLCHAIN) {
		record->sample.nr_chain = take_u64(body);
		record->sample.chain = take_array(body, record->sample.nr_chain, sizeof(__u64));
	}
	/* Bytes to spare mean a wrong size, which would swallow the next records. */
	return !body->overrun && (!body->left || fields & ~DECODED_FIELDS);
}

/* Reads the fields at the end of a record, and takes them off @body. */
static void take_trailer(struct cursor *body, struct record *record)
{
	const struct perf_event_attr *attr = &record->event->attr;
	__u64 fields = attr->sample_id_all ? attr->sample_type & TRAILER_FIELDS : 0;
	struct cursor trailer = *body;

	*body = take_cursor(&trailer, trailer.left - words(fields) * sizeof(__u64));
	take_origin(&trailer, fields, record);
}

static void decode_mmap(struct cursor *body, struct record *record)
{
	struct {
		__u8 build_id_size;
		__u8 reserved[3];
		__u8 build_id[DATA_BUILD_ID_MAX];
		__u32 prot;
		__u32 flags;
	} const *file = NULL;

	take_thread(body, record);
	record->mmap.start = take_u64(body);
	record->mmap.size = take_u64(body);
	record->mmap.offset = take_u64(body);
	if (record->type == PERF_RECORD_MMAP2)
		file = take_array(body, 1, sizeof(*file));
	if (file && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		record->mmap.build_id = file->build_id;
		record->mmap.build_id_size = file->build_id_size;
		body->overrun |= file->build_id_size > DATA_BUILD_ID_MAX;
	} else {
		record->mmap.inode = (const void *)file;
	}
	record->mmap.path = take_string(body);
}

static void decode_task(struct cursor *body, struct record *record)
{
	record->pid = take_u32(body);
	record->parent.pid = take_u32(body);
	record->tid = take_u32(body);
	record->parent.tid = take_u32(body);
}

static void decode_payload(struct cursor *body, struct record *record)
{
	__u32 size;

	record->payload.type = take_u32(body);
	size = take_u32(body);
	record->payload.bytes = take_cursor(body, size);
	take_array(body, DATA_ALIGN(size) - size, 1);
	if (record->type == PFM_RECORD_USER_EVENT && record->misc & PFM_RECORD_MISC_COUNTS)
		take_counts(body, DATA_READ_FORMAT, &record->counts);
}

static bool decode_kernel(const struct data_events *events, struct cursor *body,
			  struct record *record)
{
	record->event = find_event(events, *body, record->type == PERF_RECORD_SAMPLE);
	if (!record->event)
		return false;
	if (record->type == PERF_RECORD_SAMPLE)
		return decode_sample(body, record);

	take_trailer(body, record);
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		decode_mmap(body, record);
		break;
	case PERF_RECORD_COMM:
		take_thread(body, record);
		record->comm = take_string(body);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		decode_task(body, record);
		break;
	case PERF_RECORD_READ:
		take_thread(body, record);
		take_counts(body, record->event->attr.read_format, &record->counts);
		break;
	case PERF_RECORD_LOST:
		take_u64(body);
		record->lost = take_u64(body);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		record->lost = take_u64(body);
		break;
	case PFM_RECORD_MARKER:
	case PFM_RECORD_USER_EVENT:
		decode_payload(body, record);
		break;
	}
	return !body->overrun;
}

/* An envelope that is not ours, or is from a later release, stays closed. */
static bool decode_envelope(const struct data_events *events, struct cursor *body,
			    struct record *record)
{
	__u32 magic = take_u32(body), type = take_u32(body);

	if (magic != DATA_ENVELOPE_MAGIC)
		return true;
	switch (type) {
	case PFM_RECORD_MARKER:
	case PFM_RECORD_USER_EVENT:
		record->type = type;
		return decode_kernel(events, body, record);
	case DATA_RECORD_SUMMARY:
		take_into(body, &record->summary, sizeof(record->summary));
		break;
	case DATA_RECORD_SHORTFALL:
		take_into(body, &record->shortfall, sizeof(record->shortfall));
		break;
	case DATA_RECORD_FILE_STAMP:
		take_into(body, &record->stamp, sizeof(record->stamp));
		/* With its mapping's time, it is sorted along with that. */
		record->time = record->stamp.time;
		break;
	case DATA_RECORD_KERNEL_BUILD_ID:
		take_into(body, &record->build_id, sizeof(record->build_id));
		body->overrun |= record->build_id.size > DATA_BUILD_ID_MAX;
		break;
	case DATA_RECORD_COUNTER_NAME:
	case DATA_RECORD_MARKER_FORMAT:
		record->label.id = take_u64(body);
		record->label.name = take_string(body);
		record->label.format = type == DATA_RECORD_MARKER_FORMAT ? take_string(body) : "";
		break;
	default:
		return true;
	}
	record->type = type;
	return !body->overrun;
}

/*
 * The bytes from this record to the next: 0 if this is no record's header, and
 * more than @size if the record is cut short.
 */
size_t record_span(const void *bytes, size_t size)
{
	struct cursor cursor = { .at = bytes, .left = size };
	struct perf_event_header header;
	__u64 trace;

	take_into(&cursor, &header, sizeof(header));
	if (cursor.overrun)
		return sizeof(header);
	if (!header.type || header.type >= DATA_RECORD_LIMIT || header.size % sizeof(__u64))
		return 0;
	if (header.type == DATA_RECORD_ROUND && header.size != sizeof(header))
		return 0;
	if (header.type != DATA_RECORD_AUXTRACE)
		return header.size;
	trace = take_u64(&cursor);
	if (header.size < sizeof(header) + sizeof(trace) || trace % sizeof(__u64))
		return 0;
	return header.size + (trace > size ? size : trace);
}

/* @bytes is aligned, and record_span() has found a whole record there. */
bool record_decode(const struct data_events *events, const void *bytes, struct record *record)
{
	const struct perf_event_header *header = bytes;
	struct cursor body = { .at = bytes, .left = header->size };

	take_array(&body, 1, sizeof(*header));
	memset(record, 0, sizeof(*record));
	record->raw = header;
	record->type = header->type;
	record->misc = header->misc;
	record->cpu = RECORD_NO_CPU;
	if (header->type < DATA_RECORD_FIRST)
		return decode_kernel(events, &body, record);
	if (header->type == DATA_RECORD_ENVELOPE)
		return decode_envelope(events, &body, record);
	if (header->type == DATA_RECORD_AUXTRACE) {
		record->payload.bytes.at = bytes + header->size;
		record->payload.bytes.left = take_u64(&body);
	}
	return true;
}

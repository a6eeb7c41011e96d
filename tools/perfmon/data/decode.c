// SPDX-License-Identifier: GPL-2.0
/*
 * Decodes one record of a recording, trusting nothing in it. libperfmon decodes
 * those that came from a ring. This file finds their events, and decodes the rest.
 */
#include <stdlib.h>

#include "decode.h"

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

__u64 data_sample_fields(const struct data_events *events)
{
	__u64 fields = 0;

	for (size_t i = 0; i < events->nr; i++)
		fields |= events->events[i].attr.sample_type;
	return fields;
}

struct perfmon_layout data_layout_of(const struct perf_event_attr *attr)
{
	return (struct perfmon_layout){
		.sz = sizeof(struct perfmon_layout),
		.sample_type = attr->sample_type,
		.read_format = attr->read_format,
		.flags = attr->sample_id_all ? 0 : PERFMON_LAYOUT_NO_SAMPLE_ID,
		.user_regs = attr->sample_regs_user,
		.branches = attr->branch_sample_type,
	};
}

static bool decode_ring_record(const struct data_events *events, __u32 type, struct cursor body,
			       struct record *record)
{
	const struct data_event *event;
	__u64 id;

	if (perfmon_record_peek_id(&events->events[0].layout, type, body.at, body.left, &id))
		return false;
	event = data_event_of(events, id);
	record->sz = sizeof(record->decoded);
	if (!event || perfmon_record_decode_body(&event->layout, type, record->raw->misc, body.at,
						 body.left, &record->decoded))
		return false;

	record->event = event;
	record->pid = record->subject_pid;
	record->tid = record->subject_tid;
	if (type == PERF_RECORD_SAMPLE && !(record->sample.fields & PERF_SAMPLE_PERIOD))
		record->sample.period = event->attr.sample_period;
	return true;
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
		return decode_ring_record(events, type, *body, record);
	case DATA_RECORD_SUMMARY:
		take_into(body, &record->summary, sizeof(record->summary));
		break;
	case DATA_RECORD_SHORTFALL:
		take_into(body, &record->shortfall, offsetof(struct data_shortfall, covered));
		record->shortfall.covered = body->left ? take_u64(body) : 0;
		break;
	case DATA_RECORD_FILE_STAMP:
		take_into(body, &record->stamp, sizeof(record->stamp));
		/* With its mapping's time, it is sorted along with that. */
		record->time = record->stamp.time;
		break;
	case DATA_RECORD_WINDOW:
		take_into(body, &record->window, sizeof(record->window));
		record->time = record->window.time;
		break;
	case DATA_RECORD_SNAPSHOT:
		take_into(body, &record->snapshot, sizeof(record->snapshot));
		record->time = record->snapshot.time;
		record->pid = record->snapshot.pid;
		record->tid = record->snapshot.tid;
		break;
	case DATA_RECORD_GENERATED:
		take_into(body, &record->generated.code, sizeof(record->generated.code));
		record->generated.name = take_string(body);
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
	record->raw = header;
	if (header->type < DATA_RECORD_FIRST)
		return decode_ring_record(events, header->type, body, record);

	*record = (struct record){
		.raw = header,
		.type = header->type,
		.misc = header->misc,
		.cpu = PERFMON_NO_CPU,
	};
	return header->type != DATA_RECORD_ENVELOPE || decode_envelope(events, &body, record);
}

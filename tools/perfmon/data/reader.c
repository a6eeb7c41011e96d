// SPDX-License-Identifier: GPL-2.0
/* Reads the parts of a recording that describe it: header, events and labels. */
#include <byteswap.h>
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

#include "reader.h"

static const char unnamed[] = "[unnamed]";

static int refuse(struct reader *reader, const char *why)
{
	reader->refusal = why;
	return -EINVAL;
}

static struct cursor section_of(const struct reader *reader, struct data_section section)
{
	struct cursor file = { .at = reader->bytes, .left = reader->size };

	take_array(&file, section.offset, 1);
	return take_cursor(&file, section.size);
}

static bool has_feature(const struct data_header *header, enum data_feature feature)
{
	return header->features[0] >> feature & 1;
}

static int read_header(struct reader *reader, struct data_header *header)
{
	memset(header, 0, sizeof(*header));
	if (!reader->size)
		return refuse(reader, "the file is empty");
	memcpy(header, reader->bytes, MIN(reader->size, sizeof(*header)));
	if (header->magic == bswap_64(DATA_MAGIC))
		return refuse(reader, "it was recorded on a machine of the other byte order");
	if (header->magic != DATA_MAGIC)
		return refuse(reader, "not a recording: it does not start with PERFILE2");
	if (reader->size < sizeof(*header))
		return refuse(reader, "the file is truncated inside its header");
	if (header->size < sizeof(*header) || header->data.offset < sizeof(*header) ||
	    header->data.offset % sizeof(__u64))
		return refuse(reader, "its header is damaged");
	if (has_feature(header, DATA_FEATURE_STAT))
		return refuse(reader, "it has the counts of perf stat record, and no samples");
	if (has_feature(header, DATA_FEATURE_DIR_FORMAT))
		return refuse(reader, "it is one part of a recording made with perf's --threads");
	return 0;
}

static int read_ids(struct reader *reader, const struct data_event *event, struct cursor ids)
{
	struct data_events *events = &reader->events;
	size_t nr = events->nr_ids + ids.left / sizeof(__u64);
	struct data_id *grown;

	/* Lists that overlap could otherwise ask for the square of the file's size. */
	if (ids.overrun || nr > reader->size / sizeof(__u64))
		return refuse(reader, "its list of events is truncated or damaged");
	grown = reallocarray(events->ids, nr + 1, sizeof(*grown));
	if (!grown)
		return -ENOMEM;
	events->ids = grown;
	while (events->nr_ids < nr)
		grown[events->nr_ids++] = (struct data_id){ take_u64(&ids), event };
	return 0;
}

static int read_events(struct reader *reader, const struct data_header *header)
{
	struct cursor attrs = section_of(reader, header->attrs);
	struct data_events *events = &reader->events;
	struct data_section ids;
	int err;

	if (header->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(ids) || attrs.left < header->attr_size)
		return refuse(reader, "its list of events is truncated or damaged");
	events->nr = attrs.left / header->attr_size;
	events->events = calloc(events->nr, sizeof(*events->events));
	if (!events->events)
		return -ENOMEM;
	for (size_t i = 0; i < events->nr; i++) {
		struct cursor attr = take_cursor(&attrs, header->attr_size - sizeof(ids));
		struct data_event *event = &events->events[i];

		memcpy(&event->attr, attr.at, MIN(attr.left, sizeof(event->attr)));
		event->layout = data_layout_of(&event->attr);
		event->name = unnamed;
		take_into(&attrs, &ids, sizeof(ids));
		err = read_ids(reader, event, section_of(reader, ids));
		if (err)
			return err;
	}
	qsort(events->ids, events->nr_ids, sizeof(*events->ids), data_id_compare);
	return 0;
}

/* A string as the feature sections have it: its padded length, then its bytes. */
const char *take_counted_string(struct cursor *cursor)
{
	struct cursor string = take_cursor(cursor, take_u32(cursor));

	return take_string(&string);
}

bool take_build_id(struct cursor *list, struct listed_build_id *listed)
{
	struct perf_event_header header;
	struct cursor entry;
	__u8 size[4];

	if (!list->left)
		return false;
	take_into(list, &header, sizeof(header));
	entry = take_cursor(list, header.size - sizeof(header));
	take_array(&entry, 1, sizeof(pid_t));
	take_into(&entry, listed->id.bytes, sizeof(listed->id.bytes));
	take_into(&entry, size, sizeof(size));
	listed->id.size = header.misc & DATA_MISC_ID_SIZE ? size[0] : DATA_BUILD_ID_MAX;
	listed->mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	listed->path = take_string(&entry);
	list->overrun |= entry.overrun || listed->id.size > DATA_BUILD_ID_MAX;
	return !list->overrun;
}

static struct cursor feature_of(struct reader *reader, const struct data_header *header,
				enum data_feature feature)
{
	struct data_section section = { header->data.offset + header->data.size, sizeof(section) };
	__u64 earlier = header->features[0] & ((1ULL << feature) - 1);
	struct cursor entry, content;

	if (!has_feature(header, feature))
		return (struct cursor){ .at = "" };
	section.offset += __builtin_popcountll(earlier) * sizeof(section);
	entry = section_of(reader, section);
	take_into(&entry, &section, sizeof(section));
	content = section_of(reader, section);
	reader->bad_features |= entry.overrun || content.overrun;
	return content;
}

static void read_event_names(struct reader *reader, struct cursor list)
{
	__u32 nr = take_u32(&list), attr_size = take_u32(&list);

	for (size_t i = 0; i < MIN(nr, reader->events.nr); i++) {
		const char *name;
		__u32 nr_ids;

		take_array(&list, attr_size, 1);
		nr_ids = take_u32(&list);
		name = take_counted_string(&list);
		take_array(&list, nr_ids, sizeof(__u64));
		if (*name)
			reader->events.events[i].name = name;
	}
}

static const char *string_feature(struct reader *reader, const struct data_header *header,
				  enum data_feature feature)
{
	struct cursor content = feature_of(reader, header, feature);

	return take_counted_string(&content);
}

static void read_features(struct reader *reader, const struct data_header *header)
{
	struct listed_build_id listed;
	struct cursor list;

	reader->machine.hostname = string_feature(reader, header, DATA_FEATURE_HOSTNAME);
	reader->machine.release = string_feature(reader, header, DATA_FEATURE_OSRELEASE);
	reader->machine.arch = string_feature(reader, header, DATA_FEATURE_ARCH);
	reader->cpu_model = string_feature(reader, header, DATA_FEATURE_CPUID);
	reader->command = feature_of(reader, header, DATA_FEATURE_CMDLINE);
	read_event_names(reader, feature_of(reader, header, DATA_FEATURE_EVENT_DESC));

	reader->build_ids = feature_of(reader, header, DATA_FEATURE_BUILD_ID);
	list = reader->build_ids;
	while (take_build_id(&list, &listed))
		;
	reader->bad_features |= list.overrun;
}

/* pfm puts this section between the events and the records, so an unfinished file has it too. */
static int read_tracing(struct reader *reader, const struct data_header *header)
{
	__u64 start = header->attrs.offset + header->attrs.size;
	const struct data_section between = { start, header->data.offset - start };
	struct cursor bytes = section_of(reader, between);
	struct data_events *events = &reader->events;
	int err;

	if (!is_tracing_data(bytes))
		bytes = reader->truncated ? (struct cursor){ .at = "" } :
					    feature_of(reader, header, DATA_FEATURE_TRACING_DATA);
	err = tracing_read(&reader->tracing, bytes, events);
	for (size_t i = 0; i < events->nr; i++)
		if (events->events[i].tracepoint && events->events[i].name == unnamed)
			events->events[i].name = events->events[i].tracepoint->name;
	return err;
}

static int read_summary(struct reader *reader)
{
	struct cursor data = section_of(reader, reader->data);
	size_t span = record_span(data.at, data.left);
	struct record first;

	if (!span || span > data.left || !record_decode(&reader->events, data.at, &first) ||
	    first.type != DATA_RECORD_SUMMARY)
		return 0;
	if (first.summary.version > DATA_VERSION)
		return refuse(reader, "its format is from a later release of pfm");
	reader->summary = first.summary;
	return 0;
}

int reader_open(struct reader *reader, const void *bytes, size_t size)
{
	struct data_header header;
	int err;

	*reader = (struct reader){
		.bytes = bytes, .size = size, .machine = { "", "", "" }, .cpu_model = "",
	};
	err = read_header(reader, &header) ?: read_events(reader, &header);
	if (err)
		return err;
	if (header.data.offset > size)
		return refuse(reader, "the file is truncated before its first record");

	/* perf leaves the size at 0 until it has finished. */
	reader->data = header.data;
	if (!header.data.size || header.data.size > size - header.data.offset) {
		reader->truncated = true;
		reader->data.size = size - header.data.offset;
	} else {
		read_features(reader, &header);
	}
	return read_tracing(reader, &header) ?: read_summary(reader);
}

static int label_compare(const void *a, const void *b)
{
	const struct data_label *x = a, *y = b;

	return (x->type > y->type) - (x->type < y->type) ?: (x->id > y->id) - (x->id < y->id);
}

/* @type is that of the record which gave the label. Returns NULL if none did. */
const struct data_label *reader_label(const struct reader *reader, __u32 type, __u64 id)
{
	const struct data_label key = { .type = type, .id = id };
	struct data_label **found = tfind(&key, &reader->labels, label_compare);

	return found ? *found : NULL;
}

int reader_add_label(struct reader *reader, const struct record *record)
{
	const struct data_event *event = data_event_of(&reader->events, record->label.id);
	struct data_label *label;

	if (reader_label(reader, record->type, record->label.id))
		return 0;
	if (event && record->type == DATA_RECORD_COUNTER_NAME)
		reader->events.events[event - reader->events.events].name = record->label.name;
	label = malloc(sizeof(*label));
	if (!label)
		return -ENOMEM;
	*label = (struct data_label){ record->type, record->label.id, record->label.name,
				      record->label.format };
	if (tsearch(label, &reader->labels, label_compare))
		return 0;
	free(label);
	return -ENOMEM;
}

void reader_close(struct reader *reader)
{
	tdestroy(reader->labels, free);
	tracing_free(&reader->tracing);
	free(reader->events.events);
	free(reader->events.ids);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * A report reads a recording more than once and keeps pointers into it, so these
 * forms are unpacked to a file first. A pipe has no sections. Its events and
 * features come as records, from which the sections are put together here.
 */
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>
#include <zstd.h>

#include "data/format.h"
#include "unpack.h"
#include "util.h"

/* The reader knows none beyond the first word of the header's bitmap. */
#define NR_FEATURES	64

struct unpacker {
	FILE *out;
	struct data_header header;
	struct cursor features[NR_FEATURES];
	/* For a pipe: the entries of its events, and those of its build IDs. */
	FILE *attrs;
	FILE *build_ids;
	const char *damage;

	ZSTD_DStream *stream;
	/* Bytes that have been decompressed. A record may straddle two compressed ones. */
	char plain[2 * (UINT16_MAX + 1)];
	size_t nr_plain;
};

bool data_is_packed(struct cursor file)
{
	struct data_header header = {};

	memcpy(&header, file.at, MIN(file.left, sizeof(header)));
	return header.magic == DATA_MAGIC &&
	       (header.size == DATA_PIPE_HEADER_SIZE ||
		(header.features[0] >> DATA_FEATURE_COMPRESSED & 1 &&
		 header.data.offset >= sizeof(header) && header.data.offset <= file.left));
}

/* Returns false at the end of the whole records. @after is what some have outside their size. */
static bool next_record(struct cursor *records, struct perf_event_header *header,
			struct cursor *body, struct cursor *after)
{
	struct cursor rest = *records, first;
	__u64 extra = 0;

	take_into(&rest, header, sizeof(*header));
	*body = take_cursor(&rest, header->size - sizeof(*header));
	first = *body;
	if (header->type == DATA_RECORD_TRACING_DATA)
		extra = DATA_ALIGN((__u64)take_u32(&first));
	else if (header->type == DATA_RECORD_AUXTRACE)
		extra = take_u64(&first);
	*after = take_cursor(&rest, extra);
	if (rest.overrun || header->size < sizeof(*header))
		return false;
	*records = rest;
	return true;
}

/* perf does not pad all of its own records to whole words. */
static void put_record(FILE *out, struct perf_event_header header, struct cursor body)
{
	header.size = DATA_ALIGN(header.size);
	fwrite(&header, sizeof(header), 1, out);
	fwrite(body.at, 1, body.left, out);
	fwrite(&(__u64){ 0 }, 1, DATA_ALIGN(body.left) - body.left, out);
}

static void put_plain_records(struct unpacker *unpacker)
{
	struct cursor plain = { unpacker->plain, unpacker->nr_plain, false }, body, after;
	struct perf_event_header header;

	while (next_record(&plain, &header, &body, &after))
		put_record(unpacker->out, header, body);
	if (plain.left > UINT16_MAX)
		unpacker->damage = "its compressed records are damaged";
	memmove(unpacker->plain, plain.at, plain.left);
	unpacker->nr_plain = plain.left;
}

static void decompress(struct unpacker *unpacker, struct cursor bytes)
{
	ZSTD_inBuffer in = { bytes.at, bytes.left, 0 };
	ZSTD_outBuffer out;

	do {
		out = (ZSTD_outBuffer){ unpacker->plain, sizeof(unpacker->plain),
					unpacker->nr_plain };
		if (ZSTD_isError(ZSTD_decompressStream(unpacker->stream, &out, &in)))
			unpacker->damage = "its compressed records are damaged";
		unpacker->nr_plain = out.pos;
		put_plain_records(unpacker);
	} while (!unpacker->damage && (in.pos < in.size || out.pos == out.size));
}

/* Writes the event's identifiers, and keeps its entry for the section that follows them all. */
static void take_attr(struct unpacker *unpacker, struct cursor body)
{
	struct perf_event_attr attr = {};
	struct data_section ids;

	memcpy(&attr, body.at, MIN(body.left, PERF_ATTR_SIZE_VER0));
	if (!take_array(&body, attr.size, 1))
		return;
	memcpy(&attr, body.at - attr.size, MIN(attr.size, sizeof(attr)));
	ids = (struct data_section){ ftell(unpacker->out), body.left - body.left % sizeof(__u64) };
	fwrite(body.at, 1, ids.size, unpacker->out);
	fwrite(&attr, sizeof(attr), 1, unpacker->attrs);
	fwrite(&ids, sizeof(ids), 1, unpacker->attrs);
}

/* Writes all that precedes the records. Returns the list of build IDs, to be freed. */
static char *describe_pipe(struct unpacker *unpacker, struct cursor records)
{
	struct cursor *listed = &unpacker->features[DATA_FEATURE_BUILD_ID], body, after;
	struct data_header *file = &unpacker->header;
	struct perf_event_header header;
	char *attrs, *build_ids;
	size_t size, list_size;
	__u64 feature;

	unpacker->attrs = must(open_memstream(&attrs, &size));
	unpacker->build_ids = must(open_memstream(&build_ids, &list_size));
	*file = (struct data_header){ .magic = DATA_MAGIC, .size = sizeof(*file) };
	fwrite(file, sizeof(*file), 1, unpacker->out);
	while (next_record(&records, &header, &body, &after)) {
		if (header.type == DATA_RECORD_ATTR)
			take_attr(unpacker, body);
		else if (header.type == DATA_RECORD_BUILD_ID)
			put_record(unpacker->build_ids, header, body);
		else if (header.type == DATA_RECORD_TRACING_DATA)
			unpacker->features[DATA_FEATURE_TRACING_DATA] = after;
		feature = header.type == DATA_RECORD_FEATURE ? take_u64(&body) : NR_FEATURES;
		if (feature < NR_FEATURES)
			unpacker->features[feature] = body;
	}
	fclose(unpacker->attrs);
	fclose(unpacker->build_ids);
	*listed = (struct cursor){ build_ids, list_size, false };

	file->attr_size = sizeof(struct perf_event_attr) + sizeof(struct data_section);
	file->attrs = (struct data_section){ ftell(unpacker->out), size };
	fwrite(attrs, 1, size, unpacker->out);
	free(attrs);
	return build_ids;
}

/* Copies all that precedes the records, and returns those. */
static struct cursor describe_file(struct unpacker *unpacker, const struct cursor file,
				   bool *finished)
{
	struct data_header *header = &unpacker->header;
	struct cursor rest = file, records;

	memcpy(header, file.at, sizeof(*header));
	fwrite(take_array(&rest, header->data.offset, 1), 1, header->data.offset, unpacker->out);
	*finished = header->data.size && header->data.size <= rest.left;
	if (!*finished)
		return rest;
	records = take_cursor(&rest, header->data.size);
	for (int feature = 0; feature < NR_FEATURES; feature++) {
		struct cursor content = file;
		struct data_section section;

		if (!(header->features[0] >> feature & 1))
			continue;
		take_into(&rest, &section, sizeof(section));
		take_array(&content, section.offset, 1);
		unpacker->features[feature] = take_cursor(&content, section.size);
	}
	return records;
}

/* Returns false if they end inside a record. */
static bool put_records(struct unpacker *unpacker, struct cursor records)
{
	struct perf_event_header header;
	struct cursor body, after;
	__u64 size;

	while (!unpacker->damage && next_record(&records, &header, &body, &after)) {
		switch (header.type) {
		case DATA_RECORD_COMPRESSED:
			decompress(unpacker, body);
			break;
		case DATA_RECORD_COMPRESSED_PADDED:
			size = take_u64(&body);
			decompress(unpacker, take_cursor(&body, size));
			break;
		case DATA_RECORD_ATTR:
		case DATA_RECORD_TRACING_DATA:
		case DATA_RECORD_FEATURE:
			break;
		default:
			put_record(unpacker->out, header, body);
			fwrite(after.at, 1, after.left, unpacker->out);
		}
	}
	return !records.left && !unpacker->nr_plain && !unpacker->damage;
}

static void put_features(struct unpacker *unpacker)
{
	struct data_header *header = &unpacker->header;
	struct data_section section = {};

	unpacker->features[DATA_FEATURE_COMPRESSED].left = 0;
	for (int i = 0; i < NR_FEATURES; i++)
		header->features[0] |= (__u64)!!unpacker->features[i].left << i;
	section.offset = ftell(unpacker->out) +
			 __builtin_popcountll(header->features[0]) * sizeof(section);
	for (int i = 0; i < NR_FEATURES; i++) {
		section.size = unpacker->features[i].left;
		if (section.size)
			fwrite(&section, sizeof(section), 1, unpacker->out);
		section.offset += section.size;
	}
	for (int i = 0; i < NR_FEATURES; i++)
		if (unpacker->features[i].left)
			fwrite(unpacker->features[i].at, 1, unpacker->features[i].left,
			       unpacker->out);
}

const char *data_unpack(struct cursor file, FILE *out)
{
	struct unpacker *unpacker = xcalloc(1, sizeof(*unpacker));
	struct data_header *header = &unpacker->header;
	struct cursor records = file;
	char *build_ids = NULL;
	const char *damage;
	bool finished = true;

	unpacker->out = out;
	unpacker->stream = must(ZSTD_createDStream());
	take_u64(&records);
	if (take_u64(&records) == DATA_PIPE_HEADER_SIZE)
		build_ids = describe_pipe(unpacker, records);
	else
		records = describe_file(unpacker, file, &finished);

	header->data = (struct data_section){ .offset = ftell(out) };
	memset(header->features, 0, sizeof(header->features));
	/* A size of 0 is how a file says that it is unfinished. */
	if (put_records(unpacker, records) && finished) {
		header->data.size = ftell(out) - header->data.offset;
		put_features(unpacker);
	}
	/* Unlike rewind(), this does not forget a write that has failed. */
	fseek(out, 0, SEEK_SET);
	fwrite(header, sizeof(*header), 1, out);

	damage = unpacker->damage;
	ZSTD_freeDStream(unpacker->stream);
	free(build_ids);
	free(unpacker);
	return damage;
}

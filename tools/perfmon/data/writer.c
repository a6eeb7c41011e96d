// SPDX-License-Identifier: GPL-2.0
/* Writes a recording: header, identifiers, events, records, feature sections. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cpu_model.h"
#include "util.h"
#include "writer.h"

/* perf refuses an attribute that is longer than its own. This one is from Linux 4.1. */
#define ATTR_SIZE	PERF_ATTR_SIZE_VER5
/* A record has less than 64 KiB. */
#define NAME_SIZE_MAX	60000

static void put(struct buffer *buffer, const void *bytes, size_t size)
{
	if (buffer->size + size > buffer->room) {
		buffer->room = 2 * (buffer->size + size);
		buffer->bytes = xreallocarray(buffer->bytes, buffer->room, 1);
	}
	memcpy(buffer->bytes + buffer->size, bytes, size);
	buffer->size += size;
}

static void put_u32(struct buffer *buffer, __u32 value)
{
	put(buffer, &value, sizeof(value));
}

static void put_u64(struct buffer *buffer, __u64 value)
{
	put(buffer, &value, sizeof(value));
}

static void put_padding(struct buffer *buffer, size_t after)
{
	put(buffer, &(__u64){ 0 }, DATA_ALIGN(after) - after);
}

static void put_string(struct buffer *buffer, const char *string)
{
	put(buffer, string, strlen(string) + 1);
}

static void put_counted_string(struct buffer *buffer, const char *string)
{
	put_u32(buffer, DATA_ALIGN(strlen(string) + 1));
	put_string(buffer, string);
	put_padding(buffer, strlen(string) + 1);
}

static void put_attr(struct buffer *buffer, struct perf_event_attr attr)
{
	attr.size = ATTR_SIZE;
	put(buffer, &attr, ATTR_SIZE);
}

/* Returns where the record starts, for end_record(). */
static size_t begin_record(struct buffer *buffer, __u32 type, __u16 misc)
{
	const struct perf_event_header header = { .type = type, .misc = misc };

	put(buffer, &header, sizeof(header));
	return buffer->size - sizeof(header);
}

static size_t begin_envelope(struct buffer *buffer, __u32 type, __u16 misc)
{
	size_t start = begin_record(buffer, DATA_RECORD_ENVELOPE, misc);

	put_u32(buffer, DATA_ENVELOPE_MAGIC);
	put_u32(buffer, type);
	return start;
}

static void tap(const struct writer *writer, const struct perf_event_header *record)
{
	if (writer->tap && record->type != PERF_RECORD_SAMPLE)
		writer->tap(record, writer->tap_data);
}

static void end_record(struct writer *writer, size_t start)
{
	struct buffer *buffer = &writer->pending;
	struct perf_event_header *header;

	put_padding(buffer, buffer->size);
	header = (void *)buffer->bytes + start;
	header->size = buffer->size - start;
	tap(writer, header);
}

/* Returns how much was written. If that is not all, errno says why. */
static size_t write_at(int fd, const void *bytes, size_t size, __u64 offset)
{
	size_t done = fd < 0 ? size : 0;

	while (done < size) {
		ssize_t written = TEMP_FAILURE_RETRY(pwrite(fd, bytes + done, size - done,
							    offset + done));

		if (written <= 0)
			break;
		done += written;
	}
	return done;
}

static void fail(struct writer *writer)
{
	if (!writer_failed(writer))
		writer->summary.error = errno;
	writer->summary.state = DATA_STATE_WRITE_FAILED;
}

static bool store(struct writer *writer, const void *bytes, size_t size, __u64 offset)
{
	if (write_at(writer->fd, bytes, size, offset) == size)
		return true;
	fail(writer);
	return false;
}

static __u64 data_end(const struct writer *writer)
{
	return writer->header.data.offset + writer->header.data.size;
}

/* These bytes are in the file already, so a full disk still takes them. */
static void store_header_and_summary(struct writer *writer)
{
	store(writer, &writer->header, sizeof(writer->header), 0);
	if (writer->header.data.size)
		store(writer, &writer->summary, sizeof(writer->summary),
		      writer->header.data.offset + sizeof(struct data_envelope));
}

/* Writing goes on at our own offsets, so nothing else would show that the file was emptied. */
static void check_size(struct writer *writer)
{
	struct stat status;

	if (!writer_failed(writer) && !fstat(writer->fd, &status) && S_ISREG(status.st_mode))
		writer->disturbed |= (__u64)status.st_size != data_end(writer);
}

/* Of a write that fails part of the way, the whole records count. */
static void flush(struct writer *writer)
{
	struct buffer *pending = &writer->pending;
	size_t written = 0, whole = 0, span;

	check_size(writer);
	if (!writer_failed(writer))
		written = write_at(writer->fd, pending->bytes, pending->size, data_end(writer));
	if (written < pending->size)
		fail(writer);
	while ((span = record_span(pending->bytes + whole, written - whole)) &&
	       span <= written - whole) {
		const struct perf_event_header *header = (void *)pending->bytes + whole;

		writer->samples += header->type == PERF_RECORD_SAMPLE;
		if (header->type == DATA_RECORD_AUXTRACE) {
			put_u64(&writer->trace_index, data_end(writer) + whole);
			put_u64(&writer->trace_index, header->size);
		}
		whole += span;
	}
	writer->header.data.size += whole;
	pending->size = 0;
	store_header_and_summary(writer);
}

void writer_open(struct writer *writer, int fd, const struct data_event *events, size_t nr,
		 struct cursor tracing)
{
	struct data_header *header = &writer->header;
	struct buffer *out = &writer->pending;

	*writer = (struct writer){ .fd = fd, .events = events, .nr_events = nr };
	writer->summary.version = DATA_VERSION;
	header->magic = DATA_MAGIC;
	header->size = sizeof(*header);
	header->attr_size = ATTR_SIZE + sizeof(struct data_section);
	header->attrs.offset = sizeof(*header) + nr * sizeof(__u64);
	header->attrs.size = nr * header->attr_size;
	writer->tracing.offset = header->attrs.offset + header->attrs.size;
	writer->tracing.size = tracing.left;
	header->data.offset = writer->tracing.offset + DATA_ALIGN(tracing.left);

	for (size_t i = 0; i < nr; i++)
		put_u64(out, i + 1);
	for (size_t i = 0; i < nr; i++) {
		put_attr(out, events[i].attr);
		put_u64(out, sizeof(*header) + i * sizeof(__u64));
		put_u64(out, sizeof(__u64));
	}
	put(out, tracing.at, tracing.left);
	put_padding(out, tracing.left);
	store(writer, out->bytes, out->size, sizeof(*header));
	out->size = 0;

	writer_envelope(writer, DATA_RECORD_SUMMARY, &writer->summary, sizeof(writer->summary));
	flush(writer);
}

void writer_add(struct writer *writer, const struct perf_event_header *record)
{
	struct buffer *out = &writer->pending;
	size_t start;

	if (record->type < DATA_RECORD_LIMIT) {
		put(out, record, record_span(record, SSIZE_MAX));
		tap(writer, record);
		return;
	}
	start = begin_envelope(out, record->type, record->misc);
	put(out, record + 1, record->size - sizeof(*record));
	end_record(writer, start);
}

void writer_synthesize(struct writer *writer, __u32 type, __u16 misc, const void *fields,
		       size_t size, const char *string, const struct writer_trailer *trailer)
{
	struct buffer *out = &writer->pending;
	size_t start = begin_record(out, type, misc);

	put(out, fields, size);
	if (string)
		put_string(out, string);
	put_padding(out, out->size);
	put(out, trailer, sizeof(*trailer));
	end_record(writer, start);
}

void writer_envelope(struct writer *writer, __u32 type, const void *content, size_t size)
{
	size_t start = begin_envelope(&writer->pending, type, 0);

	put(&writer->pending, content, size);
	end_record(writer, start);
}

void writer_label(struct writer *writer, __u64 id, const char *name, const char *format)
{
	__u32 type = format ? DATA_RECORD_MARKER_FORMAT : DATA_RECORD_COUNTER_NAME;
	struct buffer *out = &writer->pending;
	size_t start = begin_envelope(out, type, 0);

	put_u64(out, id);
	put_string(out, name);
	if (format)
		put_string(out, format);
	end_record(writer, start);
}

void writer_generated(struct writer *writer, const struct data_generated *code, const char *name)
{
	struct buffer *out = &writer->pending;
	size_t start = begin_envelope(out, DATA_RECORD_GENERATED, 0);

	put(out, code, sizeof(*code));
	put(out, name, strnlen(name, NAME_SIZE_MAX));
	put_string(out, "");
	end_record(writer, start);
}

void writer_end_round(struct writer *writer)
{
	if (writer->pending.size && !writer->unordered)
		end_record(writer, begin_record(&writer->pending, DATA_RECORD_ROUND, 0));
	flush(writer);
}

static void put_command_line(struct buffer *out, char *const *argv)
{
	__u32 nr = 0;

	while (argv[nr])
		nr++;
	put_u32(out, nr);
	while (*argv)
		put_counted_string(out, *argv++);
}

static void put_event_names(struct buffer *out, const struct writer *writer)
{
	put_u32(out, writer->nr_events);
	put_u32(out, ATTR_SIZE);
	for (size_t i = 0; i < writer->nr_events; i++) {
		put_attr(out, writer->events[i].attr);
		put_u32(out, 1);
		put_counted_string(out, writer->events[i].name);
		put_u64(out, i + 1);
	}
}

static void put_feature(struct writer *writer, enum data_feature feature, char *const *argv,
			const char *model)
{
	struct buffer *out = &writer->pending;
	struct utsname machine;

	uname(&machine);
	switch (feature) {
	case DATA_FEATURE_HOSTNAME:
		return put_counted_string(out, machine.nodename);
	case DATA_FEATURE_OSRELEASE:
		return put_counted_string(out, machine.release);
	case DATA_FEATURE_ARCH:
		return put_counted_string(out, machine.machine);
	case DATA_FEATURE_NRCPUS:
		put_u32(out, sysconf(_SC_NPROCESSORS_CONF));
		return put_u32(out, sysconf(_SC_NPROCESSORS_ONLN));
	case DATA_FEATURE_CPUID:
		return put_counted_string(out, model);
	case DATA_FEATURE_CMDLINE:
		return put_command_line(out, argv);
	case DATA_FEATURE_BRANCH_STACK:
		return;
	case DATA_FEATURE_AUXTRACE:
		put_u64(out, writer->trace_index.size / sizeof(struct data_section));
		return put(out, writer->trace_index.bytes, writer->trace_index.size);
	default:
		return put_event_names(out, writer);
	}
}

/* Not those that are a call stack. */
static bool has_branches(const struct writer *writer)
{
	__u64 filters = 0;

	for (size_t i = 0; i < writer->nr_events; i++)
		filters |= writer->events[i].attr.branch_sample_type;
	return filters && !(filters & PERF_SAMPLE_BRANCH_CALL_STACK);
}

/* The header announces the sections only once they are all in the file. */
static void store_features(struct writer *writer, char *const *argv)
{
	char *model = cpu_model();
	__u64 bits = 1 << DATA_FEATURE_HOSTNAME | 1 << DATA_FEATURE_OSRELEASE |
		     1 << DATA_FEATURE_ARCH | 1 << DATA_FEATURE_NRCPUS |
		     !!model << DATA_FEATURE_CPUID | 1 << DATA_FEATURE_CMDLINE |
		     1 << DATA_FEATURE_EVENT_DESC |
		     has_branches(writer) << DATA_FEATURE_BRANCH_STACK |
		     !!writer->tracing.size << DATA_FEATURE_TRACING_DATA |
		     !!writer->trace_index.size << DATA_FEATURE_AUXTRACE;
	struct data_section table[__builtin_popcountll(bits)];
	__u64 base = data_end(writer) + sizeof(table), left = bits;
	struct buffer *out = &writer->pending;

	for (size_t i = 0; left; i++, left &= left - 1) {
		if (__builtin_ctzll(left) == DATA_FEATURE_TRACING_DATA) {
			table[i] = writer->tracing;
			continue;
		}
		table[i].offset = base + out->size;
		put_feature(writer, __builtin_ctzll(left), argv, model);
		table[i].size = base + out->size - table[i].offset;
	}
	free(model);
	if (store(writer, table, sizeof(table), data_end(writer)) &&
	    store(writer, out->bytes, out->size, base)) {
		writer->header.features[0] = bits;
		writer->summary.state = DATA_STATE_FINISHED;
	}
}

void writer_close(struct writer *writer, char *const *argv)
{
	writer_end_round(writer);
	if (!writer_failed(writer))
		store_features(writer, argv);
	store_header_and_summary(writer);
	if (writer->fd >= 0 && close(writer->fd))
		fail(writer);
	free(writer->pending.bytes);
	free(writer->trace_index.bytes);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * libtraceevent parses these formats too, but it believes them, and so reads wherever
 * they point. Here every offset is checked, and the C in "print fmt" is left alone.
 */
#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "array.h"
#include "tracing.h"

/* A field's declaration is read with a limit that leaves room for the rest of its line. */
#define LINE_SIZE	512
#define FIELD_LINE	" field:%399[^;]; offset:%9u; size:%9u; signed:%1u;"
/* Fields may overlap, so each can repeat a whole hit. The kernel's events have far fewer. */
#define FIELDS_MAX	256

static const char cut_short[] = "is truncated or damaged";

bool is_tracing_data(struct cursor bytes)
{
	const void *magic = take_array(&bytes, strlen(DATA_TRACING_MAGIC), 1);

	return magic && !memcmp(magic, DATA_TRACING_MAGIC, strlen(DATA_TRACING_MAGIC));
}

/* Takes a line, and keeps as much of it as fits. */
static bool take_line(struct cursor *text, char line[LINE_SIZE])
{
	const char *end = memchr(text->at, '\n', text->left);
	size_t length = end ? (size_t)(end - text->at) : text->left;

	if (!text->left)
		return false;
	snprintf(line, LINE_SIZE, "%.*s", length < LINE_SIZE ? (int)length : LINE_SIZE, text->at);
	take_array(text, length + !!end, 1);
	return true;
}

static bool is_item_size(__u32 size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

/* An array of no fixed length has only its type to go by. One that is unknown shows as bytes. */
static __u32 size_of_type(const struct tracing *tracing, const char *type)
{
	if (strstr(type, "64") || strstr(type, "long long"))
		return sizeof(__u64);
	if (strstr(type, "long") || strchr(type, '*'))
		return tracing->long_size;
	if (strstr(type, "16") || strstr(type, "short"))
		return sizeof(__u16);
	return strstr(type, "32") || strstr(type, "int") ? sizeof(__u32) : 1;
}

static void choose_items(const struct tracing *tracing, struct tracepoint_field *field,
			 const char *type, const char *length)
{
	unsigned long nr = length ? strtoul(length, NULL, 10) : 1;

	if (field->place != PLACE_FIXED || !field->size || !nr)
		field->item_size = size_of_type(tracing, type);
	else
		field->item_size = field->size % nr ? 1 : field->size / nr;
	field->is_array = length || field->place != PLACE_FIXED || !field->size ||
			  !is_item_size(field->item_size);
	if (!is_item_size(field->item_size))
		field->item_size = 1;
	if (strchr(type, '*'))
		field->kind = KIND_POINTER;
	else if (field->is_array && field->item_size == 1 && strstr(type, "char") &&
		 !strstr(type, "unsigned"))
		field->kind = KIND_CHARACTER;
}

/* Takes "char comm[16]" or "__data_loc char[] name" apart. Returns the name, or NULL. */
static const char *read_declaration(const struct tracing *tracing, struct tracepoint_field *field,
				    char *type)
{
	char *length = type[strlen(type) - 1] == ']' ? strrchr(type, '[') : NULL, *name;

	if (length)
		*length++ = '\0';
	name = strrchr(type, ' ');
	if (!name || !name[1])
		return NULL;
	*name++ = '\0';
	if (strstr(type, "__data_loc"))
		field->place = PLACE_IN_HIT;
	else if (strstr(type, "__rel_loc"))
		field->place = PLACE_AFTER_FIELD;
	choose_items(tracing, field, type, length);
	return field->place == PLACE_FIXED || field->size == sizeof(__u32) ? name : NULL;
}

static int add_field(const struct tracing *tracing, struct tracepoint *point, const char *line)
{
	struct tracepoint_field field = {}, *fields;
	char declaration[LINE_SIZE];
	unsigned int is_signed = 0;
	const char *name;

	if (sscanf(line, FIELD_LINE, declaration, &field.offset, &field.size, &is_signed) < 3)
		return -EINVAL;
	field.kind = is_signed ? KIND_SIGNED : KIND_UNSIGNED;
	name = read_declaration(tracing, &field, declaration);
	if (!name || point->nr_fields == FIELDS_MAX)
		return -EINVAL;
	if (!strncmp(name, "common_", strlen("common_")))
		return 0;
	fields = array_grow(point->fields, point->nr_fields, sizeof(field));
	if (!fields)
		return -ENOMEM;
	point->fields = fields;
	field.name = strdup(name);
	fields[point->nr_fields++] = field;
	return field.name ? 0 : -ENOMEM;
}

static int read_format(const struct tracing *tracing, struct tracepoint *point)
{
	struct cursor text = point->format;
	char line[LINE_SIZE], name[LINE_SIZE];
	int err = 0;

	if (!take_line(&text, line) || sscanf(line, "name: %255s", name) != 1 ||
	    !take_line(&text, line) || sscanf(line, "ID: %18llu", &point->id) != 1 ||
	    !take_line(&text, line) || strcmp(line, "format:"))
		return -EINVAL;
	if (asprintf(&point->name, "%.255s:%s", point->system, name) < 0) {
		point->name = NULL;
		return -ENOMEM;
	}
	while (!err && take_line(&text, line)) {
		if (!strncmp(line, "print fmt:", strlen("print fmt:")))
			return 0;
		err = *line ? add_field(tracing, point, line) : 0;
	}
	return err ?: -EINVAL;
}

static void tracepoint_free(struct tracepoint *point)
{
	for (size_t i = 0; i < point->nr_fields; i++)
		free(point->fields[i].name);
	free(point->fields);
	free(point->name);
}

static int add_tracepoint(struct tracing *tracing, const char *system, struct cursor format)
{
	struct tracepoint point = { .system = system, .format = format }, *points = NULL;
	int err = read_format(tracing, &point);

	if (!err)
		points = array_grow(tracing->points, tracing->nr, sizeof(point));
	if (points) {
		tracing->points = points;
		points[tracing->nr++] = point;
		return 0;
	}
	tracepoint_free(&point);
	if (err != -EINVAL)
		return -ENOMEM;
	tracing->damage = "has a damaged format";
	return 0;
}

static int read_system(struct tracing *tracing, struct cursor *bytes, const char *system)
{
	int err = 0;

	for (__u32 left = take_u32(bytes); left && !err && !bytes->overrun; left--)
		err = add_tracepoint(tracing, system, take_cursor(bytes, take_u64(bytes)));
	return err;
}

/* These two files describe ftrace's own buffers, which a recording does not have. */
static bool skip_file(struct cursor *bytes, const char *name)
{
	return !strcmp(take_string(bytes), name) && take_array(bytes, take_u64(bytes), 1);
}

static bool read_heading(struct tracing *tracing, struct cursor *bytes)
{
	__u8 big_endian;

	if (!is_tracing_data(*bytes))
		return false;
	/* The version follows the magic. Later ones have only added to the end. */
	take_string(bytes);
	take_into(bytes, &big_endian, sizeof(big_endian));
	take_into(bytes, &tracing->long_size, sizeof(tracing->long_size));
	take_u32(bytes);
	return big_endian == (BYTE_ORDER == BIG_ENDIAN) &&
	       (tracing->long_size == sizeof(__u32) || tracing->long_size == sizeof(__u64)) &&
	       skip_file(bytes, "header_page") && skip_file(bytes, "header_event");
}

static int read_sections(struct tracing *tracing, struct cursor bytes)
{
	int err;

	if (!read_heading(tracing, &bytes)) {
		tracing->damage = cut_short;
		return 0;
	}
	err = read_system(tracing, &bytes, "ftrace");
	for (__u32 left = take_u32(&bytes); left && !err && !bytes.overrun; left--)
		err = read_system(tracing, &bytes, take_string(&bytes));
	/* Old releases of perf kept the kernel's symbols here. */
	take_array(&bytes, take_u32(&bytes), 1);
	tracing->strings = take_cursor(&bytes, take_u32(&bytes));
	if (bytes.overrun)
		tracing->damage = cut_short;
	return err;
}

static int id_compare(const void *a, const void *b)
{
	const struct tracepoint *x = a, *y = b;

	return (x->id > y->id) - (x->id < y->id);
}

int tracing_read(struct tracing *tracing, struct cursor bytes, struct data_events *events)
{
	int err;

	*tracing = (struct tracing){ .strings.at = "" };
	err = bytes.left ? read_sections(tracing, bytes) : 0;
	if (err || !tracing->nr)
		return err;
	qsort(tracing->points, tracing->nr, sizeof(*tracing->points), id_compare);
	for (size_t i = 0; i < events->nr; i++) {
		struct data_event *event = &events->events[i];
		const struct tracepoint key = { .id = event->attr.config };

		if (data_is_tracepoint(event))
			event->tracepoint = bsearch(&key, tracing->points, tracing->nr, sizeof(key),
						    id_compare);
	}
	return 0;
}

void tracing_free(struct tracing *tracing)
{
	for (size_t i = 0; i < tracing->nr; i++)
		tracepoint_free(&tracing->points[i]);
	free(tracing->points);
}

struct cursor field_value(const struct tracepoint_field *field, const struct record *hit)
{
	const struct cursor all = { hit->sample.raw ?: "", hit->sample.raw_size, false };
	struct cursor rest = all;
	__u32 where;

	take_array(&rest, field->offset, 1);
	/* An array without a size takes up the rest. */
	if (field->place == PLACE_FIXED)
		return take_cursor(&rest, field->size ?: rest.left);
	where = take_u32(&rest);
	if (field->place == PLACE_IN_HIT && !rest.overrun)
		rest = all;
	take_array(&rest, (__u16)where, 1);
	return take_cursor(&rest, where >> 16);
}

__u64 take_item(struct cursor *value, const struct tracepoint_field *field)
{
	unsigned int unused = 8 * (sizeof(__u64) - field->item_size);
	__u64 item = 0;

	take_into(value, &item, field->item_size);
	if (BYTE_ORDER == LITTLE_ENDIAN)
		item <<= unused;
	return field->kind == KIND_SIGNED ? (__u64)((__s64)item >> unused) : item >> unused;
}

bool hit_is_whole(const struct record *hit)
{
	const struct tracepoint *point = hit->event->tracepoint;

	for (size_t i = 0; point && i < point->nr_fields; i++)
		if (field_value(&point->fields[i], hit).overrun)
			return false;
	return point;
}

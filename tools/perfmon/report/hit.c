// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "hit.h"
#include "text.h"
#include "util.h"

/* Beyond this, JavaScript rounds a number. Such an unsigned one is an address or a mask. */
#define EXACT_NUMBER_MAX	0x20000000000000ULL

static size_t fields_of(const struct record *hit)
{
	return hit_is_whole(hit) ? hit->event->tracepoint->nr_fields : 0;
}

static bool is_hexadecimal(const struct tracepoint_field *field, __u64 item)
{
	return field->kind == KIND_POINTER ||
	       (field->kind == KIND_UNSIGNED && item > EXACT_NUMBER_MAX);
}

static void print_items(FILE *out, const struct tracepoint_field *field, struct cursor value)
{
	fputs(field->is_array ? "{" : "", out);
	for (const char *comma = ""; value.left >= field->item_size; comma = ",") {
		__u64 item = take_item(&value, field);

		fprintf(out, is_hexadecimal(field, item) ? "%s0x%llx" : "%s%lld", comma, item);
	}
	fputs(field->is_array ? "}" : "", out);
}

char *hit_text(const struct record *hit)
{
	size_t size, nr = fields_of(hit);
	char *text;
	FILE *out = must(open_memstream(&text, &size));

	for (size_t i = 0; i < nr; i++) {
		const struct tracepoint_field *field = &hit->event->tracepoint->fields[i];
		struct cursor value = field_value(field, hit);

		fprintf(out, "%s%s=", i ? " " : "", field->name);
		if (field->kind == KIND_CHARACTER)
			fwrite(value.at, 1, strnlen(value.at, value.left), out);
		else
			print_items(out, field, value);
	}
	fclose(out);
	return must(text);
}

static struct json_object *item_json(const struct tracepoint_field *field, struct cursor *value)
{
	__u64 item = take_item(value, field);

	return is_hexadecimal(field, item) ? json_address(item) : json_object_new_int64(item);
}

static struct json_object *value_json(const struct tracepoint_field *field, struct cursor value)
{
	struct json_object *items;

	if (field->kind == KIND_CHARACTER)
		return text_json_n(value.at, strnlen(value.at, value.left));
	if (!field->is_array)
		return item_json(field, &value);
	items = must(json_object_new_array());
	while (value.left >= field->item_size)
		json_object_array_add(items, item_json(field, &value));
	return items;
}

struct json_object *hit_json(const struct record *hit)
{
	struct json_object *object = must(json_object_new_object());
	size_t nr = fields_of(hit);

	for (size_t i = 0; i < nr; i++) {
		const struct tracepoint_field *field = &hit->event->tracepoint->fields[i];
		char *key = text_printable(field->name);

		json_object_object_add(object, key, value_json(field, field_value(field, hit)));
		free(key);
	}
	return object;
}

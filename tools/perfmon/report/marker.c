// SPDX-License-Identifier: GPL-2.0
/* The format comes from the file, so it is interpreted here and never given to printf(). */
#include <ctype.h>
#include <stdlib.h>

#include "marker.h"
#include "util.h"

/* A piece of the format, up to and including its next conversion. */
struct piece {
	const char *literal;
	int literal_size;
	/* The conversion's letter, or NUL at the end of the format. */
	char conversion;
	bool prefixed;
	const char *string;
	__u64 number;
};

struct marker {
	const char *format;
	struct cursor arguments;
};

const char *marker_name(const struct reader *reader, const struct record *marker)
{
	const struct data_label *label = reader_label(reader, DATA_RECORD_MARKER_FORMAT,
						      marker->payload.type);

	return label ? label->name : unknown_name;
}

static struct marker marker_of(const struct reader *reader, const struct record *record)
{
	const struct data_label *label = reader_label(reader, DATA_RECORD_MARKER_FORMAT,
						      record->payload.type);

	return (struct marker){
		label ? label->format : "",
		{ .at = record->payload.bytes, .left = record->payload.size },
	};
}

static bool is_signed(const struct piece *piece)
{
	return piece->conversion == 'd' || piece->conversion == 'i';
}

static void take_argument(struct cursor *arguments, struct piece *piece, bool wide)
{
	__u64 number;

	if (piece->conversion == 's') {
		piece->string = take_string(arguments);
		take_array(arguments, arguments->left % sizeof(__u64), 1);
		return;
	}
	number = take_u64(arguments);
	if (!wide && piece->conversion != 'p')
		number = is_signed(piece) ? (__u64)(__s32)number : (__u32)number;
	piece->number = number;
}

static bool next_piece(struct marker *marker, struct piece *piece)
{
	const char *percent = strchrnul(marker->format, '%'), *flags = percent + !!*percent;
	const char *length = flags + strspn(flags, "#-+ .0123456789");
	const char *letter = length + strspn(length, "hlLzjt");

	if (!*marker->format)
		return false;
	*piece = (struct piece){
		.literal = marker->format,
		.literal_size = percent - marker->format,
		.conversion = *letter,
		.prefixed = *letter == 'p' || memchr(flags, '#', length - flags),
	};
	marker->format = letter + !!*letter;
	/* The kernel's %pS and its kin arrive as plain addresses. */
	while (*letter == 'p' && isalnum((unsigned char)*marker->format))
		marker->format++;
	if (*letter && *letter != '%')
		take_argument(&marker->arguments, piece, letter > length && *length != 'h');
	return !marker->arguments.overrun;
}

static char *value_of(const struct piece *piece)
{
	switch (piece->conversion) {
	case '\0':
	case '%':
		return xasprintf("%c", piece->conversion);
	case 's':
		return xstrdup(piece->string);
	case 'c':
		return xasprintf("%c", (char)piece->number);
	case 'd':
	case 'i':
		return xasprintf("%lld", piece->number);
	case 'u':
		return xasprintf("%llu", piece->number);
	case 'o':
		return xasprintf("%s%llo", piece->prefixed ? "0" : "", piece->number);
	default:
		return xasprintf("%s%llx", piece->prefixed ? "0x" : "", piece->number);
	}
}

char *marker_text(const struct reader *reader, const struct record *record)
{
	struct marker marker = marker_of(reader, record);
	struct piece piece;
	size_t size;
	char *text;
	FILE *out = must(open_memstream(&text, &size));

	while (next_piece(&marker, &piece)) {
		char *value = value_of(&piece);

		fprintf(out, "%.*s%s", piece.literal_size, piece.literal, value);
		free(value);
	}
	fclose(out);
	return text;
}

static char *key_of(const struct piece *piece, int position)
{
	const char *end = memrchr(piece->literal, '=', piece->literal_size), *start = end;

	while (end && start > piece->literal &&
	       (isalnum((unsigned char)start[-1]) || start[-1] == '_'))
		start--;
	return start == end ? xasprintf("arg%d", position) : must(strndup(start, end - start));
}

/* Hexadecimal stays text: an address does not fit in JavaScript's numbers. */
static struct json_object *json_of(struct piece *piece)
{
	struct json_object *json;
	char *value;

	if (is_signed(piece))
		return json_object_new_int64(piece->number);
	if (piece->conversion == 'u')
		return json_object_new_uint64(piece->number);
	piece->prefixed = true;
	value = value_of(piece);
	json = text_json(value);
	free(value);
	return json;
}

struct json_object *marker_json(const struct reader *reader, const struct record *record)
{
	struct json_object *object = json_object_new_object();
	struct marker marker = marker_of(reader, record);
	struct piece piece;
	int position = 0;

	while (next_piece(&marker, &piece)) {
		char *key;

		if (!piece.conversion || piece.conversion == '%')
			continue;
		key = key_of(&piece, position++);
		json_object_object_add(object, key, json_of(&piece));
		free(key);
	}
	return object;
}

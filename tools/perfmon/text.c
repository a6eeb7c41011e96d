// SPDX-License-Identifier: GPL-2.0
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "text.h"
#include "util.h"

#define UNICODE_MAX	0x10ffff
#define REPLACEMENT	"\xef\xbf\xbd"
#define ESCAPE_SIZE	(sizeof("\\xNN") - 1)

/* The length of the first character, or 0 if it is not UTF-8. */
static size_t first_character(const char *bytes, size_t size, wchar_t *character)
{
	char *in = (char *)bytes, *out = (char *)character;
	size_t room = sizeof(*character);
	static iconv_t decoder;

	/* Nearly all names are ASCII, and a call of iconv() for each character is slow. */
	*character = (unsigned char)*bytes;
	if (*character < 0x80)
		return 1;
	decoder = decoder ?: iconv_open("WCHAR_T", "UTF-8");
	iconv(decoder, &in, &size, &out, &room);
	return !room && *character <= UNICODE_MAX ? in - bytes : 0;
}

/* No C0 or C1 control, and neither of the two other characters that XML forbids. */
static bool is_printable(wchar_t c)
{
	return c >= L' ' && (c < 0x7f || c > 0x9f) && c != 0xfffe && c != 0xffff;
}

static char *convert(const char *bytes, size_t *size, bool escape)
{
	char *text = xcalloc(*size + 1, ESCAPE_SIZE), *out = text;
	const char *end = bytes + *size;

	while (bytes < end) {
		wchar_t character;
		size_t length = first_character(bytes, end - bytes, &character);

		if (escape && !(length && is_printable(character))) {
			out += sprintf(out, "\\x%02x", (unsigned char)*bytes);
			length = 1;
		} else {
			out = length ? mempcpy(out, bytes, length) : stpcpy(out, REPLACEMENT);
		}
		bytes += length ?: 1;
	}
	*size = out - text;
	return text;
}

char *text_printable_n(const char *bytes, size_t size)
{
	return convert(bytes, &size, true);
}

char *text_printable(const char *bytes)
{
	return text_printable_n(bytes, strlen(bytes));
}

void text_print(FILE *out, const char *before, const char *bytes)
{
	char *text = text_printable(bytes);

	fprintf(out, "%s%s", before, text);
	free(text);
}

struct json_object *text_json_n(const char *bytes, size_t size)
{
	char *text = convert(bytes, &size, false);
	struct json_object *string = must(json_object_new_string_len(text, size));

	free(text);
	return string;
}

struct json_object *text_json(const char *bytes)
{
	return text_json_n(bytes, strlen(bytes));
}

struct json_object *json_address(__u64 address)
{
	char text[sizeof("0x") + 2 * sizeof(address)];

	sprintf(text, "0x%llx", address);
	return text_json(text);
}

void json_print(FILE *out, struct json_object *value)
{
	const char *text = json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);

	fputs(must((void *)text), out);
	json_object_put(value);
}

void text_csv(FILE *out, const char *bytes, const char *separator)
{
	char *text = text_printable(bytes);
	bool quoted = strchr(text, '"') || strstr(text, separator);

	fputs(quoted ? "\"" : "", out);
	fputs(strspn(text + strspn(text, " "), "=+-@") ? "'" : "", out);
	for (const char *c = text; *c; c++) {
		if (*c == '"')
			fputc('"', out);
		fputc(*c, out);
	}
	fputs(quoted ? "\"" : "", out);
	free(text);
}

const char *text_grouped(__u64 number, char room[GROUPED_SIZE])
{
	char *start = room + GROUPED_SIZE - 1;

	*start = '\0';
	for (int digits = 0; number || !digits; digits++, number /= 10) {
		if (digits && digits % 3 == 0)
			*--start = ',';
		*--start = '0' + number % 10;
	}
	return start;
}

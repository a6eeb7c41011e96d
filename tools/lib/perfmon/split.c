// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Takes an event list apart into items, words and numbers. parse.c has the grammar. */
#include <ctype.h>
#include <errno.h>
#include <perfmon/event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

char *perfmon_trim(char *text)
{
	char *end = strchr(text, '\0');

	while (end > text && isspace((unsigned char)end[-1]))
		*--end = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

bool perfmon_copy_lower(char *copy, size_t size, const char *text)
{
	bool whole = (size_t)snprintf(copy, size, "%s", text) < size;

	for (; *copy; copy++)
		*copy = tolower((unsigned char)*copy);
	return whole;
}

const char *perfmon_parse_number(const char *text, __u64 *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return isdigit((unsigned char)*text) && !errno ? end : NULL;
}

const char *perfmon_events_split(const char **rest, size_t *length)
{
	bool in_terms = false, in_group = false;
	const char *item = *rest, *end;

	*length = 0;
	if (!item)
		return NULL;
	for (end = item; *end && (*end != ',' || in_terms || in_group); end++) {
		in_terms ^= *end == '/';
		in_group = *end == '{' || (in_group && *end != '}');
	}
	*rest = *end ? end + 1 : NULL;

	while (item < end && isspace((unsigned char)*item))
		item++;
	while (end > item && isspace((unsigned char)end[-1]))
		end--;
	*length = end - item;
	return item;
}

// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Finds the items of an event list, without judging them. parse.c has the grammar. */
#include <ctype.h>
#include <perfmon/event.h>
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

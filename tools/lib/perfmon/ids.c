// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <perfmon/attach.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS	", \t\n"
/* More than any machine has CPUs. */
#define MAX_RANGE	65536

/* Where @id is, or would go. */
static size_t find_position(const struct perfmon_ids *ids, int id)
{
	size_t low = 0, high = ids->nr;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (ids->id[middle] < id)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool perfmon_ids_has(const struct perfmon_ids *ids, int id)
{
	size_t at = find_position(ids, id);

	return at < ids->nr && ids->id[at] == id;
}

int perfmon_ids_add(struct perfmon_ids *ids, int id)
{
	size_t at = find_position(ids, id);
	int *grown;

	if (perfmon_ids_has(ids, id))
		return 0;
	grown = reallocarray(ids->id, ids->nr + 1, sizeof(*grown));
	if (!grown)
		return -ENOMEM;
	memmove(grown + at + 1, grown + at, (ids->nr++ - at) * sizeof(*grown));
	grown[at] = id;
	ids->id = grown;
	return 1;
}

/* Returns the number at *@text and steps over it, or returns -1. */
static long long take_number(const char **text)
{
	long long number;

	if (!isdigit((unsigned char)**text))
		return -1;
	number = strtoll(*text, (char **)text, 10);
	return number > INT_MAX ? -1 : number;
}

int perfmon_ids_parse(struct perfmon_ids *ids, const char *text, bool ranges)
{
	text += strspn(text, SEPARATORS);
	do {
		long long first = take_number(&text), last = first;

		if (ranges && *text == '-') {
			text++;
			last = take_number(&text);
		}
		if (first < 0 || last < first || last - first > MAX_RANGE)
			return -EINVAL;
		for (; first <= last; first++)
			if (perfmon_ids_add(ids, first) < 0)
				return -ENOMEM;
		text += strspn(text, SEPARATORS);
	} while (*text);
	return 0;
}

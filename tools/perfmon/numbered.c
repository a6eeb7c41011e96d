// SPDX-License-Identifier: GPL-2.0
#include <search.h>

#include "numbered.h"
#include "util.h"

static int number_compare(const void *a, const void *b)
{
	const __u32 *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

void *numbered_find(void *const *tree, __u32 number)
{
	void **found = tfind(&number, tree, number_compare);

	return found ? *found : NULL;
}

void *numbered_get(void **tree, __u32 number, size_t size)
{
	__u32 *item = numbered_find(tree, number);

	if (!item) {
		item = xcalloc(1, size);
		*item = number;
		must(tsearch(item, tree, number_compare));
	}
	return item;
}

void numbered_remove(void **tree, const void *item)
{
	tdelete(item, tree, number_compare);
}

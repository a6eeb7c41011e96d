/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PFM_ARRAY_H
#define PFM_ARRAY_H

#include <stdlib.h>

/*
 * Makes room for one more item in an array of @nr, which only this function has
 * allocated. Returns the array, or NULL as realloc() does.
 */
static inline void *array_grow(void *array, size_t nr, size_t item_size)
{
	return nr & (nr - 1) ? array : reallocarray(array, nr ? 2 * nr : 1, item_size);
}

#endif /* PFM_ARRAY_H */

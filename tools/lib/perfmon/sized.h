/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
/*
 * Structures whose size the caller states, because it may have been compiled
 * against an older or a newer libperfmon than this one.
 *
 * A structure that was released without an sz field keeps its size for ever. To add
 * to it, declare a larger one that starts with it, and use that in the function
 * whose name ends in _sized. The released function passes the released size.
 */
#ifndef PERFMON_SIZED_H
#define PERFMON_SIZED_H

#include <errno.h>
#include <stddef.h>
#include <string.h>

/**
 * sized_copy_in() - copy a structure that the caller has filled in
 * @ours: the library's copy. Fields that an older caller lacks become zero.
 * @our_size: its size
 * @theirs: the caller's structure
 * @their_size: its size
 *
 * Return: 0, or -E2BIG if a newer caller has set a field that is unknown here,
 * and so asks for something that would not be done.
 */
static inline int sized_copy_in(void *ours, size_t our_size, const void *theirs, size_t their_size)
{
	for (size_t i = our_size; i < their_size; i++)
		if (((const char *)theirs)[i])
			return -E2BIG;
	memset(ours, 0, our_size);
	memcpy(ours, theirs, their_size < our_size ? their_size : our_size);
	return 0;
}

/**
 * sized_copy_out() - copy a result to the caller
 * @theirs: the caller's structure. Fields that are unknown here become zero.
 * @their_size: its size; nothing is written beyond it
 * @ours: the result
 * @our_size: its size
 */
static inline void sized_copy_out(void *theirs, size_t their_size, const void *ours,
				  size_t our_size)
{
	memset(theirs, 0, their_size);
	memcpy(theirs, ours, their_size < our_size ? their_size : our_size);
}

#endif /* PERFMON_SIZED_H */

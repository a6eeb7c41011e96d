/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Takes fields from bytes that nobody vouches for. Past the end every field is
 * zero and the cursor is marked, so a decoder checks once, when it is done.
 */
#ifndef PFM_DATA_CURSOR_H
#define PFM_DATA_CURSOR_H

#include <stdbool.h>
#include <string.h>
#include <linux/types.h>

struct cursor {
	const char *at;
	size_t left;
	bool overrun;
};

/* Returns NULL if there are not that many items. */
static inline const void *take_array(struct cursor *cursor, __u64 nr, size_t item_size)
{
	const char *start = cursor->at;
	size_t size;

	if (cursor->overrun || __builtin_mul_overflow(nr, item_size, &size) ||
	    size > cursor->left) {
		cursor->overrun = true;
		return NULL;
	}
	cursor->at += size;
	cursor->left -= size;
	return start;
}

static inline void take_into(struct cursor *cursor, void *into, size_t size)
{
	const void *bytes = take_array(cursor, 1, size);

	if (bytes)
		memcpy(into, bytes, size);
	else
		memset(into, 0, size);
}

static inline __u32 take_u32(struct cursor *cursor)
{
	__u32 value;

	take_into(cursor, &value, sizeof(value));
	return value;
}

static inline __u64 take_u64(struct cursor *cursor)
{
	__u64 value;

	take_into(cursor, &value, sizeof(value));
	return value;
}

/* A string and its NUL. */
static inline const char *take_string(struct cursor *cursor)
{
	return take_array(cursor, strnlen(cursor->at, cursor->left) + 1, 1) ?: "";
}

/* Moves the next bytes to a cursor of their own. */
static inline struct cursor take_cursor(struct cursor *cursor, __u64 size)
{
	const char *bytes = take_array(cursor, size, 1);

	return (struct cursor){ .at = bytes ?: "", .left = bytes ? size : 0, .overrun = !bytes };
}

#endif /* PFM_DATA_CURSOR_H */

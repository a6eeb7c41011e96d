/* SPDX-License-Identifier: GPL-2.0 */
/* Trees for tsearch() whose items start with a __u32 key, such as a thread's ID. */
#ifndef PFM_NUMBERED_H
#define PFM_NUMBERED_H

#include <linux/types.h>
#include <stddef.h>

/* Returns NULL if no item has this number. */
void *numbered_find(void *const *tree, __u32 number);
/* Finds an item, or adds one of @size bytes that is zero but for its number. */
void *numbered_get(void **tree, __u32 number, size_t size);
/* Takes an item out of the tree, without freeing it. */
void numbered_remove(void **tree, const void *item);

#endif /* PFM_NUMBERED_H */

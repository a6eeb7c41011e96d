/* SPDX-License-Identifier: GPL-2.0 */
/* A set of address ranges with no overlaps, which can be copied at no cost. */
#ifndef PFM_SYMBOLS_RANGES_H
#define PFM_SYMBOLS_RANGES_H

#include <linux/types.h>

struct range {
	__u64 start;
	__u64 end;
	/* Where @start lies in @owner. */
	__u64 offset;
	void *owner;
};

/* All zeros is empty. */
struct ranges {
	struct range_node *root;
};

/* As mmap() does, it replaces what it overlaps and keeps what sticks out on each side. */
void ranges_add(struct ranges *ranges, struct range added);
/* The first range that ends above an address, or NULL. It lasts until the set changes. */
const struct range *ranges_from(const struct ranges *ranges, __u64 address);
/* The last range that starts at or below an address, or NULL. */
const struct range *ranges_up_to(const struct ranges *ranges, __u64 address);
/* The range that holds an address, or NULL. */
const struct range *ranges_find(const struct ranges *ranges, __u64 address);
/* Replaces the content of @to. Later changes to either set do not show in the other. */
void ranges_copy(struct ranges *to, const struct ranges *from);
void ranges_clear(struct ranges *ranges);

#endif /* PFM_SYMBOLS_RANGES_H */

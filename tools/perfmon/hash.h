/* SPDX-License-Identifier: GPL-2.0 */
/* Hash tables for what is looked up with every sample, where tsearch() is too slow. */
#ifndef PFM_HASH_H
#define PFM_HASH_H

#include <linux/types.h>
#include <stddef.h>

/* All zeros is empty. Each item starts with its key, which is a fixed number of words. */
struct hash {
	void **slots;
	size_t nr_slots;
	size_t nr;
};

/* The slot that has the item with this key, or the empty one where it would be. */
static inline void **hash_slot(const struct hash *hash, const __u64 *key, size_t words)
{
	__u64 mixed = 0;

	for (size_t i = 0; i < words; i++)
		mixed = (mixed ^ mixed >> 29 ^ key[i]) * 0x9e3779b97f4a7c15ULL;
	for (size_t at = mixed >> 32;; at++) {
		void **slot = &hash->slots[at & (hash->nr_slots - 1)];
		const __u64 *other = *slot;
		size_t same = 0;

		while (other && same < words && other[same] == key[same])
			same++;
		if (!other || same == words)
			return slot;
	}
}

/* Returns NULL if no item has this key. */
static inline void *hash_find(const struct hash *hash, const __u64 *key, size_t words)
{
	return hash->nr ? *hash_slot(hash, key, words) : NULL;
}

/* Adds an item of @size bytes that is zero but for its key, which must be new. */
void *hash_add(struct hash *hash, const __u64 *key, size_t words, size_t size);
/* Gives each item to @release, which is free() unless items own more. */
void hash_free(struct hash *hash, void (*release)(void *item));

#endif /* PFM_HASH_H */

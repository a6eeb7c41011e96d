// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "hash.h"
#include "util.h"

#define FIRST_SLOTS	16

static void grow(struct hash *hash, size_t words)
{
	struct hash old = *hash;

	hash->nr_slots = 2 * old.nr_slots ?: FIRST_SLOTS;
	hash->slots = xcalloc(hash->nr_slots, sizeof(*hash->slots));
	for (size_t i = 0; i < old.nr_slots; i++)
		if (old.slots[i])
			*hash_slot(hash, old.slots[i], words) = old.slots[i];
	free(old.slots);
}

void *hash_add(struct hash *hash, const __u64 *key, size_t words, size_t size)
{
	void *item = memcpy(xcalloc(1, size), key, words * sizeof(*key));

	if (2 * ++hash->nr > hash->nr_slots)
		grow(hash, words);
	*hash_slot(hash, key, words) = item;
	return item;
}

void hash_free(struct hash *hash, void (*release)(void *item))
{
	for (size_t i = 0; i < hash->nr_slots; i++)
		if (hash->slots[i])
			release(hash->slots[i]);
	free(hash->slots);
	*hash = (struct hash){};
}

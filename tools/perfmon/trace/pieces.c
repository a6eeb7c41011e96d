// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "pieces.h"
#include "symbols/ranges.h"

/* The trace of one thread or of one CPU, in which offsets run on. */
struct stream {
	__u64 key;
	/* The owners are the pieces. Each takes the place of the padding of the one before. */
	struct ranges offsets;
};

static __u64 key_of(__u32 cpu, __u32 tid)
{
	return cpu == PERFMON_NO_CPU ? tid : 1ULL << 32 | cpu;
}

void pieces_add(struct pieces *pieces, const struct auxtrace *piece)
{
	const struct range range = { piece->offset, piece->offset + piece->size, 0, (void *)piece };
	__u64 key = key_of(piece->cpu, piece->tid);
	struct stream *stream = hash_find(&pieces->streams, &key, 1) ?:
				hash_add(&pieces->streams, &key, 1, sizeof(*stream));

	if (range.start < range.end)
		ranges_add(&stream->offsets, range);
}

static const void *find_in(const struct pieces *pieces, __u64 key, const struct record *aux)
{
	const struct stream *stream = hash_find(&pieces->streams, &key, 1);
	const struct range *range = stream ? ranges_find(&stream->offsets, aux->aux.offset) : NULL;
	const struct auxtrace *piece;
	__u64 at;

	if (!range)
		return NULL;
	piece = range->owner;
	at = aux->aux.offset - piece->offset;
	return aux->aux.size <= piece->size - at ? (void *)piece + piece->header.size + at : NULL;
}

/* perf's recording of a thread may name the CPU in its records, too. */
const void *pieces_find(const struct pieces *pieces, const struct record *aux)
{
	return find_in(pieces, key_of(aux->cpu, aux->tid), aux) ?:
	       find_in(pieces, key_of(PERFMON_NO_CPU, aux->tid), aux);
}

static void stream_free(void *item)
{
	struct stream *stream = item;

	ranges_clear(&stream->offsets);
	free(stream);
}

void pieces_free(struct pieces *pieces)
{
	hash_free(&pieces->streams, stream_free);
}

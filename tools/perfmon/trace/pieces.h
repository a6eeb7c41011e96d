/* SPDX-License-Identifier: GPL-2.0 */
/* Finds a chunk's bytes among a recording's AUXTRACE records. */
#ifndef PFM_TRACE_PIECES_H
#define PFM_TRACE_PIECES_H

#include "data/decode.h"
#include "format.h"
#include "hash.h"

/* All zeros is empty. */
struct pieces {
	struct hash streams;
};

void pieces_add(struct pieces *pieces, const struct auxtrace *piece);
/* Returns the bytes that a PERF_RECORD_AUX announces, or NULL. */
const void *pieces_find(const struct pieces *pieces, const struct record *aux);
void pieces_free(struct pieces *pieces);

#endif /* PFM_TRACE_PIECES_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* A context's subscriptions to markers, which all its instances share. */
#ifndef _PERFMON_MARKERS_SUBSCRIBE_H
#define _PERFMON_MARKERS_SUBSCRIBE_H

#include "../context.h"

int pfm_write_markers(struct pfm_context *ctx, void *vector, unsigned int count);
void pfm_markers_unsubscribe(struct pfm_context *ctx);

/* Only a context with a ring can subscribe, which spares most the search of the bitmap. */
static inline bool pfm_has_markers(const struct pfm_context *ctx)
{
	return ctx->output.stream && !bitmap_empty(ctx->markers, PFM_MAX_MARKERS);
}

#endif /* _PERFMON_MARKERS_SUBSCRIBE_H */

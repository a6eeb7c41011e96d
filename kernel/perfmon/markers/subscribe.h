/* SPDX-License-Identifier: GPL-2.0 */
/* A context's subscriptions to markers, which all its instances share. */
#ifndef _PERFMON_MARKERS_SUBSCRIBE_H
#define _PERFMON_MARKERS_SUBSCRIBE_H

#include "../context.h"

int pfm_write_markers(struct pfm_context *ctx, void *vector, unsigned int count);
void pfm_markers_unsubscribe(struct pfm_context *ctx);

#endif /* _PERFMON_MARKERS_SUBSCRIBE_H */

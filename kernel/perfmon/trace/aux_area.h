/* SPDX-License-Identifier: GPL-2.0 */
/* The AUX area behind a context's ring, and the records that announce its trace. */
#ifndef _PERFMON_AUX_AREA_H
#define _PERFMON_AUX_AREA_H

#include <linux/perf_aux_client.h>

#include "../context.h"

/**
 * struct pfm_trace - the trace of a context that has an AUX area
 * @sink: that area
 * @client: while the context is attached with a trace unit on, or else NULL
 * @ctx: the context
 * @page: where the head and the tail are shared with the reader
 * @woken_at: the tail for which the reader was last woken
 * @id_policy: whether it may hold context IDs; see context_ids.c
 */
struct pfm_trace {
	struct perf_aux_sink sink;
	struct perf_aux_client *client;
	struct pfm_context *ctx;
	struct pfm_ring_page *page;
	u64 woken_at;
	atomic_t id_policy;
};

int pfm_aux_area_create(struct pfm_context *ctx, struct pfm_ring_page *page);
bool pfm_aux_area_readable(struct pfm_trace *trace);

#endif /* _PERFMON_AUX_AREA_H */

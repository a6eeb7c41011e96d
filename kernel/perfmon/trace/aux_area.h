/* SPDX-License-Identifier: GPL-2.0 */
/* The AUX areas behind a context's rings, and the records that announce their trace. */
#ifndef _PERFMON_AUX_AREA_H
#define _PERFMON_AUX_AREA_H

#include <linux/perf_aux_client.h>

#include "../context.h"

/**
 * struct pfm_aux_area - the trace that goes with one ring
 * @sink: its memory
 * @client: fills it while the context is attached with a unit on. NULL otherwise,
 *	and for a CPU that cannot be traced.
 * @inst: the instance that is being traced into it, or NULL
 * @page: where the head and the tail are shared with the reader
 * @woken_at: the tail for which the reader was last woken
 * @kept: if it overwrites: the start of the trace that is safe from the hardware
 * @held_until: @kept stays until the reader's tail is here
 *
 * While the context is attached, only the CPU that may write to the ring uses it.
 */
struct pfm_aux_area {
	struct perf_aux_sink sink;
	struct perf_aux_client *client;
	struct pfm_instance *inst;
	struct pfm_ring_page *page;
	u64 woken_at;
	u64 kept;
	u64 held_until;
} ____cacheline_aligned_in_smp;

/**
 * struct pfm_trace - the trace of a context that has AUX areas
 * @ctx: the context
 * @on: it has claimed a trace unit
 * @overwrites: its areas keep their newest trace, and not their oldest
 * @id_policy: whether it may hold context IDs; see context_ids.c
 * @nr_areas: length of @areas
 * @areas: one, or one for each CPU
 */
struct pfm_trace {
	struct pfm_context *ctx;
	bool on;
	bool overwrites;
	atomic_t id_policy;
	unsigned int nr_areas;
	struct pfm_aux_area areas[] __counted_by(nr_areas);
};

int pfm_aux_areas_create(struct pfm_context *ctx);
bool pfm_aux_areas_readable(struct pfm_trace *trace);
void pfm_aux_area_announce_gap(struct pfm_aux_area *area);
void pfm_aux_area_hold(struct pfm_aux_area *area);

#endif /* _PERFMON_AUX_AREA_H */

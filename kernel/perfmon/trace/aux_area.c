// SPDX-License-Identifier: GPL-2.0
/* The AUX area behind a context's ring, and the records that announce its trace. */

#include <linux/slab.h>

#include "../loss.h"
#include "../notify.h"
#include "../sampling/ring.h"
#include "aux_area.h"

#define GAP_FLAGS	(PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_COLLISION)

/*
 * The drivers interrupt at each half of the area, and only then can we wake the
 * reader. So wake it if a quarter is unread: with less than that, the next half
 * still fits, and leaves a quarter to spare.
 */
static bool aux_area_needs_reader(struct pfm_trace *trace, u64 *tail)
{
	/* Either a poller sees the new head, or announce_trace() sees that poller's tail. */
	smp_mb();
	*tail = READ_ONCE(trace->page->aux_tail);
	/* The sink's own head moves earlier, when a woken reader would find nothing yet. */
	return READ_ONCE(trace->page->aux_head) - *tail >= trace->sink.size / 4;
}

bool pfm_aux_area_readable(struct pfm_trace *trace)
{
	u64 tail;

	return aux_area_needs_reader(trace, &tail);
}

/* The driver has written @size more bytes, which end at the sink's head. */
static void announce_trace(struct perf_aux_sink *sink, u64 size, u64 flags)
{
	struct pfm_trace *trace = container_of(sink, struct pfm_trace, sink);
	struct pfm_instance *root = &trace->ctx->root;
	struct pfm_record record;
	u64 tail;

	if (flags & GAP_FLAGS)
		pfm_add_losses(trace->ctx, PFM_STATUS_TRACE_GAP);

	if (pfm_record_begin(&record, root, PERF_RECORD_AUX, 0, 3 * sizeof(u64))) {
		pfm_record_put(&record, sink->head - size);
		pfm_record_put(&record, size);
		pfm_record_put(&record, flags);
		pfm_record_end(&record);
	}
	/* A reader that acquires this head finds the records for all trace before it. */
	smp_store_release(&trace->page->aux_head, sink->head);

	if (aux_area_needs_reader(trace, &tail) && trace->woken_at != tail) {
		trace->woken_at = tail;
		pfm_notify(root);
	}
}

static void announce_hardware_id(struct perf_aux_sink *sink, u64 hw_id)
{
	struct pfm_instance *root = &container_of(sink, struct pfm_trace, sink)->ctx->root;
	struct pfm_record record;

	if (pfm_record_begin(&record, root, PERF_RECORD_AUX_OUTPUT_HW_ID, 0, sizeof(hw_id))) {
		pfm_record_put(&record, hw_id);
		pfm_record_end(&record);
	}
}

/**
 * pfm_aux_area_create - give a new context its trace
 * @ctx: the context
 * @page: its ring's page, which says where the area is, and is not mapped yet
 *
 * Return: 0 or -ENOMEM.
 */
int pfm_aux_area_create(struct pfm_context *ctx, struct pfm_ring_page *page)
{
	struct pfm_trace *trace = kzalloc(sizeof(*trace), GFP_KERNEL_ACCOUNT);

	if (!trace)
		return -ENOMEM;

	trace->sink = (struct perf_aux_sink) {
		.base = (void *)page + page->aux_offset,
		.size = page->aux_size,
		.tail = &page->aux_tail,
		.output = announce_trace,
		.output_id = announce_hardware_id,
	};
	trace->ctx = ctx;
	trace->page = page;
	trace->woken_at = U64_MAX;
	ctx->trace = trace;
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * The AUX areas behind a context's rings, and the records that announce their trace.
 *
 * The drivers never write past a tail. That is the reader's, unless the area
 * overwrites. Then we keep the tail half an area behind the head ourselves, and
 * so the newest half is whole at all times, even while the hardware runs.
 */

#include <linux/slab.h>

#include "../loss.h"
#include "../notify.h"
#include "../sampling/ring.h"
#include "aux_area.h"

#define GAP_FLAGS	(PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_COLLISION)

static struct pfm_aux_area *area_of(struct perf_aux_sink *sink)
{
	return container_of(sink, struct pfm_aux_area, sink);
}

/*
 * The drivers interrupt at each half of the area, and only then can we wake the
 * reader. So wake it if a quarter is unread: with less than that, the next half
 * still fits, and leaves a quarter to spare.
 */
static bool aux_area_needs_reader(struct pfm_aux_area *area, u64 *tail)
{
	/* Either a poller sees the new head, or announce_trace() sees that poller's tail. */
	smp_mb();
	*tail = READ_ONCE(area->page->aux_tail);
	/* The sink's own head moves earlier, when a woken reader would find nothing yet. */
	return READ_ONCE(area->page->aux_head) - *tail >= area->sink.size / 4;
}

bool pfm_aux_areas_readable(struct pfm_trace *trace)
{
	u64 tail;

	for (unsigned int i = 0; i < trace->nr_areas && !trace->overwrites; i++)
		if (aux_area_needs_reader(&trace->areas[i], &tail))
			return true;
	return false;
}

/* The driver has written @size more bytes, which end at the sink's head. */
static void announce_trace(struct perf_aux_sink *sink, u64 size, u64 flags)
{
	struct pfm_aux_area *area = area_of(sink);
	struct pfm_instance *inst = area->inst;
	struct pfm_record record;
	bool announced;
	u64 tail;

	announced = pfm_record_begin(&record, inst, PERF_RECORD_AUX, 0, 3 * sizeof(u64));
	if (announced) {
		pfm_record_put(&record, sink->head - size);
		pfm_record_put(&record, size);
		pfm_record_put(&record, flags);
		pfm_record_end(&record);
	}
	/* Without its record, nobody can tell whose trace a chunk is. */
	if (flags & GAP_FLAGS || !announced)
		pfm_add_losses(inst->ctx, PFM_STATUS_TRACE_GAP);
	/* A reader that acquires this head finds the records for all trace before it. */
	smp_store_release(&area->page->aux_head, sink->head);

	if (!inst->ctx->trace->overwrites && aux_area_needs_reader(area, &tail) &&
	    area->woken_at != tail) {
		area->woken_at = tail;
		pfm_notify(inst);
	}
}

/* The instance of @area runs on a CPU that cannot be traced. */
void pfm_aux_area_announce_gap(struct pfm_aux_area *area)
{
	announce_trace(&area->sink, 0, PERF_AUX_FLAG_TRUNCATED);
}

static void announce_hardware_id(struct perf_aux_sink *sink, u64 hw_id)
{
	struct pfm_record record;

	if (pfm_record_begin(&record, area_of(sink)->inst, PERF_RECORD_AUX_OUTPUT_HW_ID, 0,
			     sizeof(hw_id))) {
		pfm_record_put(&record, hw_id);
		pfm_record_end(&record);
	}
}

static u64 tail_of_reader(struct perf_aux_sink *sink)
{
	return READ_ONCE(area_of(sink)->page->aux_tail);
}

static u64 tail_behind_newest_half(struct perf_aux_sink *sink)
{
	struct pfm_aux_area *area = area_of(sink);
	u64 tail = tail_of_reader(sink);

	if (tail & PFM_AUX_HOLD || tail < area->held_until)
		return area->kept;

	area->held_until = 0;
	area->kept = sink->head - min_t(u64, sink->head, sink->size / 2);
	WRITE_ONCE(area->page->aux_kept, area->kept);
	/* A reader that copies bytes which are being written over then sees this value. */
	smp_mb();
	return area->kept;
}

/* Keeps what an overwriting @area has now until its reader has had it. */
void pfm_aux_area_hold(struct pfm_aux_area *area)
{
	area->held_until = area->sink.head;
}

/**
 * pfm_aux_areas_create - give a new context its trace
 * @ctx: the context, whose rings' pages say where the areas are, and are not mapped yet
 *
 * Return: 0 or -ENOMEM.
 */
int pfm_aux_areas_create(struct pfm_context *ctx)
{
	struct pfm_stream *stream = ctx->output.stream;
	struct pfm_trace *trace;

	trace = kvzalloc(struct_size(trace, areas, stream->nr_rings), GFP_KERNEL_ACCOUNT);
	if (!trace)
		return -ENOMEM;

	trace->ctx = ctx;
	trace->overwrites = stream->flags & PFM_RING_AUX_OVERWRITE;
	trace->nr_areas = stream->nr_rings;
	for (unsigned int i = 0; i < trace->nr_areas; i++) {
		struct pfm_ring_page *page = stream->rings[i].page;
		struct pfm_aux_area *area = &trace->areas[i];

		area->sink = (struct perf_aux_sink) {
			.base = (void *)page + page->aux_offset,
			.size = page->aux_size,
			/* A reader may want the newest trace at any time. */
			.polled = trace->overwrites,
			.tail = trace->overwrites ? tail_behind_newest_half : tail_of_reader,
			.output = announce_trace,
			.output_id = announce_hardware_id,
		};
		area->page = page;
		area->woken_at = U64_MAX;
	}
	ctx->trace = trace;
	return 0;
}

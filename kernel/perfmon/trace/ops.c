// SPDX-License-Identifier: GPL-2.0
/*
 * Hardware trace as an extension: when a context's trace unit runs.
 *
 * Trace flows exactly when an instance is started and loaded, so whatever makes
 * counts final, a ptrace stop included, makes the trace final too. It ignores
 * masking and event sets, because those change in NMIs, where the drivers
 * cannot be called.
 *
 * A chunk never spans a context switch, not even in a CPU's context. So its
 * record names the thread that all of it belongs to, and no reader needs the
 * hardware's context IDs, which a container may not have.
 */

#include <linux/init.h>
#include <linux/slab.h>

#include "../extension.h"
#include "../sampling/ring.h"
#include "clients.h"
#include "context_ids.h"
#include "units.h"

static int pfm_trace_create(struct pfm_context *ctx, const struct pfm_format_request *request)
{
	struct pfm_stream *stream = ctx->output.stream;
	int err;

	if (!stream || !stream->rings[0].page->aux_size)
		return 0;
	err = pfm_aux_areas_create(ctx);
	if (!err)
		pfm_watch(&ctx->root, PFM_EXT_TRACE, true);
	return err;
}

static void pfm_trace_destroy(struct pfm_context *ctx)
{
	kvfree(ctx->trace);
}

static int pfm_trace_allow(struct pfm_context *ctx, enum pfm_use use)
{
	if (!ctx->trace)
		return 0;
	/* The first attach is judged by its claim, once the gate has let it through. */
	if (use == PFM_USE_ATTACH)
		return pfm_is_attached(ctx) ? pfm_trace_may_attach(ctx) : 0;
	if (use == PFM_USE_MAP)
		return pfm_trace_allow_map(ctx->trace);
	return pfm_trace_allow_caller(ctx->trace);
}

static bool pfm_trace_readable(struct pfm_context *ctx)
{
	return ctx->trace && pfm_aux_areas_readable(ctx->trace);
}

/* Return: the area that @inst would be traced into on this CPU. */
static struct pfm_aux_area *local_area(struct pfm_instance *inst)
{
	struct pfm_trace *trace = inst->ctx->trace;

	return &trace->areas[trace->nr_areas > 1 ? smp_processor_id() : 0];
}

/* The idle thread has no user mode, and powers the CPU down, trace unit and all. */
static bool traces_current_thread(struct pfm_instance *inst)
{
	return inst->ctx->trace->on && pfm_is_recording(inst) &&
	       (inst->task || (!is_idle_task(current) && !pfm_current_hides_from(inst)));
}

static void pfm_trace_start(struct pfm_instance *inst)
{
	struct pfm_aux_area *area = local_area(inst);

	if (area->inst || !traces_current_thread(inst))
		return;
	area->inst = inst;
	if (area->client)
		perf_aux_client_start(area->client);
	else
		pfm_aux_area_announce_gap(area);
}

/* An instance that is not loaded can be unloaded again, from any CPU. */
static void pfm_trace_stop(struct pfm_instance *inst)
{
	struct pfm_aux_area *area = local_area(inst);

	if (area->inst != inst)
		return;
	if (area->client)
		perf_aux_client_stop(area->client);
	area->inst = NULL;
}

/*
 * A chunk of trace is decoded with the mappings that precede its record. So a
 * chunk must end before the record of a mapping that may replace its code.
 */
static void pfm_trace_split(struct pfm_instance *inst)
{
	pfm_trace_stop(inst);
	pfm_trace_start(inst);
}

/* Other threads would write over the way to the crash before the reader has woken. */
static void pfm_trace_keep_crash(struct pfm_instance *inst)
{
	pfm_aux_area_hold(local_area(inst));
}

static const struct pfm_extension trace_extension __initconst = {
	.init		= pfm_trace_units_init,
	.create		= pfm_trace_create,
	.destroy	= pfm_trace_destroy,
	.allow		= pfm_trace_allow,
	.claim		= pfm_trace_claim,
	.release	= pfm_trace_release,
	.write_pmc	= pfm_trace_write_pmc,
	.readable	= pfm_trace_readable,
	.on = {
		.load	= pfm_trace_start,
		.unload	= pfm_trace_stop,
		.arrive	= pfm_trace_start,
		.leave	= pfm_trace_stop,
		.split	= pfm_trace_split,
		.crash	= pfm_trace_keep_crash,
	},
};

static int __init register_trace(void)
{
	pfm_extension_register(PFM_EXT_TRACE, &trace_extension);
	return 0;
}
core_initcall(register_trace);

// SPDX-License-Identifier: GPL-2.0
/*
 * Hardware trace as an extension: when a context has a trace unit, and when that runs.
 *
 * Trace flows exactly when the root is started and loaded, so whatever makes
 * counts final, a ptrace stop included, makes the trace final too. It ignores
 * masking and event sets, because those change in NMIs, where the drivers
 * cannot be called.
 *
 * The client, which is our handle on perf's driver, comes and goes under the
 * context's lock. perf takes the CPU hotplug lock to make an event, which the
 * lock order allows there.
 */

#include <linux/init.h>
#include <linux/slab.h>

#include "../extension.h"
#include "../locking.h"
#include "../sampling/ring.h"
#include "context_ids.h"
#include "units.h"

static int pfm_trace_create(struct pfm_context *ctx, const struct pfm_format_request *request)
{
	struct pfm_stream *stream = ctx->output.stream;
	int err;

	if (!stream || !stream->rings[0].page->aux_size)
		return 0;
	err = pfm_aux_area_create(ctx, stream->rings[0].page);
	if (!err)
		pfm_watch(&ctx->root, PFM_EXT_TRACE, true);
	return err;
}

static void pfm_trace_destroy(struct pfm_context *ctx)
{
	kfree(ctx->trace);
}

/* An attach is judged in pfm_trace_claim(), once the gate has let it through. */
static int pfm_trace_allow(struct pfm_context *ctx, enum pfm_use use)
{
	if (!ctx->trace || use == PFM_USE_ATTACH)
		return 0;
	if (use == PFM_USE_MAP)
		return pfm_trace_allow_map(ctx->trace);
	return pfm_trace_allow_caller(ctx->trace);
}

static bool pfm_trace_readable(struct pfm_context *ctx)
{
	return ctx->trace && pfm_aux_area_readable(ctx->trace);
}

static void pfm_trace_start(struct pfm_instance *root)
{
	struct perf_aux_client *client = root->ctx->trace->client;

	if (client)
		perf_aux_client_start(client);
}

static void pfm_trace_stop(struct pfm_instance *root)
{
	struct perf_aux_client *client = root->ctx->trace->client;

	if (client)
		perf_aux_client_stop(client);
}

/*
 * A chunk of trace is decoded with the mappings that precede its record. So the
 * old program's last chunk must end before the new program is recorded.
 */
static void pfm_trace_split_at_exec(struct pfm_instance *root)
{
	pfm_trace_stop(root);
	if (pfm_is_started(root))
		pfm_trace_start(root);
}

/* Reserves the trace unit that @ctx has on, if any, for @task. */
static int pfm_trace_claim(struct pfm_context *ctx, struct task_struct *task)
{
	struct perf_aux_source source = {};
	struct perf_aux_client *client;
	int err;

	if (!ctx->trace)
		return 0;
	err = pfm_trace_allow_caller(ctx->trace) ?: pfm_trace_source(ctx, &source);
	if (err || !source.pmu)
		return err;

	client = perf_aux_client_create(task, &source, &ctx->trace->sink);
	if (IS_ERR(client))
		return PTR_ERR(client);
	ctx->trace->client = client;
	return 0;
}

static int stop_and_drop_client(struct pfm_instance *root, void *unused)
{
	pfm_trace_stop(root);
	root->ctx->trace->client = NULL;
	return 0;
}

/* Announces the last of the trace, and gives the hardware back. */
static void pfm_trace_release(struct pfm_context *ctx)
{
	struct perf_aux_client *client = ctx->trace ? ctx->trace->client : NULL;

	if (client) {
		pfm_instance_change(&ctx->root, stop_and_drop_client, NULL);
		perf_aux_client_destroy(client);
	}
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
		.exec	= pfm_trace_split_at_exec,
	},
};

static int __init register_trace(void)
{
	pfm_extension_register(PFM_EXT_TRACE, &trace_extension);
	return 0;
}
core_initcall(register_trace);

// SPDX-License-Identifier: GPL-2.0
/*
 * Getting a context its handles on perf's trace drivers, and giving them back.
 *
 * Each AUX area has a client. A following context so has one for each CPU, which
 * serves whichever of its threads runs there, and a new thread needs nothing.
 *
 * Clients come and go under the context's lock, while no instance is attached.
 * perf takes the CPU hotplug lock to make an event, which the lock order allows.
 */

#include "../extension.h"
#include "clients.h"
#include "context_ids.h"
#include "units.h"

static int source_for_caller(struct pfm_context *ctx, struct perf_aux_source *source)
{
	return pfm_trace_allow_caller(ctx->trace) ?: pfm_trace_source(ctx, source);
}

/* Return: 0 if the caller may have the trace that @ctx is set up for, or -errno. */
int pfm_trace_may_attach(struct pfm_context *ctx)
{
	struct perf_aux_source source = {};

	return source_for_caller(ctx, &source);
}

static int open_client(struct pfm_aux_area *area, struct task_struct *task, int cpu,
		       const struct perf_aux_source *source)
{
	struct perf_aux_client *client = perf_aux_client_create(task, cpu, source, &area->sink);

	if (!IS_ERR(client))
		area->client = client;
	return PTR_ERR_OR_ZERO(client);
}

/* A CPU without the unit, or without a path to a sink, is a gap and no error. */
static int open_per_cpu_clients(struct pfm_trace *trace, struct task_struct *task,
				const struct perf_aux_source *source)
{
	bool any = false;
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		int err = open_client(&trace->areas[cpu], task, cpu, source);

		if (err && err != -ENODEV)
			return err;
		any |= !err;
		cond_resched();
	}
	return any ? 0 : -ENODEV;
}

/* Reserves the trace unit that @ctx has on, if any, for @task or else for @cpu. */
int pfm_trace_claim(struct pfm_context *ctx, struct task_struct *task, int cpu)
{
	struct perf_aux_source source __uninitialized;
	struct pfm_trace *trace = ctx->trace;
	int err;

	if (!trace)
		return 0;
	source = (struct perf_aux_source) {};
	/* Its last CPU may have gone offline. */
	pfm_trace_release(ctx);
	err = source_for_caller(ctx, &source);
	if (err || !source.pmus)
		return err;

	trace->on = true;
	/* A CPU's chunks end with each thread, so that every chunk is one thread's. */
	if (ctx->flags & PFM_FL_SYSTEM_WIDE)
		pfm_want_switches(true);
	if (ctx->flags & PFM_FL_FOLLOW)
		return open_per_cpu_clients(trace, task, &source);
	err = open_client(trace->areas, task, cpu, &source);
	/* The machine has the unit, as its registers could be written. So this is a gap too. */
	return !task && err == -ENODEV ? 0 : err;
}

void pfm_trace_release(struct pfm_context *ctx)
{
	struct pfm_trace *trace = ctx->trace;

	if (!trace || !trace->on)
		return;

	trace->on = false;
	if (ctx->flags & PFM_FL_SYSTEM_WIDE)
		pfm_want_switches(false);
	for (unsigned int i = 0; i < trace->nr_areas; i++) {
		struct pfm_aux_area *area = &trace->areas[i];

		if (area->client)
			perf_aux_client_destroy(area->client);
		area->client = NULL;
	}
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Hardware trace of a thread, into the AUX area behind its ring.
 *
 * Trace flows exactly when its context is started and loaded, so whatever makes
 * counts final, a ptrace stop included, makes it final too. It ignores masking
 * and event sets: those change in NMIs, where the drivers cannot be called.
 *
 * The client changes hands under the monitor's lock and with the right to the
 * context (target.c), but never under pfm_attach_lock: perf takes the hotplug
 * lock to make an event.
 */

#include <linux/perf_aux_client.h>
#include <linux/slab.h>

#include "notify.h"
#include "ring.h"
#include "target.h"
#include "trace.h"

#define GAP_FLAGS	(PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_COLLISION)

/*
 * Context IDs are PIDs of the root namespace. Neither of the last two states is
 * ever left, as old trace stays in the AUX area and a mapping cannot be recalled.
 */
enum secrecy {
	UNDECIDED,
	HAS_IDS,
	MAPPED_IN_CONTAINER,
};

/**
 * struct pfm_trace - the trace of a context that has an AUX area
 * @sink: that area
 * @client: while it is attached with a trace unit on, or else NULL
 * @ctx: the context
 * @page: where the head and the tail are shared with the reader
 * @woken_at: the tail for which the reader was last woken
 * @secrecy: an &enum secrecy
 */
struct pfm_trace {
	struct perf_aux_sink sink;
	struct perf_aux_client *client;
	struct pfm_context *ctx;
	struct pfm_ring_page *page;
	u64 woken_at;
	atomic_t secrecy;
};

/*
 * The drivers interrupt at each half of the area. A reader that has less than a
 * quarter to read at one such point still has a quarter to spare at the next.
 */
static bool wants_reader(struct pfm_trace *trace, u64 *tail)
{
	/* Either a poller sees the new head, or output() sees that poller's tail. */
	smp_mb();
	*tail = READ_ONCE(trace->page->aux_tail);
	return READ_ONCE(trace->sink.head) - *tail >= trace->sink.size / 4;
}

bool pfm_trace_readable(struct pfm_context *ctx)
{
	u64 tail;

	return wants_reader(ctx->trace, &tail);
}

static void output(struct perf_aux_sink *sink, u64 size, u64 flags)
{
	struct pfm_trace *trace = container_of(sink, struct pfm_trace, sink);
	struct pfm_record record;
	u64 tail;

	if (flags & GAP_FLAGS)
		atomic_or(PFM_STATUS_TRACE_GAP, &trace->ctx->monitor->status);

	if (pfm_record_begin(&record, trace->ctx, PERF_RECORD_AUX, 0, 3 * sizeof(u64))) {
		pfm_record_put(&record, sink->head - size);
		pfm_record_put(&record, size);
		pfm_record_put(&record, flags);
		pfm_record_end(&record);
	}
	/* A reader that acquires this head finds the records for all before it. */
	smp_store_release(&trace->page->aux_head, sink->head);

	if (wants_reader(trace, &tail) && trace->woken_at != tail) {
		trace->woken_at = tail;
		pfm_notify(trace->ctx);
	}
}

static void output_id(struct perf_aux_sink *sink, u64 hw_id)
{
	struct pfm_trace *trace = container_of(sink, struct pfm_trace, sink);
	struct pfm_record record;

	if (pfm_record_begin(&record, trace->ctx, PERF_RECORD_AUX_OUTPUT_HW_ID, 0, sizeof(hw_id))) {
		pfm_record_put(&record, hw_id);
		pfm_record_end(&record);
	}
}

/**
 * pfm_trace_create - give a new context an AUX area
 * @ctx: a root, whose monitor frees the trace
 * @page: its ring's page, at the start of its buffer
 * @offset: of the area in that buffer
 * @size: of the area
 *
 * Return: 0 or -ENOMEM.
 */
int pfm_trace_create(struct pfm_context *ctx, struct pfm_ring_page *page, size_t offset,
		     size_t size)
{
	struct pfm_trace *trace = kzalloc(sizeof(*trace), GFP_KERNEL_ACCOUNT);

	if (!trace)
		return -ENOMEM;

	trace->sink = (struct perf_aux_sink) {
		.base = (void *)page + offset,
		.size = size,
		.tail = &page->aux_tail,
		.output = output,
		.output_id = output_id,
	};
	trace->ctx = ctx;
	trace->page = page;
	trace->woken_at = U64_MAX;
	page->aux_offset = offset;
	page->aux_size = size;
	ctx->trace = trace;
	return 0;
}

/* Reserves the trace unit that @ctx has on, if any, before it is attached to @task. */
int pfm_trace_attach(struct pfm_context *ctx, struct task_struct *task)
{
	struct perf_aux_source source = {};
	struct perf_aux_client *client;
	int err = pfm_trace_allow(ctx) ?: pfm_trace_source(ctx, &source);

	if (err || !source.pmu)
		return err;

	client = perf_aux_client_create(task, &source, &ctx->trace->sink);
	if (IS_ERR(client))
		return PTR_ERR(client);
	ctx->trace->client = client;
	return 0;
}

static int take_client(struct pfm_context *ctx, void *unused)
{
	pfm_trace_stop(ctx);
	ctx->trace->client = NULL;
	return 0;
}

/* Announces the last of the trace, and gives the hardware back. May sleep. */
void pfm_trace_detach(struct pfm_context *ctx)
{
	struct perf_aux_client *client = ctx->trace->client;

	if (client) {
		pfm_context_change(ctx, take_client, NULL);
		perf_aux_client_destroy(client);
	}
}

/* The caller of these two has the right to @ctx, and is not in an NMI. */
void pfm_trace_stop(struct pfm_context *ctx)
{
	if (ctx->trace->client)
		perf_aux_client_stop(ctx->trace->client);
}

void pfm_trace_update(struct pfm_context *ctx)
{
	if (ctx->trace->client && ctx->started && ctx->target && ctx->target->cpu >= 0)
		perf_aux_client_start(ctx->trace->client);
	else
		pfm_trace_stop(ctx);
}

/* Return: 0 if @state is now that of @ctx for good, or -EXDEV if the other one is. */
static int settle(struct pfm_context *ctx, enum secrecy state)
{
	enum secrecy old = atomic_cmpxchg(&ctx->trace->secrecy, UNDECIDED, state);

	return old == UNDECIDED || old == state ? 0 : -EXDEV;
}

/* Return: 0 if @ctx may capture context IDs, or -EXDEV. */
int pfm_trace_claim_ids(struct pfm_context *ctx)
{
	struct pfm_monitor *mon = ctx->monitor;

	return mon->privileged && mon->pid_ns == &init_pid_ns ? settle(ctx, HAS_IDS) : -EXDEV;
}

/* Return: 0 if the caller may attach or read @ctx, or -EXDEV. */
int pfm_trace_allow(struct pfm_context *ctx)
{
	if (task_is_in_init_pid_ns(current))
		return 0;
	return atomic_read(&ctx->trace->secrecy) == HAS_IDS ? -EXDEV : 0;
}

/* Return: 0 if the caller may map @ctx, or -EXDEV. */
int pfm_trace_allow_map(struct pfm_context *ctx)
{
	return task_is_in_init_pid_ns(current) ? 0 : settle(ctx, MAPPED_IN_CONTAINER);
}

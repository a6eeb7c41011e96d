// SPDX-License-Identifier: GPL-2.0
/* Start, stop and restart. */

#include "cpu.h"
#include "follow.h"
#include "marker.h"
#include "monitor.h"
#include "notify.h"

/* In this order, a context that subscribes to the markers sees both of its own. */
static __always_inline void set_started(struct pfm_context *ctx, bool started)
{
	if (!started)
		pfm_mark_state(perfmon_stop, ctx);
	ctx->started = started;
	if (started)
		pfm_mark_state(perfmon_start, ctx);
}

static int apply(struct pfm_context *ctx, void *arg)
{
	int state = *(int *)arg;

	if (!ctx->target || (state == PFM_ST_START_ON_EXEC && !ctx->task))
		return -EINVAL;

	set_started(ctx, state == PFM_ST_START);
	ctx->start_on_exec = state == PFM_ST_START_ON_EXEC;
	return 0;
}

/* Starts or stops a context of the calling thread. Needs no lock. */
void pfm_set_own_state(struct pfm_context *ctx, int state)
{
	struct pfm_cpu *cpu;

	guard(irq)();

	cpu = pfm_cpu_enter();
	ctx->start_on_exec = false;
	if (state == PFM_ST_STOP) {
		pfm_context_unload(ctx, pfm_now());
		set_started(ctx, false);
	} else if (!ctx->started) {
		set_started(ctx, true);
		pfm_context_load(ctx, pfm_now());
	}
	pfm_cpu_leave(cpu);
}

/* Any state, for any context, under its monitor's lock. */
int pfm_set_state(struct pfm_context *ctx, int state)
{
	int err;

	if (state != PFM_ST_RESTART) {
		err = pfm_context_change(ctx, apply, &state);
		if (!err && state != PFM_ST_STOP)
			pfm_follow_started(ctx->monitor);
		return err;
	}

	/* Leave a running target alone if there is nothing to restart. */
	if (!READ_ONCE(ctx->masked))
		return -EBUSY;

	err = pfm_context_change(ctx, pfm_restart, NULL);
	if (!err && ctx->monitor->flags & PFM_FL_NOTIFY_BLOCK)
		pfm_unblock(ctx->task);
	return err;
}

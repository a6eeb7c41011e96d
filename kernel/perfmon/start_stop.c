// SPDX-License-Identifier: GPL-2.0
/* Starting, stopping and restarting a context. */

#include "follow.h"
#include "interrupt.h"
#include "locking.h"
#include "notify.h"
#include "run.h"
#include "start_stop.h"
#include "state.h"

/**
 * pfm_set_own_state - start or stop an instance that is on the calling thread
 * @inst: the instance
 * @state: PFM_ST_START or PFM_ST_STOP
 *
 * This needs no lock, as the gate lets nobody else change a running thread's
 * instance.
 */
void pfm_set_own_state(struct pfm_instance *inst, int state)
{
	struct pfm_cpu *cpu;

	guard(irq)();

	cpu = pfm_cpu_enter();
	if (state == PFM_ST_STOP) {
		pfm_instance_unload(inst, pfm_now());
		pfm_state_set(inst, PFM_STOPPED);
	} else if (inst->state != PFM_STARTED) {
		pfm_state_set(inst, PFM_STARTED);
		pfm_instance_load(inst, pfm_now());
	}
	pfm_cpu_leave(cpu);
}

static int set_held_state(struct pfm_instance *root, void *arg)
{
	enum pfm_state state = *(enum pfm_state *)arg;

	if (!root->target || (state == PFM_STARTS_AT_EXEC && !root->task))
		return -EINVAL;
	pfm_state_set(root, state);
	return 0;
}

static int start_or_stop_context(struct pfm_context *ctx, enum pfm_state state)
{
	int err = pfm_instance_change(&ctx->root, set_held_state, &state);

	if (!err && state != PFM_STOPPED)
		pfm_follow_check_start(ctx);
	return err;
}

static int restart_held_root(struct pfm_instance *root, void *unused)
{
	return pfm_overflow_ops()->restart(root);
}

static int restart_context(struct pfm_context *ctx)
{
	struct pfm_instance *root = &ctx->root;
	int err;

	/* A restart passes no gate, so it must not disturb a target that is counting. */
	if (!pfm_is_masked(root))
		return -EBUSY;

	err = pfm_instance_change(root, restart_held_root, NULL);
	if (!err && ctx->flags & PFM_FL_NOTIFY_BLOCK)
		pfm_unblock(root->task);
	return err;
}

/**
 * pfm_set_state - start, stop or restart a context on any target
 * @ctx: the context, whose lock the caller has
 * @state: PFM_ST_*
 *
 * Return: 0 or -errno.
 */
int pfm_set_state(struct pfm_context *ctx, int state)
{
	switch (state) {
	case PFM_ST_START:
		return start_or_stop_context(ctx, PFM_STARTED);
	case PFM_ST_STOP:
		return start_or_stop_context(ctx, PFM_STOPPED);
	case PFM_ST_START_ON_EXEC:
		return start_or_stop_context(ctx, PFM_STARTS_AT_EXEC);
	default:
		return restart_context(ctx);
	}
}

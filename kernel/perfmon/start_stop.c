// SPDX-License-Identifier: GPL-2.0
/* Starting, stopping and restarting a context. */

#include "follow.h"
#include "interrupt.h"
#include "locking.h"
#include "notify.h"
#include "park.h"
#include "run.h"
#include "start_stop.h"
#include "state.h"

static inline void start_own(struct pfm_instance *inst)
{
	struct pfm_cpu *cpu;

	guard(irq)();

	cpu = __pfm_cpu_enter();
	if (inst->state != PFM_STARTED) {
		u64 now;

		pfm_state_set(inst, PFM_STARTED);
		now = pfm_now();
		if (!pfm_unpark(cpu, inst, now) && !pfm_instance_resume(inst, cpu, now))
			pfm_instance_load(inst, now);
	}
	pfm_cpu_leave(cpu);
}

static inline void stop_own(struct pfm_instance *inst, bool may_park)
{
	struct pfm_cpu *cpu;
	u64 now;

	guard(irq)();

	cpu = pfm_cpu_enter();
	now = pfm_now();
	if (!may_park || !pfm_park(cpu, inst, now))
		pfm_instance_unload(inst, now);
	pfm_state_set(inst, PFM_STOPPED);
	pfm_cpu_leave(cpu);
}

/**
 * pfm_start_own - start an instance that is on the calling thread
 * @inst: the instance
 *
 * This needs no lock, as the gate lets nobody else change a running thread's
 * instance.
 *
 * Context: may sleep.
 */
void pfm_start_own(struct pfm_instance *inst)
{
	if (unlikely(inst->watched_by))
		pfm_tell_extensions(enable, inst, true);
	start_own(inst);
}

/* Likewise stops it. If it is about @to_be_read, parking it would save nothing. */
void pfm_stop_own(struct pfm_instance *inst, bool to_be_read)
{
	stop_own(inst, !to_be_read && !inst->watched_by);
	if (unlikely(inst->watched_by))
		pfm_tell_extensions(enable, inst, false);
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
	struct pfm_instance *root = &ctx->root;
	int err;

	if (root->watched_by && state == PFM_STARTED)
		pfm_tell_extensions(enable, root, true);
	err = pfm_instance_change(root, set_held_state, &state);
	if (root->watched_by && !pfm_is_started(root))
		pfm_tell_extensions(enable, root, false);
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

// SPDX-License-Identifier: GPL-2.0
/*
 * Putting off most of the work of a thread's own stop.
 *
 * A thread that stops its context mostly starts it again soon. So the stop only
 * *parks* the instance: its counters cease to count, and the time is noted. If the
 * start is what comes next, it has them count on, and neither call reads or loads
 * a counter. Anything else on that CPU begins with pfm_cpu_enter(), which finishes
 * the stop as of the time that was noted. So no other code sees a parked instance,
 * and perf gets its counters as soon as it asks.
 *
 * The exception is another thread, which reads what was published and does not enter
 * that CPU. The first to do so has the instance publish, and forbids further parking.
 */

#include "interrupt.h"
#include "locking.h"
#include "park.h"
#include "run.h"
#include "set.h"

static noinline bool allow_parking(struct pfm_instance *inst)
{
	/* Copies are read by others in any case, and hooks write records without entering. */
	if (inst->ctx->flags & (PFM_FL_FOLLOW | PFM_FL_SMPL_FMT) ||
	    READ_ONCE(inst->parking) == PFM_PARKING_FORBIDDEN)
		return false;
	return cmpxchg(&inst->parking, PFM_PARKING_UNTRIED, PFM_PARKING_ALLOWED) ==
	       PFM_PARKING_UNTRIED;
}

/**
 * pfm_park - stop the counters of the caller's instance, and leave the rest for later
 * @cpu: this CPU
 * @inst: the instance, which no extension watches
 * @now: the time
 *
 * That is only for a set which merely counts. An overflow must have been handled by
 * the time that a stop returns, and a software counter cannot be stopped.
 *
 * Return: whether it has been done.
 */
bool pfm_park(struct pfm_cpu *cpu, struct pfm_instance *inst, u64 now)
{
	const struct pfm_set *set = inst->active;
	const struct pfm_counting_ops *ops;

	if (!pfm_only_counts(inst) || set->overflowing)
		return false;

	ops = &inst->regs->hardware->counting;
	if (!ops->park ||
	    (unlikely(READ_ONCE(inst->parking) != PFM_PARKING_ALLOWED) && !allow_parking(inst)) ||
	    !ops->park(set->hardware, inst->counters))
		return false;

	cpu->parked = inst;
	cpu->parked_at = now;
	return true;
}

/* Return: whether @inst was parked, and counts again. If not, no instance is parked now. */
bool pfm_unpark(struct pfm_cpu *cpu, struct pfm_instance *inst, u64 now)
{
	if (likely(cpu->parked == inst) &&
	    inst->regs->hardware->counting.resume(inst->active->hardware, inst->counters)) {
		cpu->parked = NULL;
		pfm_instance_skip_time(inst, cpu->parked_at, now);
		return true;
	}
	if (cpu->parked)
		pfm_finish_stop(cpu);
	return false;
}

/* Until the caller unlocks @ctx, what its root publishes is as if it had never been parked. */
void pfm_publish_parked(struct pfm_context *ctx)
{
	struct pfm_instance *root = &ctx->root;
	enum pfm_parking parking = READ_ONCE(root->parking);

	if (!READ_ONCE(root->task) || parking == PFM_PARKING_FORBIDDEN)
		return;
	if (!pfm_is_mine(root))
		parking = xchg(&root->parking, PFM_PARKING_FORBIDDEN);
	/* A thread parks with interrupts off, so after this call it knows that it may not. */
	if (parking == PFM_PARKING_ALLOWED)
		pfm_instance_refresh(root);
}

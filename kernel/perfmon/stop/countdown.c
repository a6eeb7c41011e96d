// SPDX-License-Identifier: GPL-2.0
/*
 * How far an instance's PMDs are from stopping its thread.
 *
 * Such a PMD counts up to zero like any other, but its counter leads it by the
 * margin. So the interrupt comes while the PMD is still short of zero, and no
 * further one comes for it. From there on the thread is *near*, and step.c asks
 * after each instruction whether it is there.
 *
 * Whatever brings a thread near, be it that interrupt, a set switch or its tracer,
 * starts its counters again. That is where it gets TIF_PERFMON.
 */

#include "../cpu.h"
#include "../exactness.h"
#include "../run.h"
#include "countdown.h"
#include "margin.h"

#define for_each_stop(pmd, slot, set, mask) \
	pfm_for_each_slot(slot, (set)->stops & (mask)) \
		for ((pmd) = (set)->pmds[slot]; (pmd); (pmd) = NULL)

static bool has_overflowed(u64 value)
{
	return (s64)value >= 0;
}

/* A backend may put off an interrupt by its least period, so that counts as margin. */
static bool is_near(const struct pfm_pmd *pmd, u64 value)
{
	return -value <= pmd->stop.margin + pmd->min_period;
}

/* Gives the shared PMDs of the other sets the value and the stop of @pmd, if it is one. */
static void share_countdown(struct pfm_set *own_set, const struct pfm_pmd *pmd)
{
	struct pfm_pmd *other;
	struct pfm_set *set;
	unsigned int slot;

	if (!pmd->stop.shared)
		return;

	pfm_for_each_set(set, own_set->inst) {
		for_each_stop(other, slot, set, U64_MAX) {
			if (!other->stop.shared)
				continue;
			pfm_pmd_move(other, pmd->value);
			other->lead = pmd->lead;
			other->stop.state = pmd->stop.state;
			other->stop.late = pmd->stop.late;
			other->stop.margin = pmd->stop.margin;
		}
	}
}

/* @pmd, in the held instance's @set, has just been given the value for its next stop. */
void pfm_countdown_begin(struct pfm_set *set, struct pfm_pmd *pmd)
{
	struct pfm_stop *stop = &pmd->stop;

	if (pmd->value == PFM_STOP_NEVER)
		stop->state = PFM_STOP_NONE;
	else
		stop->state = pmd->value ? PFM_STOP_ARMED : PFM_STOP_DUE;
	stop->late = false;
	/*
	 * One more, as an interrupt that comes at zero may be too late: the thread
	 * can have run any number of instructions that the PMD does not count.
	 */
	stop->margin = READ_ONCE(pfm_stop_margin) + 1;
	pmd->lead = stop->margin;
	share_countdown(set, pmd);
}

static bool stop_is_due(struct pfm_instance *inst)
{
	struct pfm_set *set;
	struct pfm_pmd *pmd;
	unsigned int slot;

	pfm_for_each_set(set, inst) {
		for_each_stop(pmd, slot, set, U64_MAX)
			if (pmd->stop.state == PFM_STOP_DUE)
				return true;
	}
	return false;
}

bool pfm_countdown_any_late(struct pfm_instance *inst)
{
	struct pfm_set *set;
	struct pfm_pmd *pmd;
	unsigned int slot;

	pfm_for_each_set(set, inst) {
		for_each_stop(pmd, slot, set, U64_MAX)
			if (pmd->stop.late)
				return true;
	}
	return false;
}

static void ask_for_exit_work(struct pfm_instance *inst)
{
	set_tsk_thread_flag(inst->task, TIF_PERFMON);
	/* An NMI returns to user mode without looking at the flags, but this interrupt does. */
	if (in_nmi())
		irq_work_queue(&inst->target->host->work);
}

/* @inst is about to run on its thread, with or without counters. */
void pfm_countdown_started(struct pfm_instance *inst)
{
	struct pfm_set *set = inst->active;
	bool near = stop_is_due(inst);
	struct pfm_pmd *pmd;
	unsigned int slot;

	for_each_stop(pmd, slot, set, set->counting)
		near |= pmd->stop.state == PFM_STOP_ARMED && is_near(pmd, pmd->value);
	if (near)
		ask_for_exit_work(inst);
}

/* Return: what @pmd has counted for the exception that has just ended a step of ours. */
static unsigned int events_of_last_step(const struct pfm_pmd *pmd)
{
	return pmd->stop.in_step && current->pfm_step.ours ? pmd->stop.step_events : 0;
}

/* @inst has stopped running. Its values are up to date, and its overflows not yet handled. */
void pfm_countdown_stopped(struct pfm_instance *inst)
{
	struct pfm_set *set = inst->active;
	struct pfm_pmd *pmd;
	unsigned int slot;

	set->overflowed &= ~set->stops;
	for_each_stop(pmd, slot, set, U64_MAX) {
		pmd->value -= events_of_last_step(pmd);
		pmd->stop.in_step = false;
		if (pmd->stop.state == PFM_STOP_ARMED && has_overflowed(pmd->value)) {
			pmd->stop.state = PFM_STOP_DUE;
			pmd->stop.late = !inst->task->pfm_step.single;
			ask_for_exit_work(inst);
		}
		pmd->lead = pmd->stop.margin;
		share_countdown(set, pmd);
	}
}

/* Finds if a stop is near or due. This runs for every step, so it publishes only if it must. */
void pfm_countdown_look(struct pfm_instance *inst, struct pfm_outlook *outlook)
{
	struct pfm_set *set = inst->active;
	bool publish = false;
	struct pfm_pmd *pmd;
	unsigned int slot;

	if (inst->counters && set->stops) {
		inst->regs->hardware->counting.read(set->hardware, inst->stamp);
		for_each_stop(pmd, slot, set, set->counting) {
			u64 value = pfm_pmd_live_value(pmd, inst->regs->raw_mask);

			if (pmd->stop.state == PFM_STOP_ARMED) {
				publish |= has_overflowed(value);
				outlook->near |= is_near(pmd, value);
			}
			publish |= events_of_last_step(pmd);
		}
	}
	if (publish) {
		u64 now = pfm_now();

		pfm_instance_hold(inst, now);
		pfm_instance_release(inst, now);
	}
	for_each_stop(pmd, slot, inst->active, inst->active->counting)
		pmd->stop.in_step = inst->counters;
	outlook->due |= stop_is_due(inst);
}

/* The thread has to run on although a stop is due. */
void pfm_countdown_pass(struct pfm_instance *inst, struct pfm_outlook *unused)
{
	struct pfm_set *set;
	struct pfm_pmd *pmd;
	unsigned int slot;

	pfm_for_each_set(set, inst) {
		for_each_stop(pmd, slot, set, U64_MAX)
			pmd->stop.late |= pmd->stop.state == PFM_STOP_DUE;
	}
}

/* The thread cannot be stepped just here, so has the counters that are near interrupt it soon. */
void pfm_countdown_leap(struct pfm_instance *inst, struct pfm_outlook *unused)
{
	u64 now = pfm_now();
	struct pfm_pmd *pmd;
	unsigned int slot;

	pfm_instance_hold(inst, now);
	for_each_stop(pmd, slot, inst->active, U64_MAX)
		if (pmd->stop.state == PFM_STOP_ARMED && is_near(pmd, pmd->value))
			pmd->lead = -pmd->value - PFM_STOP_LEAP;
	pfm_instance_release(inst, now);
}

/* Takes back what the thread's last instruction has counted, as it was a debugger's. */
void pfm_countdown_skip_breakpoint(struct pfm_instance *inst, struct pfm_outlook *unused)
{
	struct pfm_set *set = inst->active;
	u64 now = pfm_now();
	struct pfm_pmd *pmd;
	unsigned int slot;

	if (!inst->counters)
		return;

	/* If it was stepped, there has been one exception, and that is the breakpoint's. */
	for_each_stop(pmd, slot, set, U64_MAX)
		pmd->stop.in_step = false;
	pfm_instance_hold(inst, now);
	for_each_stop(pmd, slot, set, set->counting) {
		pmd->value -= pmd->stop.breakpoint_events;
		if (pmd->stop.state == PFM_STOP_DUE && !has_overflowed(pmd->value)) {
			pmd->stop.state = PFM_STOP_ARMED;
			pmd->stop.late = false;
		}
		share_countdown(set, pmd);
	}
	pfm_instance_release(inst, now);
}

/* Adds the stops that are due for @inst to @outlook, and ends them. */
void pfm_countdown_land(struct pfm_instance *inst, struct pfm_outlook *outlook)
{
	struct pfm_set *set;
	struct pfm_pmd *pmd;
	unsigned int slot;

	/* After a late interrupt, the thread may have run on a little further. */
	pfm_instance_sync(inst, pfm_now());
	pfm_for_each_set(set, inst) {
		for_each_stop(pmd, slot, set, U64_MAX) {
			struct pfm_reading reading;

			if (pmd->stop.state != PFM_STOP_DUE)
				continue;
			pmd->stop.state = PFM_STOP_NONE;
			pfm_take_reading(set, slot, &reading);
			outlook->due = true;
			outlook->overshoot = max(outlook->overshoot, pmd->value);
			if (pmd->stop.late ||
			    pfm_reading_flags(inst->ctx, &reading, true) & PFM_REGFL_INCOMPLETE)
				outlook->inexact = true;
		}
	}
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The states of an instance, and the transitions between them.
 *
 *               attach              start              overflow
 *   detached  ---------->  stopped  ----->  started  ----------->  masked
 *             <----------           <-----           <-----------
 *            detach, exit            stop               restart
 *
 * An instance is detached while it has no target, which target_links.c sets. Its "state"
 * says whether it is started, and its "halt" whether it is masked. Those are two
 * fields because neither a stop nor a start unmasks it. The diagram leaves out a
 * stopped instance that waits for an exec to start it, and the moment between a
 * thread's end and its detach, in which the instance is halted for good.
 *
 * These functions only record a transition. Their caller has the right to the
 * instance (locking.c) and has it parked or off the hardware, and run.c then
 * decides from the new state whether it goes back on.
 */
#ifndef _PERFMON_STATE_H
#define _PERFMON_STATE_H

#include "extension.h"

/*
 * A stop is announced before it happens and a start after, so that a context
 * which subscribes to the markers for them records both of its own.
 */
static inline void pfm_state_set(struct pfm_instance *inst, enum pfm_state state)
{
	if (state != PFM_STARTED)
		pfm_announce(inst, PFM_STOPPING);
	WRITE_ONCE(inst->state, state);
	if (state == PFM_STARTED)
		pfm_announce(inst, PFM_STARTING);
}

/* A copy begins in the state of its model. Later starts and stops do not reach it. */
static inline void pfm_state_inherit(struct pfm_instance *copy, const struct pfm_instance *model)
{
	WRITE_ONCE(copy->state, READ_ONCE(model->state));
}

/* A root that is attached again keeps none of its last state. */
static inline void pfm_state_reset(struct pfm_instance *root)
{
	WRITE_ONCE(root->state, PFM_STOPPED);
	WRITE_ONCE(root->halt, PFM_NOT_HALTED);
}

/* With @blocking, the thread does not return to user mode until the restart. */
static inline void pfm_state_mask(struct pfm_instance *inst, bool blocking)
{
	pfm_announce(inst, PFM_MASKING);
	WRITE_ONCE(inst->halt, blocking ? PFM_MASKED_AND_BLOCKING : PFM_MASKED);
}

static inline void pfm_state_unmask(struct pfm_instance *inst)
{
	WRITE_ONCE(inst->halt, PFM_NOT_HALTED);
	pfm_announce(inst, PFM_RESTARTING);
}

static inline void pfm_state_end(struct pfm_instance *inst)
{
	WRITE_ONCE(inst->halt, PFM_ENDED);
}

#endif /* _PERFMON_STATE_H */

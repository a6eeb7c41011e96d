/* SPDX-License-Identifier: GPL-2.0 */
/* Changing an instance or a target, on whichever CPU it is loaded. */
#ifndef _PERFMON_LOCKING_H
#define _PERFMON_LOCKING_H

#include "target.h"

/* For a target or an attached instance, these run with interrupts off, maybe on another CPU. */
typedef void pfm_call_fn(void *arg);
typedef int pfm_change_fn(struct pfm_instance *inst, void *arg);

void pfm_call_with_target(struct pfm_target *target, pfm_call_fn *fn, void *arg);
void pfm_call_with_instance(struct pfm_instance *inst, pfm_call_fn *fn, void *arg);
int pfm_change_attached(struct pfm_instance *inst, struct pfm_target *target, pfm_change_fn *fn,
			void *arg);
void pfm_instance_refresh(struct pfm_instance *inst);

/**
 * pfm_instance_change - hold an instance wherever it is, and change it
 * @inst: the instance, whose context's lock the caller has
 * @fn: makes the change
 * @arg: for @fn
 *
 * Context: may sleep.
 * Return: what @fn returns.
 */
static inline int pfm_instance_change(struct pfm_instance *inst, pfm_change_fn *fn, void *arg)
{
	/* Pairs with the release in pfm_remove_from_target(). */
	struct pfm_target *target = smp_load_acquire(&inst->target);

	/* Nobody looks at a detached instance without that lock. */
	return target ? pfm_change_attached(inst, target, fn, arg) : fn(inst, arg);
}

#endif /* _PERFMON_LOCKING_H */

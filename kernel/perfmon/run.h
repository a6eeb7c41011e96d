/* SPDX-License-Identifier: GPL-2.0 */
/* Putting an instance on the hardware, and taking it off. */
#ifndef _PERFMON_RUN_H
#define _PERFMON_RUN_H

#include "target.h"

/* All need the right to the instance (locking.c), and interrupts off. */
void pfm_instance_hold(struct pfm_instance *inst, u64 now);
void pfm_instance_release(struct pfm_instance *inst, u64 now);
void pfm_instance_load(struct pfm_instance *inst, u64 now);
void pfm_instance_unload(struct pfm_instance *inst, u64 now);
void pfm_tell_if_due_to_run(struct pfm_instance *inst);
void pfm_instance_sync(struct pfm_instance *inst, u64 now);
void pfm_instance_interrupt(struct pfm_instance *inst, u64 now, struct pt_regs *regs);

/* Return: whether @inst is started and what it monitors is on a CPU, masked or not. */
static inline bool pfm_is_due_to_run(const struct pfm_instance *inst)
{
	return pfm_is_observing(inst) && inst->target && inst->target->cpu >= 0;
}

/*
 * Hold and release an instance whose target is on no CPU. Such an instance has
 * nothing to stop or start, so these need not read the clock.
 */
static inline void pfm_unloaded_hold(struct pfm_instance *inst)
{
	raw_write_seqcount_begin(&inst->seq);
}

static inline void pfm_unloaded_release(struct pfm_instance *inst)
{
	raw_write_seqcount_end(&inst->seq);
}

#endif /* _PERFMON_RUN_H */

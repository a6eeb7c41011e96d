/* SPDX-License-Identifier: GPL-2.0 */
/* Putting an instance on the hardware, and taking it off. */
#ifndef _PERFMON_RUN_H
#define _PERFMON_RUN_H

#include "cpu.h"
#include "set.h"

/* All need the right to the instance (locking.c), and interrupts off. */
void pfm_instance_hold(struct pfm_instance *inst, u64 now);
void pfm_instance_release(struct pfm_instance *inst, u64 now);
void pfm_instance_load(struct pfm_instance *inst, u64 now);
void pfm_instance_unload(struct pfm_instance *inst, u64 now);
void pfm_tell_if_due_to_run(struct pfm_instance *inst);
void pfm_instance_sync(struct pfm_instance *inst, u64 now);
void pfm_instance_interrupt(struct pfm_instance *inst, u64 now, struct pt_regs *regs);
void pfm_instance_skip_time(struct pfm_instance *inst, u64 from, u64 to);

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
	inst->left_on = NULL;
}

static inline void pfm_unloaded_release(struct pfm_instance *inst)
{
	raw_write_seqcount_end(&inst->seq);
}

/* Return: whether @inst has hardware counters, and needs nothing else to run. */
static inline bool pfm_only_counts(const struct pfm_instance *inst)
{
	return inst->counters && inst->deadline == U64_MAX && !inst->active->software;
}

/**
 * pfm_instance_resume - load an instance whose values are still in this CPU's counters
 * @inst: the instance, whose target has come to @cpu, or which has been started there
 * @cpu: this CPU
 * @now: the time
 *
 * Return: whether it has been loaded. If not, pfm_instance_load() must do that.
 */
static inline bool pfm_instance_resume(struct pfm_instance *inst, struct pfm_cpu *cpu, u64 now)
{
	const struct pfm_counting_ops *ops;
	struct pfm_set *set = inst->active;

	if (inst->left_on != cpu || cpu->last != inst || set->offered != cpu->lease.free ||
	    !set->taken || inst->state != PFM_STARTED || inst->watched_by)
		return false;
	ops = &inst->regs->hardware->counting;
	if (!ops->resume || !ops->resume(set->hardware, set->taken))
		return false;

	inst->left_on = NULL;
	inst->counters = set->taken;
	cpu->lease.free ^= set->taken;
	/*
	 * Its values hold at the new stamp too, so a reader need not start again. One that
	 * has to load the stamp in two halves must, though.
	 */
	if (!IS_ENABLED(CONFIG_64BIT))
		raw_write_seqcount_begin(&inst->seq);
	WRITE_ONCE(inst->stamp, max(now, inst->stamp));
	/* Whoever finds it running must see that stamp. Pairs with add_set_statistics(). */
	smp_store_release(&inst->activity, PFM_RUNNING);
	if (!IS_ENABLED(CONFIG_64BIT))
		raw_write_seqcount_end(&inst->seq);
	return true;
}

/* Return: the time for pfm_instance_unload(), which an idle instance does not need. */
static inline u64 pfm_now_unless_idle(const struct pfm_instance *inst)
{
	return inst->activity == PFM_IDLE ? 0 : pfm_now();
}

#endif /* _PERFMON_RUN_H */

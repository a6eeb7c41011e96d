// SPDX-License-Identifier: GPL-2.0
/*
 * Putting an instance on the hardware, and taking it off.
 *
 * An instance is *running* exactly when it is started, is not halted, and is
 * attached to a target that is loaded on a CPU. One that is limited to a cgroup
 * also needs a thread of that cgroup on its CPU.
 *
 * Its registers, its sets and its state change only while it is not running.
 * Whoever has the right to it (locking.c) *holds* it, which stops its counters
 * and brings its values up to date, makes the change, and *releases* it, which
 * starts them again if it should now run. A context switch and an interrupt go
 * the same way, through stop_running() and start_running(). A thread's own stop
 * may be finished later (park.c), but before any code here could tell.
 *
 * Only reading happens while it runs: pfm_instance_sync() advances its values
 * and times, and a thread that reads its own PMDs refreshes their raw values.
 *
 * An instance often comes back to the counters that it left, with nothing changed
 * on either side. They then only resume (run.h), and are not loaded again.
 *
 * A PMD is 64 bits wide whatever the hardware. Its counter is armed with the
 * PMD's low bits, and with ones in all bits above them. So the counter wraps,
 * and interrupts, whenever those low bits do. That is often enough never to miss
 * a wrap of the hardware, and it includes the wrap of all 64 bits. Only a PMD that
 * is to stop its thread has a counter that runs ahead, to interrupt before that.
 *
 * An overflow is that 64-bit wrap. We find it as the carry out of adding what
 * the hardware has counted, and not from the interrupt, and we handle it before
 * the instance leaves the CPU. It therefore belongs to the right thread however
 * late its interrupt is.
 */

#include <linux/overflow.h>

#include "cpu.h"
#include "extension.h"
#include "run.h"
#include "set.h"
#include "software.h"
#include "turns.h"

/* Adds what each counter in @list has counted to its PMD, and notes overflows. */
static inline void add_counts_to_pmds(struct pfm_set *set, struct pfm_counter *list, u64 raw_mask)
{
	struct pfm_counter *counter;

	pfm_for_each_in_nonempty(counter, list) {
		struct pfm_pmd *pmd = pfm_pmd_of(counter);
		u64 delta = (counter->raw - counter->start) & raw_mask;

		counter->start = counter->raw;
		if (unlikely(check_add_overflow(pmd->value, delta, &pmd->value)))
			set->overflowed |= pmd->bit;
	}
}

/* Brings a running instance's values and times up to @now, and may @stop its counters. */
static __always_inline void advance_values_and_times(struct pfm_instance *inst, u64 now, bool stop)
{
	const struct pfm_registers *regs = inst->regs;
	struct pfm_set *set = inst->active;
	u64 elapsed;

	/* The fast clock can step back a little when timekeeping is updated. */
	now = max(now, inst->stamp);
	elapsed = now - inst->stamp;
	inst->stamp = now;
	inst->time_enabled += elapsed;
	set->duration += elapsed;

	if (likely(inst->counters)) {
		if (stop)
			regs->hardware->counting.stop(set->hardware, inst->counters, now);
		else
			regs->hardware->counting.read(set->hardware, now);
		add_counts_to_pmds(set, set->hardware, regs->raw_mask);
	} else if (set->hardware) {
		set->missed += elapsed;
	}

	if (set->software) {
		pfm_software.counting.read(set->software, now);
		add_counts_to_pmds(set, set->software, U64_MAX);
		/*
		 * Of the software counters only the task clock overflows, as a timer
		 * can be set for it. Nothing interrupts when the others wrap.
		 */
		set->overflowed &= GENMASK_ULL(regs->nr_hardware, 0);
	}
}

/* The active set has used up its time. If an overflow masks it, the switch waits. */
static noinline void end_timed_turn(struct pfm_instance *inst, struct pt_regs *regs)
{
	struct pfm_set *set = inst->active;

	if (set->overflowed)
		pfm_overflow_ops()->overflow(inst, regs, false);
	if (inst->halt)
		set->turn_is_over = true;
	else
		pfm_turns_next(inst);
}

/*
 * After an @interrupt the instance runs on, so its overflows may wait if they
 * come too fast. Otherwise it may be leaving the CPU, and they cannot wait.
 *
 * Return: whether nothing more happened, so that its PMDs are as its counters left them.
 */
static __always_inline bool stop_running(struct pfm_instance *inst, u64 now, bool interrupt,
					 struct pt_regs *regs)
{
	struct pfm_set *set = inst->active;

	advance_values_and_times(inst, now, true);
	inst->target->host->lease.free |= inst->counters;
	inst->counters = 0;
	WRITE_ONCE(inst->activity, PFM_IDLE);
	pfm_tell_watchers(inst, counters_off);

	if (unlikely(set->duration >= set->turn_end))
		end_timed_turn(inst, regs);
	else if (set->overflowed)
		pfm_overflow_ops()->overflow(inst, regs, interrupt);
	else
		return true;
	return false;
}

/*
 * The counters that are free are not those that @set last chose from. If they are
 * too few, or too few for a later turn, the CPU is to ask perf for more.
 *
 * Return: whether it has counters.
 */
static noinline bool choose_counters(struct pfm_instance *inst, struct pfm_set *set, u64 now)
{
	struct pfm_cpu *cpu = inst->target->host;
	struct pfm_lease *lease = &cpu->lease;

	if (!(set->pmus & lease->pmu_bit))
		return false;

	if (set->offered != lease->free)
		pfm_set_choose_counters(set, lease->free);
	if (!set->taken ||
	    (inst->nr_sets > 1 && inst->claims[__ffs(lease->pmu_bit)] & ~lease->held)) {
		if (!lease->asked_at && !in_nmi())
			lease->asked_at = now;
		pfm_cpu_retry_lease(cpu);
	}
	return set->taken;
}

/* A set that finds too few counters runs without any, and its time counts as missed. */
static inline void start_hardware_counters(struct pfm_instance *inst, struct pfm_set *set, u64 now)
{
	const struct pfm_registers *regs = inst->regs;
	struct pfm_cpu *cpu = inst->target->host;
	struct pfm_counter *counter, *list;
	u64 arm_bits;
	u32 taken;

	if (unlikely(set->offered != cpu->lease.free || !set->taken) &&
	    !choose_counters(inst, set, now))
		return;

	list = set->hardware;
	taken = set->taken;
	inst->counters = taken;
	cpu->lease.free ^= taken;
	cpu->last = NULL;
	arm_bits = regs->arm_bits;
	pfm_for_each_in_nonempty(counter, list) {
		struct pfm_pmd *pmd = pfm_pmd_of(counter);

		counter->start = (pmd->value + pmd->lead) | arm_bits;
	}
	regs->hardware->counting.start(list, taken, now);
	pfm_tell_watchers(inst, counters_on);
}

/* Without high-resolution timers a deadline is served up to a tick late, so aim earlier. */
static u64 publish_interval(void)
{
	return max_t(s64, (s64)PFM_PUBLISH_INTERVAL - hrtimer_resolution, NSEC_PER_MSEC);
}

/*
 * Shortens the periods that are taking too long for their PMDs' frequencies. That
 * leaves each count as it is, and the number of events since the last reset.
 *
 * Return: the ns after which this should be done again, or U64_MAX for never.
 */
static u64 hasten_overdue_pmds(struct pfm_set *set)
{
	u64 wait = U64_MAX;
	unsigned int slot;

	pfm_for_each_slot(slot, set->paced & set->counting) {
		struct pfm_pmd *pmd = set->pmds[slot];
		struct pfm_progress now = pfm_pmd_progress(set, pmd);
		u64 left = -pmd->value, cut;

		/* It has overflowed and is throttled, or it can overflow no sooner. */
		if ((s64)left <= (s64)pmd->min_period)
			continue;
		cut = left - max(pfm_pace_hasten(&pmd->pace, now, left), pmd->min_period);
		pfm_pmd_move(pmd, pmd->value + cut);
		pmd->last_reset += cut;
		wait = min(wait, pfm_pace_overdue_at(&pmd->pace) - now.time);
	}
	/* A set's time stands still while it has no counters, so the same wait may repeat. */
	return max_t(u64, wait, PFM_MIN_PACE_WAIT);
}

/*
 * Asks for the timer at the first of these: the end of the set's turn, the task
 * clock's overflow, the next time to publish, the end of a throttling, and the time
 * at which an overflow is overdue.
 */
static void request_next_deadline(struct pfm_instance *inst, u64 now)
{
	struct pfm_set *set = inst->active;
	u64 wait = set->turn_end - set->duration;

	if (set->paced)
		wait = min(wait, hasten_overdue_pmds(set));
	if (set->clock && set->clock->value)
		wait = min(wait, -set->clock->value);
	if (inst->publishes)
		wait = min_t(u64, wait, publish_interval());
	if (inst->throttled_until)
		wait = min(wait, max(inst->throttled_until, now) - now);

	if (wait < PFM_FAR_FUTURE) {
		inst->deadline = now + wait;
		pfm_cpu_wake_at(inst->deadline);
	}
}

/* Return: the set that is to run, which a move to another type of core may have changed. */
static noinline struct pfm_set *prepare_to_run(struct pfm_instance *inst, u64 now)
{
	u8 pmu_bit = inst->target->host->lease.pmu_bit;

	if (unlikely(inst->pmu_bit != pmu_bit))
		pfm_turns_move(inst, pmu_bit);
	request_next_deadline(inst, now);
	return inst->active;
}

static inline void start_running(struct pfm_instance *inst, u64 now)
{
	struct pfm_set *set = inst->active;

	now = max(now, inst->stamp);
	inst->stamp = now;
	WRITE_ONCE(inst->activity, PFM_RUNNING);
	inst->deadline = U64_MAX;

	if (!set->plain || inst->throttled_until)
		set = prepare_to_run(inst, now);
	if (set->software)
		pfm_software.counting.start(set->software, 0, now);
	if (set->hardware)
		start_hardware_counters(inst, set, now);
}

static bool counts_user_mode_only(const struct pfm_set *set)
{
	struct pfm_counter *counter;

	pfm_for_each_counter(counter, set->hardware)
		if (counter->kernel)
			return false;
	return !set->software;
}

/*
 * The target of a masked instance is running, so the counts fall short from
 * here on, and that time is recorded. Nothing is missed if the thread is kept
 * out of user mode and the set counts user mode only.
 */
static noinline void begin_masked_time(struct pfm_instance *inst, u64 now)
{
	if (inst->halt == PFM_ENDED ||
	    (inst->halt == PFM_MASKED_AND_BLOCKING && counts_user_mode_only(inst->active)))
		return;
	inst->stamp = max(now, inst->stamp);
	WRITE_ONCE(inst->activity, PFM_MISSING);
}

static noinline void end_masked_time(struct pfm_instance *inst, u64 now)
{
	now = max(now, inst->stamp);
	inst->time_masked += now - inst->stamp;
	inst->stamp = now;
	WRITE_ONCE(inst->activity, PFM_IDLE);
}

/* @inst is started and idle, and its target is on this CPU. */
static __always_inline void run_unless_halted(struct pfm_instance *inst, u64 now)
{
	if (likely(!inst->halt))
		start_running(inst, now);
	else
		begin_masked_time(inst, now);
}

/**
 * pfm_instance_hold - stop an instance so that it can be changed
 * @inst: the instance
 * @now: the time
 */
void pfm_instance_hold(struct pfm_instance *inst, u64 now)
{
	pfm_unloaded_hold(inst);
	if (inst->activity == PFM_RUNNING)
		stop_running(inst, now, false, NULL);
	else if (inst->activity == PFM_MISSING)
		end_masked_time(inst, now);
}

/**
 * pfm_instance_release - publish a held instance, and run it if it should run
 * @inst: the instance
 * @now: the time that was given to pfm_instance_hold(), so that its times have no gap
 */
void pfm_instance_release(struct pfm_instance *inst, u64 now)
{
	if (pfm_is_due_to_run(inst))
		run_unless_halted(inst, now);
	raw_write_seqcount_end(&inst->seq);
}

/* The target of @inst has come to this CPU, or @inst has been started there. */
void pfm_instance_load(struct pfm_instance *inst, u64 now)
{
	if (inst->state != PFM_STARTED)
		return;

	pfm_tell_watchers(inst, load);
	pfm_unloaded_hold(inst);
	run_unless_halted(inst, now);
	inst->target->host->last = pfm_only_counts(inst) ? inst : NULL;
	raw_write_seqcount_end(&inst->seq);
}

/* The target of @inst is leaving this CPU, or @inst is about to be stopped there. */
void pfm_instance_unload(struct pfm_instance *inst, u64 now)
{
	if (likely(inst->activity == PFM_RUNNING)) {
		raw_write_seqcount_begin(&inst->seq);
		if (stop_running(inst, now, false, NULL))
			inst->left_on = inst->target->host;
		raw_write_seqcount_end(&inst->seq);
	} else if (inst->activity == PFM_MISSING) {
		pfm_instance_hold(inst, now);
		raw_write_seqcount_end(&inst->seq);
	}
	pfm_tell_watchers(inst, unload);
}

/* Tells the watchers of a change that may have let @inst run, or may have ended that. */
void pfm_tell_if_due_to_run(struct pfm_instance *inst)
{
	if (pfm_is_due_to_run(inst))
		pfm_tell_watchers(inst, load);
	else
		pfm_tell_watchers(inst, unload);
}

/* Publishes the values of an instance on this CPU, and stops it only for an overflow. */
void pfm_instance_sync(struct pfm_instance *inst, u64 now)
{
	if (!pfm_is_running(inst))
		return;

	raw_write_seqcount_begin(&inst->seq);
	advance_values_and_times(inst, now, false);
	raw_write_seqcount_end(&inst->seq);

	if (unlikely(inst->active->overflowed) && !inst->throttled_until) {
		pfm_instance_hold(inst, now);
		pfm_instance_release(inst, now);
	}
}

/* The running @inst has counted nothing between two times, which its own are to leave out. */
void pfm_instance_skip_time(struct pfm_instance *inst, u64 from, u64 to)
{
	inst->stamp += max(from, to) - from;
}

/* A counter of the running @inst has wrapped, or its deadline has come. */
void pfm_instance_interrupt(struct pfm_instance *inst, u64 now, struct pt_regs *regs)
{
	raw_write_seqcount_begin(&inst->seq);
	stop_running(inst, now, true, regs);
	run_unless_halted(inst, now);
	raw_write_seqcount_end(&inst->seq);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * What follows an overflow: samples, resets, masking and set switches, and the
 * throttling that keeps them from taking over the CPU. The instance is held
 * throughout, and any of this may run in an NMI.
 */

#include <linux/prandom.h>
#include <linux/random.h>

#include "../notify.h"
#include "../state.h"
#include "../target.h"
#include "../turns.h"
#include "format.h"
#include "overflow.h"
#include "sample_rate.h"
#include "write_sample.h"

/* The kernel's own generator takes locks, which an NMI cannot. */
static DEFINE_PER_CPU(struct rnd_state, reset_randomness);

static noinline u64 random_reset_bits(void)
{
	struct rnd_state *state = this_cpu_ptr(&reset_randomness);

	return (u64)prandom_u32_state(state) << 32 | prandom_u32_state(state);
}

void __init pfm_overflow_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		prandom_seed_state(per_cpu_ptr(&reset_randomness, cpu), get_random_u64());
}

/* Sampling for @ctx has been slowed down. Safe in NMI. */
void pfm_count_throttle(struct pfm_context *ctx)
{
	atomic64_inc(&ctx->throttles);
}

/* Begins a PMD's next period: its long one after a @restart, or else its short one. */
static inline void reset_pmd(struct pfm_context *ctx, struct pfm_pmd *pmd, bool restart)
{
	u64 value = restart ? pmd->sampling.long_reset : pmd->sampling.short_reset;

	if (pmd->sampling.random_mask)
		value -= random_reset_bits() & pmd->sampling.random_mask;
	if (unlikely(value > -pmd->min_period)) {
		value = -pmd->min_period;
		atomic64_inc(&ctx->throttles);
	}

	pfm_pmd_move(pmd, value);
	pmd->last_reset = value;
}

/* The PMDs in @slots have frequencies, and have overflowed. */
static noinline void choose_next_periods(struct pfm_set *set, u64 slots)
{
	unsigned int slot;

	pfm_for_each_slot(slot, slots) {
		struct pfm_pmd *pmd = set->pmds[slot];
		u64 period = pfm_pace_next_period(&pmd->pace, pfm_pmd_progress(set, pmd));

		pmd->sampling.short_reset = -max(period, pmd->min_period);
	}
}

static void switch_set_if_turn_is_over(struct pfm_instance *inst, struct pfm_set *set)
{
	if (set->turn_is_over)
		pfm_turns_next(inst);
}

/*
 * Return: whether a sample of @pmd may show @regs. An interrupt can land in the
 * kernel although its counter excludes the kernel, and that address is a secret.
 */
static inline bool may_show_regs(const struct pfm_pmd *pmd, struct pt_regs *regs)
{
	return regs && (pmd->counter.kernel || user_mode(regs));
}

/* Makes the overflows of @inst wait @until a time, or no longer if that is 0. */
static void throttle_overflows(struct pfm_instance *inst, u64 until)
{
	const struct pfm_format *format = inst->ctx->output.format;

	if (!inst->throttled_until != !until) {
		if (until)
			atomic64_inc(&inst->ctx->throttles);
		if (format && format->throttle)
			format->throttle(inst, inst->active->overflowed, until);
	}
	inst->throttled_until = until;
}

/* Return: whether all the PMDs in @slots take part in ending the turn of their @set. */
static noinline bool count_towards_set_switch(struct pfm_set *set, u64 slots)
{
	unsigned int slot;
	bool all = true;

	pfm_for_each_slot(slot, slots) {
		struct pfm_pmd *pmd = set->pmds[slot];

		if (!pmd->sampling.switch_count)
			all = false;
		else if (pmd->switch_left && !--pmd->switch_left)
			set->turn_is_over = true;
	}
	return all;
}

/*
 * Return: whether the overflow of the PMDs in @sampled masks their instance.
 *
 * With a format, it does only when the user must act. Without one it masks as in
 * perfmon v3, unless the PMDs are there for @switching sets, or the context
 * follows threads: nobody could restart a copy.
 */
static bool overflow_masks(struct pfm_context *ctx, struct pfm_set *set, u64 sampled, bool full,
			   bool switching)
{
	if (ctx->output.format)
		return ctx->output.format->fills ? full : sampled & set->notify;
	return sampled & set->notify || (sampled && !switching && !(ctx->flags & PFM_FL_FOLLOW));
}

static noinline void mask_instance(struct pfm_instance *inst, u64 overflowed, bool notify,
				   const struct pfm_sample *sample)
{
	pfm_state_mask(inst, notify && inst->ctx->flags & PFM_FL_NOTIFY_BLOCK);
	inst->active->awaiting = overflowed;
	if (notify)
		pfm_notify_overflow(inst, overflowed, pfm_ip_of(sample->regs));
}

static inline bool overflow_is_late(const struct pfm_pmd *pmd)
{
	return pmd->value > -pmd->last_reset / PFM_OVERSHOOT_SHARE;
}

/*
 * Each kind of PMD counts part of its own interrupt, even one of user mode. If entering
 * the interrupt took a fair part of the period, leaving it may take all of the next, and
 * the thread would never get on.
 *
 * For a counter we can time neither, so its overflow is taken to cost several times what
 * we do time. Skid makes one late too, but only at periods that this does not throttle.
 * The clock has timed the entry, up to a point: beyond that, interrupts were merely off.
 *
 * Return: the share for this overflow, or else the one that it had.
 */
static noinline unsigned int charge_for_lateness(struct pfm_instance *inst, unsigned int slot,
						 unsigned int share)
{
	struct pfm_target *target = inst->target;

	if (slot < inst->regs->nr_hardware)
		return PFM_LATE_TIME_SHARE;

	target->paid_until = max(target->paid_until, inst->stamp) + PFM_SAMPLE_TIME_SHARE *
			     min_t(u64, inst->active->pmds[slot]->value, PFM_MIN_CLOCK_PERIOD);
	return share;
}

/* Return: what the time spent here is multiplied by, to give the overflow's cost. */
static unsigned int handle_overflowed_pmds(struct pfm_instance *inst, struct pt_regs *regs)
{
	struct pfm_context *ctx = inst->ctx;
	struct pfm_set *set = inst->active;
	u64 overflowed = set->overflowed, sampled = overflowed, resets = overflowed;
	bool full = false, switching = false;
	struct pfm_sample sample __uninitialized;
	unsigned int slot, share = PFM_SAMPLE_TIME_SHARE;

	if (unlikely(inst->throttled_until))
		throttle_overflows(inst, 0);
	set->overflowed = 0;

	pfm_for_each_slot(sample.slot, overflowed) {
		sample.pmd = set->pmds[sample.slot];
		sample.regs = regs;
		if (unlikely(!may_show_regs(sample.pmd, regs))) {
			sample.regs = pfm_user_regs();
			/* This PMD wants no sample from the kernel, so it is only reset. */
			if (sample.pmd->counter.user_only) {
				sampled &= ~sample.pmd->bit;
				continue;
			}
		}
		if (unlikely(overflow_is_late(sample.pmd)))
			share = charge_for_lateness(inst, sample.slot, share);
		if (ctx->output.format)
			full = ctx->output.format->sample(inst, &sample);
		resets |= sample.pmd->sampling.reset_too;
	}

	if (unlikely(set->paced))
		choose_next_periods(set, overflowed & set->paced);
	if (unlikely(set->flags & PFM_SETFL_OVFL_SWITCH))
		switching = count_towards_set_switch(set, sampled);
	if (unlikely(overflow_masks(ctx, set, sampled, full, switching))) {
		mask_instance(inst, overflowed, sampled & set->notify, &sample);
	} else {
		pfm_for_each_slot(slot, resets)
			reset_pmd(ctx, set->pmds[slot], false);
		switch_set_if_turn_is_over(inst, set);
	}
	return share;
}

/* Return: the ns to charge @target for an overflow that seemed to @cost that many. */
static inline u64 overflow_charge(struct pfm_target *target, s64 cost)
{
	s64 least = READ_ONCE(pfm_sample_interval);
	s64 believed = least;

	/*
	 * One very slow overflow may only mean that a hypervisor took the CPU
	 * away. So a high cost is believed only as far as the last one was high.
	 */
	if (unlikely(cost > least))
		believed = clamp(max_t(s64, target->last_cost, PFM_SAMPLE_BURST / 2), least, cost);
	target->last_cost = cost;
	return believed;
}

/* Such an overflow masks, so it cannot repeat by itself, and its user is waiting for it. */
static bool overflow_is_one_shot(struct pfm_instance *inst)
{
	const struct pfm_format *format = inst->ctx->output.format;

	return inst->active->overflowed & inst->active->notify && !(format && format->fills);
}

/* Return: whether an overflow of @pmd alone comes to a sample of a fixed size, and its reset. */
static bool is_simple(const struct pfm_instance *inst, const struct pfm_pmd *pmd)
{
	const struct pfm_output *output = &inst->ctx->output;

	return output->stream && !output->varies && !pmd->sampling.reset_too;
}

/*
 * Each overflow moves its target's @paid_until on by the sample interval, or
 * by a multiple of what it took to handle, if that is more. Once that is a
 * whole burst ahead of the clock, overflows wait until the clock catches up.
 * The PMDs count on past zero meanwhile and raise no interrupt, so no event is
 * lost: the next sample has a longer period.
 *
 * An instance that has waited goes ahead whatever the others have spent since.
 * The one that is first in its target's list would otherwise take every turn.
 */
static noinline void throttle_or_time_overflow(struct pfm_instance *inst, struct pt_regs *regs)
{
	u64 now = inst->stamp, slots = inst->active->overflowed;
	struct pfm_pmd *pmd = inst->active->pmds[__ffs64(slots)];
	struct pfm_target *target = inst->target;
	unsigned int share;
	s64 cost;

	if (now < inst->throttled_until)
		return;
	if (!inst->throttled_until && target->paid_until > now + PFM_SAMPLE_BURST) {
		throttle_overflows(inst, target->paid_until);
		return;
	}

	share = handle_overflowed_pmds(inst, regs);
	cost = share * (pfm_now() - now);
	target->paid_until = max(target->paid_until, now) + overflow_charge(target, cost);
	if (slots == pmd->bit && is_simple(inst, pmd))
		pmd->cost = clamp_t(s64, cost, 0, U32_MAX);
}

/*
 * The usual overflow is that of one simple PMD, and its target has saved up what the last
 * such one cost. It then needs no timing, which is a fair part of a small sample.
 *
 * Return: whether this was such an overflow, and has been handled.
 */
static inline bool handle_usual_overflow(struct pfm_instance *inst, struct pt_regs *regs)
{
	struct pfm_target *target = inst->target;
	struct pfm_set *set = inst->active;
	unsigned int slot = __ffs64(set->overflowed);
	struct pfm_pmd *pmd = set->pmds[slot];
	const struct pfm_sample sample = { .pmd = pmd, .slot = slot, .regs = regs };

	if (unlikely(set->overflowed != pmd->bit || !pmd->cost ||
		     inst->stamp <= target->paid_until + pmd->cost || inst->throttled_until ||
		     set->flags & PFM_SETFL_OVFL_SWITCH || overflow_is_late(pmd) ||
		     !may_show_regs(pmd, regs)))
		return false;

	target->paid_until = inst->stamp + READ_ONCE(pfm_sample_interval);
	set->overflowed = 0;
	pfm_write_sample(inst, &sample);
	if (set->paced & pmd->bit)
		choose_next_periods(set, pmd->bit);
	reset_pmd(inst->ctx, pmd, false);
	return true;
}

/**
 * pfm_overflow - handle the overflowed PMDs of an instance's active set
 * @inst: the instance, whose target is the current thread or this CPU
 * @regs: the interrupted state, or NULL if there is none
 * @may_wait: the instance runs on, so they can be left for later if they come too fast
 */
void pfm_overflow(struct pfm_instance *inst, struct pt_regs *regs, bool may_wait)
{
	if (likely(may_wait && handle_usual_overflow(inst, regs)))
		return;
	if (may_wait && !overflow_is_one_shot(inst))
		throttle_or_time_overflow(inst, regs);
	else
		handle_overflowed_pmds(inst, regs);
}

/* Ends the masking that an overflow began. Return: 0, or -EBUSY if there is none. */
int pfm_overflow_restart(struct pfm_instance *inst)
{
	const struct pfm_output *output = &inst->ctx->output;
	struct pfm_set *set = inst->active;
	u64 resets = set->awaiting;
	unsigned int slot;

	if (!inst->target || !pfm_is_masked(inst))
		return -EBUSY;

	if (output->format && output->format->restart)
		output->format->restart(output);
	pfm_for_each_slot(slot, set->awaiting)
		resets |= set->pmds[slot]->sampling.reset_too;
	pfm_for_each_slot(slot, resets)
		reset_pmd(inst->ctx, set->pmds[slot], true);
	set->awaiting = 0;
	pfm_state_unmask(inst);
	switch_set_if_turn_is_over(inst, set);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * What follows an overflow: samples, resets, masking, set switches, and the
 * throttling of it all. The context is held throughout.
 */

#include <linux/prandom.h>

#include "cpu.h"
#include "format.h"
#include "marker.h"
#include "monitor.h"
#include "notify.h"

/* The least time between overflows, on average. Set through sysfs. */
unsigned int pfm_sample_interval = NSEC_PER_SEC / PFM_MAX_SAMPLE_RATE;

static noinline u64 random_bits(void)
{
	struct rnd_state *state = &this_cpu_ptr(&pfm_cpu)->random;

	/* The kernel's generator takes locks, which an NMI cannot. */
	return (u64)prandom_u32_state(state) << 32 | prandom_u32_state(state);
}

static __always_inline void reload(struct pfm_context *ctx, unsigned int slot, bool restart)
{
	u64 min_period = pfm_pmd_backend(ctx->regs, slot)->min_period;
	struct pfm_pmd *pmd = ctx->active->pmds[slot];
	u64 value = restart ? pmd->sampling.long_reset : pmd->sampling.short_reset;

	if (pmd->sampling.random_mask)
		value -= random_bits() & pmd->sampling.random_mask;
	if (unlikely(value > -min_period)) {
		value = -min_period;
		atomic64_inc(&ctx->monitor->throttles);
	}

	pmd->offset += pmd->value - value;
	pmd->value = value;
	pmd->last_reset = value;
}

static void switch_if_due(struct pfm_context *ctx)
{
	if (ctx->switch_due)
		pfm_set_activate(ctx, pfm_set_next(ctx, ctx->active));
}

/* An interrupt can land in the kernel though its counter excludes the kernel. */
static inline bool is_visible(const struct pfm_pmd *pmd, struct pt_regs *regs)
{
	return regs && (pmd->counter.kernel || user_mode(regs));
}

static void set_throttle(struct pfm_context *ctx, u64 until)
{
	const struct pfm_format *format = ctx->monitor->format;

	if (!ctx->throttled_until != !until) {
		if (until)
			atomic64_inc(&ctx->monitor->throttles);
		if (format && format->throttle)
			format->throttle(ctx, ctx->active->overflowed, until);
	}
	ctx->throttled_until = until;
}

/* Return: whether @pmd takes part in ending its set's turn. */
static bool count_towards_switch(struct pfm_context *ctx, struct pfm_pmd *pmd)
{
	if (!(ctx->active->flags & PFM_SETFL_OVFL_SWITCH) || !pmd->sampling.switch_count)
		return false;
	if (pmd->switch_left && !--pmd->switch_left)
		ctx->switch_due = true;
	return true;
}

static bool must_mask(struct pfm_monitor *mon, bool full, bool notify, bool switching)
{
	if (mon->format)
		return mon->format->fills ? full : notify;
	/* Nobody could restart a copy. */
	return notify || !(switching || mon->flags & PFM_FL_FOLLOW);
}

static __always_inline bool is_late(const struct pfm_pmd *pmd)
{
	return pmd->value > -pmd->last_reset / PFM_OVERSHOOT_SHARE;
}

/* Return: what the time spent here is multiplied by, to give the overflow's price. */
static __always_inline unsigned int overflow(struct pfm_context *ctx, struct pt_regs *regs)
{
	struct pfm_monitor *mon = ctx->monitor;
	struct pfm_set *set = ctx->active;
	u64 overflowed = set->overflowed, resets = overflowed;
	u64 notifying = overflowed & set->notify;
	bool full = false, switching = true;
	struct pfm_sample sample __uninitialized;
	unsigned int slot, share = PFM_SAMPLE_TIME_SHARE;

	if (unlikely(ctx->throttled_until))
		set_throttle(ctx, 0);
	set->overflowed = 0;

	pfm_for_each_slot(sample.slot, overflowed) {
		sample.pmd = set->pmds[sample.slot];
		sample.regs = regs;
		if (unlikely(!is_visible(sample.pmd, regs))) {
			sample.regs = pfm_user_regs();
			/* It is only reset, and begins its next period. */
			if (sample.pmd->counter.user_only) {
				notifying &= ~sample.pmd->bit;
				continue;
			}
		}
		/*
		 * A counter counts part of its own interrupt, even one of user
		 * mode. If the way in took a fair part of the period, the way out
		 * may take all of the next, and so on for ever. We time neither, so
		 * a late overflow is priced as if they were several times our part.
		 * Skid is late too, but leaves far more time between overflows.
		 */
		if (unlikely(is_late(sample.pmd)) && sample.slot < ctx->regs->nr_hardware)
			share = PFM_LATE_TIME_SHARE;
		if (mon->format)
			full = mon->format->sample(ctx, &sample);
		switching &= count_towards_switch(ctx, sample.pmd);
		resets |= sample.pmd->sampling.reset_too;
	}

	if (must_mask(mon, full, notifying, switching)) {
		pfm_mark_state(perfmon_mask, ctx);
		ctx->masked = true;
		set->awaiting = overflowed;
		if (notifying)
			pfm_notify_overflow(ctx, overflowed, pfm_sample_ip(&sample));
	} else {
		pfm_for_each_slot(slot, resets)
			reload(ctx, slot, false);
		switch_if_due(ctx);
	}
	return share;
}

/**
 * pfm_overflow - handle the overflowed PMDs of a context's active set
 * @ctx: the context, whose target is the current thread or this CPU
 * @regs: the interrupted state, or NULL if there is none
 */
noinline void pfm_overflow(struct pfm_context *ctx, struct pt_regs *regs)
{
	overflow(ctx, regs);
}

/* Return: the time by which an overflow that seems to @cost that many ns is paid for. */
static __always_inline u64 price(struct pfm_target *target, s64 cost)
{
	s64 least = READ_ONCE(pfm_sample_interval);
	s64 believed = least;

	/* One very slow overflow may be a hypervisor's doing; two in a row are ours. */
	if (unlikely(cost > least))
		believed = clamp(max_t(s64, target->last_cost, PFM_SAMPLE_BURST / 2), least, cost);
	target->last_cost = cost;
	return believed;
}

/**
 * pfm_overflow_throttled - handle overflows now, or later if they come too fast
 * @ctx: as for pfm_overflow()
 * @regs: likewise
 *
 * Each overflow moves its target's @paid_until on by the sample interval, or
 * by a multiple of what it took to handle, if that is more. Once that is a
 * whole burst ahead of the clock, overflows wait until the clock catches up.
 * The PMDs count on past zero meanwhile and raise no interrupt, so no event is
 * lost: the next sample has a longer period.
 *
 * A context that has waited goes ahead whatever the others have spent since.
 * The one that is first in its target's list would otherwise take every turn.
 */
void pfm_overflow_throttled(struct pfm_context *ctx, struct pt_regs *regs)
{
	const struct pfm_format *format = ctx->monitor->format;
	struct pfm_target *target = ctx->target;
	struct pfm_set *set = ctx->active;
	u64 now = ctx->stamp;

	if (set->overflowed & set->notify && !(format && format->fills)) {
		/* A one-shot overflow cannot repeat by itself, and must not be late. */
		pfm_overflow(ctx, regs);
	} else if (likely(!ctx->throttled_until) && target->paid_until > now + PFM_SAMPLE_BURST) {
		set_throttle(ctx, target->paid_until);
	} else if (now >= ctx->throttled_until) {
		unsigned int share = overflow(ctx, regs);

		target->paid_until = max(target->paid_until, now) +
				     price(target, share * (pfm_now() - now));
	}
}

/* For pfm_context_change(): ends the masking that an overflow began. */
int pfm_restart(struct pfm_context *ctx, void *unused)
{
	const struct pfm_format *format = ctx->monitor->format;
	u64 resets = ctx->active->awaiting;
	unsigned int slot;

	if (!ctx->target || !ctx->masked)
		return -EBUSY;

	if (format && format->restart)
		format->restart(ctx->monitor);
	pfm_for_each_slot(slot, ctx->active->awaiting)
		resets |= ctx->active->pmds[slot]->sampling.reset_too;
	pfm_for_each_slot(slot, resets)
		reload(ctx, slot, true);
	ctx->active->awaiting = 0;
	ctx->masked = false;
	pfm_mark_state(perfmon_restart, ctx);
	ctx->blocks = false;
	switch_if_due(ctx);
	return 0;
}

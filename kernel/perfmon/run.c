// SPDX-License-Identifier: GPL-2.0
/*
 * Putting a context on the hardware, and taking it off.
 *
 * A context is *running* exactly when it is attached to a target that is on a
 * CPU, is started, and is not masked:
 *
 *               attach              start              overflow
 *   detached  ---------->  stopped  ----->  started  ----------->  masked
 *             <----------           <-----           <-----------
 *            detach, exit            stop               restart
 *
 * Nothing changes a running context. Whoever has the right to it (target.c)
 * holds it, which stops its counters and brings its values up to date, makes
 * the change, and releases it, which starts them if it should now run. So every
 * transition, set switch and interrupt takes the same two paths.
 *
 * A PMD is 64 bits wide whatever the hardware. It is armed with its own low
 * bits under ones, so the hardware wraps, and interrupts, whenever those low
 * bits do. That is often enough never to miss a hardware wrap, and includes
 * the 64-bit one. An overflow is the carry out of adding what the hardware has
 * counted, and is handled before the context leaves the CPU. It therefore
 * belongs to the right thread however late its interrupt is.
 */

#include <linux/overflow.h>

#include "context.h"
#include "cpu.h"
#include "trace.h"
#include "user_read.h"

static __always_inline void fold(struct pfm_set *set, struct pfm_counter *list,
				 u64 raw_mask)
{
	struct pfm_counter *counter;

	pfm_for_each_counter(counter, list) {
		struct pfm_pmd *pmd = pfm_pmd_of(counter);
		u64 delta = (counter->raw - counter->start) & raw_mask;

		counter->start = counter->raw;
		if (unlikely(check_add_overflow(pmd->value, delta, &pmd->value)))
			set->overflowed |= pmd->bit;
	}
}

/* Brings a running context's values and times up to @now. */
static __always_inline void update(struct pfm_context *ctx, u64 now, bool stop)
{
	const struct pfm_registers *regs = ctx->regs;
	struct pfm_set *set = ctx->active;
	u64 elapsed;

	/* The fast clock can step back a little when timekeeping is updated. */
	now = max(now, ctx->stamp);
	elapsed = now - ctx->stamp;
	ctx->stamp = now;
	ctx->time_enabled += elapsed;
	set->duration += elapsed;

	if (likely(ctx->counters)) {
		if (stop)
			regs->pmu->stop(set->hardware, ctx->counters, now);
		else
			regs->pmu->read(set->hardware, now);
		fold(set, set->hardware, regs->raw_mask);
	} else if (set->hardware) {
		set->missed += elapsed;
	}

	if (set->software) {
		pfm_software.read(set->software, now);
		fold(set, set->software, U64_MAX);
		/* The task clock is the only one that knows when it wraps. */
		set->overflowed &= GENMASK_ULL(regs->nr_hardware, 0);
	}
}

static noinline void end_turn(struct pfm_context *ctx, struct pt_regs *regs)
{
	struct pfm_set *set = ctx->active;

	if (set->overflowed)
		pfm_overflow(ctx, regs);
	if (ctx->masked)
		ctx->switch_due = true;
	else
		pfm_set_activate(ctx, pfm_set_next(ctx, set));
}

/* Only an interrupt may leave an overflow for later: the context runs on. */
static __always_inline void stop(struct pfm_context *ctx, u64 now, bool interrupt,
				 struct pt_regs *regs)
{
	struct pfm_set *set = ctx->active;

	update(ctx, now, true);
	ctx->target->free |= ctx->counters;
	ctx->counters = 0;
	ctx->running = false;
	if (unlikely(ctx->reader))
		pfm_user_page_withdraw(ctx);

	if (unlikely(set->duration >= set->turn_end))
		end_turn(ctx, regs);
	else if (set->overflowed && interrupt)
		pfm_overflow_throttled(ctx, regs);
	else if (unlikely(set->overflowed))
		pfm_overflow(ctx, NULL);
}

/* Picks a counter of @free for every hardware PMD of @set, or for none. */
static noinline void assign(struct pfm_set *set, u32 free)
{
	struct pfm_counter *counter;

	set->offered = free;
	set->taken = 0;
	pfm_for_each_counter(counter, set->hardware) {
		u32 choice = free & counter->allowed;

		if (!choice)
			return;
		counter->index = __ffs(choice);
		free ^= choice & -choice;
	}
	set->taken = set->offered ^ free;
}

/* A set that finds too few counters runs without any: its time counts as missed. */
static __always_inline void start_hardware(struct pfm_context *ctx, u64 now)
{
	const struct pfm_registers *regs = ctx->regs;
	struct pfm_target *target = ctx->target;
	struct pfm_set *set = ctx->active;
	struct pfm_counter *counter;
	u64 arm_bits, raw_mask;

	if (unlikely(set->offered != target->free))
		assign(set, target->free);
	if (unlikely(!set->taken))
		return;

	arm_bits = regs->arm_bits;
	raw_mask = regs->raw_mask;
	ctx->counters = set->taken;
	target->free ^= set->taken;
	pfm_for_each_counter(counter, set->hardware)
		counter->start = (pfm_pmd_of(counter)->value | arm_bits) & raw_mask;
	regs->pmu->start(set->hardware, set->taken, now);
	if (unlikely(ctx->reader))
		pfm_user_page_publish(ctx);
}

/* Without high-resolution timers, a deadline is served at the tick after it. */
static u64 publish_interval(void)
{
	return max_t(s64, (s64)PFM_PUBLISH_INTERVAL - hrtimer_resolution, NSEC_PER_MSEC);
}

static noinline void set_deadline(struct pfm_context *ctx, u64 now)
{
	struct pfm_set *set = ctx->active;
	u64 wait = set->turn_end - set->duration;

	if (set->clock && set->clock->value)
		wait = min(wait, -set->clock->value);
	if (ctx->publish)
		wait = min_t(u64, wait, publish_interval());
	if (ctx->throttled_until)
		wait = min(wait, max(ctx->throttled_until, now) - now);

	if (wait < PFM_FAR_FUTURE) {
		ctx->deadline = now + wait;
		pfm_cpu_wake_at(ctx->deadline);
	}
}

static __always_inline void start(struct pfm_context *ctx, u64 now)
{
	struct pfm_set *set = ctx->active;

	now = max(now, ctx->stamp);
	ctx->stamp = now;
	ctx->running = true;
	ctx->deadline = U64_MAX;

	if (set->clock || set->timeout || ctx->publish || ctx->throttled_until)
		set_deadline(ctx, now);
	if (set->software)
		pfm_software.start(set->software, 0, now);
	if (set->hardware)
		start_hardware(ctx, now);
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
 * A masked context is on its CPU, so its counts fall short from here on. They
 * do not if the thread is kept out of user mode and they are of nothing else.
 */
static noinline void begin_missing(struct pfm_context *ctx, u64 now)
{
	if (ctx->ended || (ctx->blocks && counts_user_mode_only(ctx->active)))
		return;
	ctx->stamp = max(now, ctx->stamp);
	ctx->missing = true;
}

static noinline void end_missing(struct pfm_context *ctx, u64 now)
{
	now = max(now, ctx->stamp);
	ctx->time_masked += now - ctx->stamp;
	ctx->stamp = now;
	ctx->missing = false;
}

/* @ctx is started, and its target is on this CPU. */
static __always_inline void put_on(struct pfm_context *ctx, u64 now)
{
	if (likely(!ctx->masked))
		start(ctx, now);
	else
		begin_missing(ctx, now);
}

static __always_inline void take_off(struct pfm_context *ctx, u64 now)
{
	if (likely(ctx->running))
		stop(ctx, now, false, NULL);
	else if (ctx->missing)
		end_missing(ctx, now);
}

/**
 * pfm_context_hold - stop a context so that it can be changed
 * @ctx: the context, to which the caller has the right
 * @now: the time
 */
void pfm_context_hold(struct pfm_context *ctx, u64 now)
{
	raw_write_seqcount_begin(&ctx->seq);
	take_off(ctx, now);
}

/**
 * pfm_context_release - publish a held context, and run it if it should run
 * @ctx: the context
 * @now: the time given to pfm_context_hold(), so that none goes missing
 */
void pfm_context_release(struct pfm_context *ctx, u64 now)
{
	if (ctx->started && ctx->target && ctx->target->cpu >= 0)
		put_on(ctx, now);
	raw_write_seqcount_end(&ctx->seq);
}

/* The target of @ctx has come to this CPU. */
void pfm_context_load(struct pfm_context *ctx, u64 now)
{
	if (pfm_has_trace(ctx))
		pfm_trace_update(ctx);
	if (ctx->started) {
		raw_write_seqcount_begin(&ctx->seq);
		put_on(ctx, now);
		raw_write_seqcount_end(&ctx->seq);
	}
}

/* The target of @ctx is leaving this CPU. */
void pfm_context_unload(struct pfm_context *ctx, u64 now)
{
	if (ctx->running || ctx->missing) {
		raw_write_seqcount_begin(&ctx->seq);
		take_off(ctx, now);
		raw_write_seqcount_end(&ctx->seq);
	}
	if (pfm_has_trace(ctx))
		pfm_trace_stop(ctx);
}

/* Publishes the values of a context on this CPU without stopping it. */
void pfm_context_sync(struct pfm_context *ctx, u64 now)
{
	if (!ctx->running)
		return;

	raw_write_seqcount_begin(&ctx->seq);
	update(ctx, now, false);
	raw_write_seqcount_end(&ctx->seq);

	if (unlikely(ctx->active->overflowed) && !ctx->throttled_until) {
		pfm_context_hold(ctx, now);
		pfm_context_release(ctx, now);
	}
}

/* A counter of the running @ctx has wrapped, or its deadline has come. */
void pfm_context_interrupt(struct pfm_context *ctx, u64 now, struct pt_regs *regs)
{
	raw_write_seqcount_begin(&ctx->seq);
	stop(ctx, now, true, regs);
	put_on(ctx, now);
	raw_write_seqcount_end(&ctx->seq);
}

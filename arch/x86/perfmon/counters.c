// SPDX-License-Identifier: GPL-2.0
/*
 * Driving the counters that are leased from perf's driver.
 *
 * Intel's and AMD's general counters work alike: each has an enable bit in its
 * own event select. A fixed counter has a field instead, in a register that all
 * of them share. The driver takes the NMI, which leads to x86_overflow() if a
 * status register tells which counters have wrapped, or else to x86_poll().
 *
 * A write to an MSR is slow. So where there is a global enable, the counters of an
 * instance that runs alone are stopped by that, in one write, and stay *gated* until
 * some counter is next wanted. Nothing runs meanwhile, so an NMI never gates or
 * ungates any. It must not: KVM may just have noted the global enable, to restore it.
 */

#include <linux/bitfield.h>
#include <linux/percpu.h>
#include <linux/perf_event.h>
#include <asm/msr.h>
#include <asm/perf_lease.h>

#include "counters.h"

/* No counter is loaded with this, as it is wider than they are. */
#define UNKNOWN_VALUE	U64_MAX
/* The value from which a counter wraps after the least period. */
#define LATEST_START	((u64)-X86_LEASE_MIN_PERIOD)

/**
 * struct x86_counters - the leased counters of one CPU
 * @running: those that count now, or are parked
 * @used: those that may hold a count
 * @merged: those of @running that are the upper half of a pair
 * @with_guests: those of @running that count in guests too
 * @frozen: the driver's handler has cleared the global enable
 * @exposed: the current thread can read them, so they are zeroed when it leaves
 * @fresh: those that have been leased since they last stopped
 * @gated: those that the global enable leaves out
 * @intact: @gated, if they can count on as they are; or 0
 * @lingering: those that are @gated or stopped while @frozen, and are still enabled
 * @enable: the event select bits that start one
 * @values: what each stopped counter holds, to save writing it again
 * @configs: what each was last started with
 */
struct x86_counters {
	u32 running;
	u32 used;
	u32 merged;
	u32 with_guests;
	bool frozen;
	bool exposed;
	u32 fresh;
	u32 gated;
	u32 intact;
	unsigned long lingering;
	u64 enable;
	u64 values[X86_LEASE_COUNTERS];
	u64 configs[X86_LEASE_COUNTERS];
};

static DEFINE_PER_CPU(struct x86_counters, x86_counters);
static u64 raw_mask __ro_after_init;
static u64 top_bit __ro_after_init;

/* Every counter is armed with its top bit set, so that bit is clear after a wrap. */
static bool counter_has_wrapped(u64 raw)
{
	return !(raw & top_bit);
}

static u64 fixed_field(unsigned int index, u64 bits)
{
	return intel_fixed_bits_by_idx(index - X86_LEASE_FIRST_FIXED, bits);
}

/* Return: the field that makes a fixed counter do what the event select @config would. */
static u64 fixed_bits_for(u64 config)
{
	static const u8 by_modes[] = {
		INTEL_FIXED_0_ENABLE_PMI,
		INTEL_FIXED_0_ENABLE_PMI | INTEL_FIXED_0_USER,
		INTEL_FIXED_0_ENABLE_PMI | INTEL_FIXED_0_KERNEL,
		INTEL_FIXED_0_ENABLE_PMI | INTEL_FIXED_0_USER | INTEL_FIXED_0_KERNEL,
	};

	return by_modes[FIELD_GET(ARCH_PERFMON_EVENTSEL_USR | ARCH_PERFMON_EVENTSEL_OS, config)];
}

/* Stops those counters in @mask that are fixed. */
static inline void stop_fixed(u32 mask)
{
	static const u64 fields[BIT(X86_LEASE_NR_FIXED)] = {
		0x000, 0x00f, 0x0f0, 0x0ff, 0xf00, 0xf0f, 0xff0, 0xfff,
	};

	if (mask >> X86_LEASE_FIRST_FIXED)
		x86_lease_change_fixed(fields[mask >> X86_LEASE_FIRST_FIXED], 0);
}

static inline void load_counter(struct x86_counters *cpu, struct pfm_counter *counter,
				unsigned long index, u64 mask)
{
	/*
	 * A counter that was stopped just short of its wrap would come back with
	 * less than the least period. Its interrupt comes a few events late
	 * instead, and the core still finds the overflow in its value.
	 */
	if (unlikely(counter->start > LATEST_START))
		counter->start = LATEST_START;
	if (cpu->values[index] != (counter->start & mask))
		wrmsrq(x86_lease_info.value_msr[index], counter->start & mask);
}

/* Starts the counters in @list from their values. None of them is lingering. */
static inline void start_counters(struct x86_counters *cpu, struct pfm_counter *list)
{
	u64 enable = cpu->enable, mask = raw_mask, fixed = 0;
	struct pfm_counter *counter;

	pfm_for_each_in_nonempty(counter, list) {
		unsigned long index = counter->index;

		load_counter(cpu, counter, index, mask);
		cpu->configs[index] = counter->config;
		if (likely(index < X86_LEASE_FIRST_FIXED))
			wrmsrq(x86_lease_info.select_msr[index], counter->config | enable);
		else
			fixed |= fixed_field(index, fixed_bits_for(counter->config));
	}
	if (fixed)
		x86_lease_change_fixed(0, fixed);
}

static noinline void stop_lingering(struct x86_counters *cpu, unsigned long mask)
{
	unsigned int index;

	for_each_set_bit(index, &mask, X86_LEASE_FIRST_FIXED)
		wrmsrq(x86_lease_info.select_msr[index], cpu->configs[index]);
	stop_fixed(mask);
	cpu->lingering &= ~mask;
}

/* Return: whether the running counters in @mask have been stopped by the global enable. */
static inline bool gate(struct x86_counters *cpu, struct pfm_counter *list, u32 mask)
{
	/* Fresh counters may have been taken from perf's events, and then go straight back. */
	if (cpu->running != mask || cpu->fresh & mask || list->traits || cpu->exposed ||
	    !x86_lease_can_gate())
		return false;
	x86_lease_gate(0, mask);
	cpu->gated = mask;
	cpu->lingering = mask;
	return true;
}

/* Those of the gated counters that are still lingering stay stopped, and the others count. */
static noinline void ungate(struct x86_counters *cpu)
{
	stop_lingering(cpu, cpu->lingering);
	x86_lease_gate(cpu->gated, 0);
	cpu->gated = 0;
	cpu->intact = 0;
}

/* Return: whether every counter in @list was still enabled for its event, and is loaded. */
static inline bool resume_lingering(struct x86_counters *cpu, struct pfm_counter *list, u32 mask)
{
	struct pfm_counter *counter;

	if (mask & ~cpu->lingering)
		return false;
	pfm_for_each_in_nonempty(counter, list) {
		if (cpu->configs[counter->index] != counter->config)
			return false;
		load_counter(cpu, counter, counter->index, raw_mask);
	}
	cpu->lingering ^= mask;
	return true;
}

/*
 * AMD counts an event that can happen more than 15 times in a cycle on two counters.
 * The upper one is given the Merge event, and holds the top 16 bits of 64. Those
 * are set to ones, so that the pair wraps when the lower 48 bits do.
 */
static void start_upper_half(struct x86_counters *cpu, struct pfm_counter *counter)
{
	unsigned int lower = counter->index, upper = lower + 1;

	cpu->merged |= BIT(upper);
	load_counter(cpu, counter, lower, raw_mask);
	cpu->values[lower] = counter->start & raw_mask;
	wrmsrq(x86_lease_info.value_msr[upper], U16_MAX);
	wrmsrq(x86_lease_info.select_msr[upper], x86_lease_info.merge_select);
}

static void let_guests_in(struct x86_counters *cpu, struct pfm_counter *counter)
{
	cpu->with_guests |= BIT(counter->index);
	if (x86_lease_info.amd)
		wrmsrq(x86_lease_info.select_msr[counter->index],
		       counter->config | ARCH_PERFMON_EVENTSEL_ENABLE);
	else
		x86_lease_count_guests(BIT(counter->index), true);
}

static noinline void start_unusual(struct x86_counters *cpu, struct pfm_counter *list, u32 mask)
{
	struct pfm_counter *counter;

	mask &= ~X86_LEASE_SECONDS;
	stop_lingering(cpu, cpu->lingering & mask);
	pfm_for_each_in_nonempty(counter, list) {
		if (counter->traits & PFM_COUNTER_PAIRED)
			start_upper_half(cpu, counter);
		if (counter->traits & PFM_COUNTER_SECOND)
			counter->config = x86_lease_load_second(counter->second.index,
								counter->config,
								counter->second.value);
	}
	cpu->running |= mask;
	start_counters(cpu, list);
	pfm_for_each_in_nonempty(counter, list)
		if (counter->traits & PFM_COUNTER_GUEST)
			let_guests_in(cpu, counter);
}

static void x86_start(struct pfm_counter *list, u32 mask, u64 now)
{
	struct x86_counters *cpu = this_cpu_ptr(&x86_counters);

	if (unlikely(list->traits)) {
		start_unusual(cpu, list, mask);
	} else {
		/* Mark them as running first, so that x86_poll() finds one that wraps at once. */
		cpu->running |= mask;
		if (!cpu->lingering)
			start_counters(cpu, list);
		else if (!resume_lingering(cpu, list, mask))
			start_unusual(cpu, list, mask);
	}
	if (cpu->gated)
		ungate(cpu);
}

static bool x86_resume(struct pfm_counter *list, u32 mask)
{
	struct x86_counters *cpu = this_cpu_ptr(&x86_counters);

	if (cpu->intact != mask)
		return false;
	cpu->running = mask;
	cpu->gated = 0;
	cpu->intact = 0;
	cpu->lingering = 0;
	x86_lease_gate(mask, 0);
	return true;
}

static bool x86_park(struct pfm_counter *list, u32 mask)
{
	struct x86_counters *cpu = this_cpu_ptr(&x86_counters);

	if (!gate(cpu, list, mask))
		return false;
	cpu->intact = mask;
	return true;
}

static void x86_read(struct pfm_counter *list, u64 now)
{
	struct pfm_counter *counter;

	pfm_for_each_in_nonempty(counter, list)
		counter->raw = rdpmc(x86_lease_info.rdpmc[counter->index]);
}

/* Undoes what start_unusual() did besides starting the counters, which have been stopped. */
static noinline void stop_unusual(struct x86_counters *cpu, u32 mask)
{
	unsigned long merged = cpu->merged & mask;
	unsigned int index;

	stop_lingering(cpu, cpu->lingering & mask & ~merged);
	cpu->lingering &= ~merged;
	for_each_set_bit(index, &merged, X86_LEASE_FIRST_FIXED) {
		wrmsrq(x86_lease_info.select_msr[index], 0);
		cpu->values[index - 1] = UNKNOWN_VALUE;
		cpu->values[index] = UNKNOWN_VALUE;
	}
	x86_lease_count_guests(cpu->with_guests & mask, false);
	cpu->with_guests &= ~mask;
	cpu->running &= ~merged;
	barrier();
	cpu->merged &= ~mask;
}

static noinline void disable_counters(struct x86_counters *cpu, struct pfm_counter *list, u32 mask)
{
	struct pfm_counter *counter;

	cpu->fresh &= ~mask;
	stop_fixed(mask);
	pfm_for_each_in_nonempty(counter, list)
		if (likely(counter->index < X86_LEASE_FIRST_FIXED))
			wrmsrq(x86_lease_info.select_msr[counter->index], counter->config);
}

static void x86_stop(struct pfm_counter *list, u32 mask, u64 now)
{
	struct x86_counters *cpu = this_cpu_ptr(&x86_counters);
	struct pfm_counter *counter;
	u64 common_bits = top_bit;

	mask &= ~X86_LEASE_SECONDS;
	if (cpu->frozen)
		cpu->lingering |= mask;
	else if (!cpu->gated && (in_nmi() || !gate(cpu, list, mask)))
		disable_counters(cpu, list, mask);

	pfm_for_each_in_nonempty(counter, list) {
		unsigned long index = counter->index;
		u64 raw = rdpmc(x86_lease_info.rdpmc[index]);

		counter->raw = raw;
		cpu->values[index] = raw;
		common_bits &= raw;
	}
	cpu->intact = common_bits ? cpu->gated : 0;
	if (unlikely(!common_bits) && !in_nmi())
		x86_lease_expect_nmi();
	if (unlikely(list->traits))
		stop_unusual(cpu, mask);
	cpu->used |= mask;
	/* While they are marked as running, x86_poll() claims their NMI, so unmark last. */
	barrier();
	cpu->running &= ~mask;
}

/*
 * Nothing counts while the driver's handler runs, so a counter that is stopped
 * and started again for a sample needs no write to its event select.
 */
static void x86_overflow(u32 mask, struct pt_regs *regs)
{
	struct x86_counters *cpu = this_cpu_ptr(&x86_counters);
	unsigned long before = cpu->lingering;

	cpu->frozen = true;
	pfm_interrupt(mask, regs);
	cpu->frozen = false;

	/* If any are gated, this NMI is a late one, and may have interrupted their start. */
	if (unlikely(cpu->lingering & ~before))
		stop_lingering(cpu, cpu->lingering & ~before);
}

/* Return: whether the NMI was ours, on a PMU that has no status register. */
static int x86_poll(struct pt_regs *regs)
{
	struct x86_counters *cpu = this_cpu_ptr(&x86_counters);
	unsigned long running = cpu->running & ~cpu->merged;
	unsigned int index;
	u32 wrapped = 0;
	u64 raw;

	for_each_set_bit(index, &running, X86_LEASE_COUNTERS) {
		raw = rdpmc(x86_lease_info.rdpmc[index]);
		if (counter_has_wrapped(raw))
			wrapped |= BIT(index);
	}
	if (wrapped)
		pfm_interrupt(wrapped, regs);
	return hweight32(wrapped);
}

static void zero_counters(u32 mask)
{
	struct x86_counters *cpu = this_cpu_ptr(&x86_counters);

	if (mask & cpu->gated)
		ungate(cpu);
	cpu->used &= ~mask;
	for (; mask; mask &= mask - 1) {
		wrmsrq(x86_lease_info.value_msr[__ffs(mask)], 0);
		cpu->values[__ffs(mask)] = 0;
	}
}

static u32 idle_counters_with_counts(void)
{
	return this_cpu_read(x86_counters.used) & ~this_cpu_read(x86_counters.running);
}

static void zero_idle_counters(void)
{
	zero_counters(idle_counters_with_counts());
}

/* RDPMC is about to be able to read every counter, so zero what others left in ours. */
static void x86_wipe_idle(void)
{
	if (idle_counters_with_counts())
		pfm_call_exclusive(zero_idle_counters);
}

/* perf zeroes counters when the address space changes, but not between threads of one. */
static bool x86_expose(bool on)
{
	zero_idle_counters();
	on = on && x86_lease_user_can_read();
	this_cpu_write(x86_counters.exposed, on);
	return on;
}

static u32 x86_user_number(unsigned int index)
{
	return x86_lease_info.rdpmc[index];
}

static void rewrite_enable_bits(void)
{
	struct x86_counters *cpu = this_cpu_ptr(&x86_counters);
	unsigned long running = cpu->running & ~cpu->merged & ~cpu->with_guests;
	u64 enable = x86_lease_enable_bits(), select;
	unsigned int index;

	if (cpu->gated)
		ungate(cpu);
	for_each_set_bit(index, &running, X86_LEASE_FIRST_FIXED) {
		rdmsrq(x86_lease_info.select_msr[index], select);
		wrmsrq(x86_lease_info.select_msr[index], (select & ~cpu->enable) | enable);
	}
	cpu->enable = enable;
}

/* KVM has turned SVM on or off, and with it the bit that keeps guests out; or the CPU dies. */
static void x86_reload(void)
{
	pfm_call_exclusive(rewrite_enable_bits);
}

static void x86_take(u32 mask)
{
	struct x86_counters *cpu = this_cpu_ptr(&x86_counters);

	if (mask & cpu->gated)
		ungate(cpu);
	cpu->enable = x86_lease_enable_bits();
	/* The counters hold what perf's events left there. */
	mask &= ~X86_LEASE_SECONDS;
	cpu->fresh |= mask;
	cpu->used |= mask;
	for (; mask; mask &= mask - 1)
		cpu->values[__ffs(mask)] = UNKNOWN_VALUE;
}

static void x86_give_back(u32 mask)
{
	zero_counters(mask & ~X86_LEASE_SECONDS);
}

static struct perf_lessee lessee __ro_after_init = {
	.overflow	= x86_overflow,
	.poll		= x86_poll,
	.reload		= x86_reload,
	.wipe_idle	= x86_wipe_idle,
};

/*
 * Fills in the part of @backend that is the same for both vendors.
 *
 * Return: NULL, or a sentence that says why no counter can be leased.
 */
const char * __init pfm_x86_counters_init(struct pfm_backend *backend)
{
	raw_mask = GENMASK_ULL(x86_lease_info.width - 1, 0);
	top_bit = BIT_ULL(x86_lease_info.width - 1);
	backend->width = x86_lease_info.width;
	backend->period_bits = x86_lease_info.period_bits;
	backend->min_period = X86_LEASE_MIN_PERIOD;
	backend->counting.start = x86_start;
	backend->counting.stop = x86_stop;
	backend->counting.read = x86_read;
	backend->counting.park = x86_park;
	backend->counting.resume = x86_resume;
	backend->leasing = (struct pfm_leasing_ops) {
		.take		= x86_take,
		.give_back	= x86_give_back,
	};
	backend->user_access = (struct pfm_user_access_ops) {
		.grant		= x86_lease_grant,
		.revoke		= x86_lease_revoke,
		.expose		= x86_expose,
		.number		= x86_user_number,
	};
	return pfm_become_lessee(&lessee);
}

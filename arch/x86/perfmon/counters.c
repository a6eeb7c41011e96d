// SPDX-License-Identifier: GPL-2.0
/*
 * Driving the general-purpose counters that perf's driver has lent.
 *
 * Intel's and AMD's work alike: a counter starts and stops by the enable bit of
 * its own event select. The driver takes the NMI. It calls pfm_x86_overflow() if
 * a status register tells it which counters have wrapped, or else pfm_x86_poll().
 */

#include <linux/percpu.h>
#include <linux/sched/clock.h>
#include <asm/msr.h>
#include <asm/nmi.h>
#include <asm/perf_loan.h>

#include "counters.h"

/* How late an overflow's NMI can be. perf's AMD driver allows the same. */
#define LATE_NMI_NS	(100 * NSEC_PER_MSEC)

/**
 * struct x86_counters - the borrowed counters of one CPU
 * @running: those that count now
 * @used: those that have counted since they were last wiped
 * @frozen: the driver's handler has cleared the global enable
 * @lingering: those that stopped while @frozen, and are still enabled
 * @enable: the event select bits that start one
 * @late_until: until when a stopped counter's NMI may still come
 * @values: what each stopped counter holds, to save writing it again
 * @configs: what each of @lingering counts
 */
struct x86_counters {
	u32 running;
	u32 used;
	bool frozen;
	unsigned long lingering;
	u64 enable;
	u64 late_until;
	u64 values[INTEL_PMC_MAX_GENERIC];
	u64 configs[INTEL_PMC_MAX_GENERIC];
};

static DEFINE_PER_CPU(struct x86_counters, x86_counters);
/* The raw value from which a counter wraps after the least period. */
static u64 latest_start __ro_after_init;

/* Every counter is armed with its top bit set, so that bit is clear after a wrap. */
static bool counter_has_wrapped(u64 raw)
{
	return !(raw & BIT_ULL(x86_lender.width - 1));
}

static void x86_start(struct pfm_counter *list, u32 mask, u64 now)
{
	struct x86_counters *cpu = this_cpu_ptr(&x86_counters);
	struct pfm_counter *counter;
	unsigned long lingering = cpu->lingering;
	u64 enable = cpu->enable;

	/* Mark them as running first, so that pfm_x86_poll() finds one that wraps at once. */
	cpu->running |= mask;
	cpu->lingering &= ~mask;
	pfm_for_each_counter(counter, list) {
		const struct x86_counter_addr *addr = &x86_lender.addr[counter->index];

		/*
		 * A counter that was stopped just short of its wrap would come back
		 * with less than the least period. Its interrupt comes a few events
		 * late instead, and the core still finds the overflow in its value.
		 */
		counter->start = min(counter->start, latest_start);
		if (cpu->values[counter->index] != counter->start)
			wrmsrl(addr->value, counter->start);
		if (!(lingering & BIT(counter->index)) ||
		    cpu->configs[counter->index] != counter->config)
			wrmsrl(addr->select, counter->config | enable);
	}
}

static void x86_read(struct pfm_counter *list, u64 now)
{
	struct pfm_counter *counter;

	pfm_for_each_counter(counter, list)
		rdpmcl(x86_lender.addr[counter->index].rdpmc, counter->raw);
}

static void x86_stop(struct pfm_counter *list, u32 mask, u64 now)
{
	struct x86_counters *cpu = this_cpu_ptr(&x86_counters);
	struct pfm_counter *counter;
	bool frozen = cpu->frozen;
	u64 common_bits = U64_MAX;

	if (frozen)
		cpu->lingering |= mask;
	pfm_for_each_counter(counter, list) {
		const struct x86_counter_addr *addr = &x86_lender.addr[counter->index];

		if (frozen)
			cpu->configs[counter->index] = counter->config;
		else
			wrmsrl(addr->select, counter->config);
		rdpmcl(addr->rdpmc, counter->raw);
		cpu->values[counter->index] = counter->raw;
		common_bits &= counter->raw;
	}
	if (unlikely(counter_has_wrapped(common_bits)) && !in_nmi())
		cpu->late_until = sched_clock() + LATE_NMI_NS;
	cpu->used |= mask;
	/* While they are marked as running, pfm_x86_poll() claims their NMI, so unmark last. */
	barrier();
	cpu->running &= ~mask;
}

/*
 * Nothing counts while the driver's handler runs, so a counter that is stopped
 * and started again for a sample needs no write to its event select.
 */
void pfm_x86_overflow(u32 mask, struct pt_regs *regs)
{
	struct x86_counters *cpu = this_cpu_ptr(&x86_counters);
	unsigned int index;

	cpu->frozen = true;
	pfm_interrupt(mask, regs);
	cpu->frozen = false;

	if (unlikely(cpu->lingering)) {
		for_each_set_bit(index, &cpu->lingering, INTEL_PMC_MAX_GENERIC)
			wrmsrl(x86_lender.addr[index].select, cpu->configs[index]);
		cpu->lingering = 0;
	}
}

/* Return: whether the NMI was ours, on a PMU that has no status register. */
int pfm_x86_poll(struct pt_regs *regs)
{
	unsigned long running = this_cpu_read(x86_counters.running);
	unsigned int index;
	u32 wrapped = 0;
	u64 raw;

	for_each_set_bit(index, &running, INTEL_PMC_MAX_GENERIC) {
		rdpmcl(x86_lender.addr[index].rdpmc, raw);
		if (counter_has_wrapped(raw))
			wrapped |= BIT(index);
	}
	if (wrapped)
		pfm_interrupt(wrapped, regs);
	return hweight32(wrapped);
}

/*
 * The core handles an overflow when it stops the counter, even if the NMI is
 * still on its way. By the time that comes, nothing else may show whose it was.
 * Only the next NMI is claimed, or a user could hide every unknown one.
 */
static int claim_late_nmi(unsigned int type, struct pt_regs *regs)
{
	return sched_clock() < this_cpu_xchg(x86_counters.late_until, 0);
}

static void zero_counters(unsigned long mask)
{
	struct x86_counters *cpu = this_cpu_ptr(&x86_counters);
	unsigned int index;

	for_each_set_bit(index, &mask, INTEL_PMC_MAX_GENERIC) {
		wrmsrl(x86_lender.addr[index].value, 0);
		cpu->values[index] = 0;
	}
	cpu->used &= ~mask;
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
void pfm_x86_wipe_idle(void)
{
	if (idle_counters_with_counts())
		pfm_call_exclusive(zero_idle_counters);
}

/* perf zeroes counters when the address space changes, but not between threads of one. */
static bool x86_expose(bool on)
{
	zero_idle_counters();
	return on && x86_loan_user_can_read();
}

static void rewrite_enable_bits(void)
{
	struct x86_counters *cpu = this_cpu_ptr(&x86_counters);
	unsigned long running = cpu->running;
	u64 enable = x86_loan_enable_bits(), select;
	unsigned int index;

	for_each_set_bit(index, &running, INTEL_PMC_MAX_GENERIC) {
		rdmsrl(x86_lender.addr[index].select, select);
		wrmsrl(x86_lender.addr[index].select, (select & ~cpu->enable) | enable);
	}
	cpu->enable = enable;
}

/* KVM has turned SVM on or off, and with it the bit that keeps guests out. */
void pfm_x86_reload(void)
{
	guard(irqsave)();

	pfm_call_exclusive(rewrite_enable_bits);
}

static void x86_reset(u32 lent)
{
	if (!lent)
		return;
	this_cpu_write(x86_counters.enable, x86_loan_enable_bits());
	zero_counters(lent);
	x86_loan_enable();
}

static u32 x86_borrow(unsigned int count)
{
	u32 taken = x86_loan_borrow(count);

	x86_reset(taken);
	return taken;
}

static void x86_repay(u32 mask)
{
	zero_counters(mask);
	x86_loan_repay(mask);
}

/* Fills in the part of @backend that is the same for both vendors. */
void __init pfm_x86_counters_init(struct pfm_backend *backend)
{
	latest_start = BIT_ULL(x86_lender.width) - X86_LOAN_MIN_PERIOD;
	backend->width = x86_lender.width;
	backend->period_bits = x86_lender.period_bits;
	backend->min_period = X86_LOAN_MIN_PERIOD;
	backend->cpus = x86_lender.cpus;
	backend->counting.start = x86_start;
	backend->counting.stop = x86_stop;
	backend->counting.read = x86_read;
	backend->lending = (struct pfm_lending_ops) {
		.lender		= x86_lender.pmu,
		.reserve	= x86_loan_reserve,
		.release	= x86_loan_release,
		.lendable	= x86_loan_lendable,
		.borrow		= x86_borrow,
		.repay		= x86_repay,
		.reset		= x86_reset,
	};
	backend->user_access = (struct pfm_user_access_ops) {
		.grant		= x86_loan_grant,
		.revoke		= x86_loan_revoke,
		.expose		= x86_expose,
	};

	register_nmi_handler(NMI_LOCAL, claim_late_nmi, 0, "perfmon");
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Leasing the counters of Intel's and AMD's cores; see <linux/perf_lease.h>.
 *
 * The lessee has a counter's value and its event select. Counters have numbers of
 * their own here, which fit a mask of 32 bits: the general ones from 0, and the fixed
 * ones from X86_LEASE_FIRST_FIXED. The second registers, which the driver calls extra,
 * follow in the order of its enum extra_reg_type.
 */
#ifndef _ASM_X86_PERF_LEASE_H
#define _ASM_X86_PERF_LEASE_H

#include <linux/perf_lease.h>
#include <asm/perf_event.h>

struct mm_struct;

#define X86_LEASE_FIRST_FIXED	16
/* Instructions, core cycles and reference cycles. The next is tied to the top-down metrics. */
#define X86_LEASE_NR_FIXED	3
#define X86_LEASE_COUNTERS	(X86_LEASE_FIRST_FIXED + X86_LEASE_NR_FIXED)
#define X86_LEASE_GENERAL	GENMASK(X86_LEASE_FIRST_FIXED - 1, 0)
#define X86_LEASE_FIXED		GENMASK(X86_LEASE_COUNTERS - 1, X86_LEASE_FIRST_FIXED)
#define X86_LEASE_FIRST_SECOND	X86_LEASE_COUNTERS
#define X86_LEASE_SECONDS	GENMASK(31, X86_LEASE_FIRST_SECOND)

/* Haswell raises needless interrupts below this; see hsw_limit_period(). */
#define X86_LEASE_MIN_PERIOD	32

/* How perf names the event of fixed counter 2, which has no event select. */
#define X86_LEASE_REF_CYCLES	0x0300

/**
 * struct x86_lease_info - what perf's driver has found out about the hardware
 * @amd: it is AMD's design, not Intel's
 * @version: its architectural version
 * @width: bits in a counter
 * @period_bits: log2 of the longest period that a write can set
 * @event_bits: the bits of an event select that name an event on any PMU
 * @merge_select: the event select of the upper counter of a pair
 * @select_msr: the event select of each general counter
 * @value_msr: the MSR through which each counter is written
 * @rdpmc: the number of each for RDPMC
 */
struct x86_lease_info {
	bool amd;
	unsigned int version;
	unsigned int width;
	unsigned int period_bits;
	u64 event_bits;
	u64 merge_select;
	u32 select_msr[X86_LEASE_FIRST_FIXED];
	u32 value_msr[X86_LEASE_COUNTERS];
	u32 rdpmc[X86_LEASE_COUNTERS];
};

extern struct x86_lease_info x86_lease_info;

/**
 * struct x86_lease_event - an event for which a lessee wants a counter
 * @config: its event select, which the driver may replace by an equivalent
 * @second: the value for its second register, or 0
 * @allowed: receives the counters that count it rightly
 * @second_allowed: receives the second registers that can serve it, if it needs one
 * @paired: is set if it takes the counter above its own as well
 */
struct x86_lease_event {
	u64 config;
	u64 second;
	u32 allowed;
	u32 second_allowed;
	bool paired;
};

/* Which counters suit an event. These may sleep. */
int x86_lease_place_event(const struct perf_lease_offer *offer, struct x86_lease_event *event);
int x86_lease_check_event(const struct perf_lease_offer *offer, u64 config, u64 second);
bool x86_lease_is_architectural(u64 config);

/* The parts of a leased counter that are in registers which the driver keeps. */
u64 x86_lease_enable_bits(void);
void x86_lease_change_fixed(u64 clear, u64 set);
void x86_lease_count_guests(u32 mask, bool on);
u64 x86_lease_load_second(unsigned int index, u64 config, u64 value);
void x86_lease_gate(u32 open, u32 shut);
void x86_lease_expect_nmi(void);

/* Return: whether there is a global enable, for x86_lease_gate(). */
static inline bool x86_lease_can_gate(void)
{
	return x86_lease_info.version >= 2;
}

/* Reading counters in user mode. */
int x86_lease_grant(struct mm_struct *mm);
void x86_lease_revoke(struct mm_struct *mm);
bool x86_lease_user_can_read(void);

/* For the handler of general protection faults. */
#ifdef CONFIG_PERF_LEASE
bool x86_lease_skip_read(struct pt_regs *regs);
#else
static inline bool x86_lease_skip_read(struct pt_regs *regs) { return false; }
#endif

#endif /* _ASM_X86_PERF_LEASE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* The loan of general-purpose counters from perf's x86 driver to perfmon. */
#ifndef _ASM_X86_PERF_LOAN_H
#define _ASM_X86_PERF_LOAN_H

#include <linux/cpumask.h>
#include <linux/types.h>
#include <asm/perf_event.h>

struct mm_struct;
struct pmu;
struct pt_regs;

/* Haswell raises needless interrupts below this; see hsw_limit_period(). */
#define X86_LOAN_MIN_PERIOD	32

/**
 * struct x86_counter_addr - how a general-purpose counter is reached
 * @select: its event select MSR
 * @value: the MSR through which it is written
 * @rdpmc: its number for RDPMC
 */
struct x86_counter_addr {
	u32 select;
	u32 value;
	u32 rdpmc;
};

/**
 * struct x86_lender - what perf's driver has found out about the PMU
 * @pmu: the PMU; on a hybrid part, that of the boot CPU's type of core
 * @cpus: the CPUs that have it
 * @amd: it is AMD's design, not Intel's
 * @version: its architectural version
 * @counters: those that can be lent
 * @width: bits in a counter
 * @period_bits: log2 of the longest period that a write can set
 * @event_bits: the bits of an event select that name an event
 * @exact_ref_cycles: a general counter can count what fixed counter 2 does
 * @addr: by counter
 */
struct x86_lender {
	struct pmu *pmu;
	const struct cpumask *cpus;
	bool amd;
	unsigned int version;
	u32 counters;
	unsigned int width;
	unsigned int period_bits;
	u64 event_bits;
	bool exact_ref_cycles;
	struct x86_counter_addr addr[INTEL_PMC_MAX_GENERIC];
};

extern struct x86_lender x86_lender;

/* perf's side, in arch/x86/events/loan.c. */
const char *x86_loan_probe(void);
u32 x86_loan_counters_for(u64 config);
int x86_loan_reserve(void);
void x86_loan_release(void);
u32 x86_loan_lendable(void);
u32 x86_loan_borrow(unsigned int count);
void x86_loan_enable(void);
void x86_loan_repay(u32 mask);
u64 x86_loan_enable_bits(void);
int x86_loan_grant(struct mm_struct *mm);
void x86_loan_revoke(struct mm_struct *mm);
bool x86_loan_user_can_read(void);

/* perfmon's side, in arch/x86/perfmon/counters.c. */
#ifdef CONFIG_PERFMON_X86
void pfm_x86_overflow(u32 mask, struct pt_regs *regs);
int pfm_x86_poll(struct pt_regs *regs);
void pfm_x86_wipe_idle(void);
void pfm_x86_reload(void);
#else
static inline void pfm_x86_overflow(u32 mask, struct pt_regs *regs) { }
static inline int pfm_x86_poll(struct pt_regs *regs) { return 0; }
static inline void pfm_x86_wipe_idle(void) { }
static inline void pfm_x86_reload(void) { }
#endif

#endif /* _ASM_X86_PERF_LOAN_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* What the driver's files need of each other to lend counters. */
#ifndef _X86_EVENTS_LEASE_H
#define _X86_EVENTS_LEASE_H

#include <linux/percpu.h>
#include <linux/sched/clock.h>
#include <asm/perf_lease.h>

struct event_constraint;

static inline u32 x86_lease_from_perf(u64 mask)
{
	return (mask & X86_LEASE_GENERAL) |
	       (mask >> (INTEL_PMC_IDX_FIXED - X86_LEASE_FIRST_FIXED) & X86_LEASE_FIXED);
}

static inline u64 x86_lease_to_perf(u32 mask)
{
	return (mask & X86_LEASE_GENERAL) |
	       (u64)(mask & X86_LEASE_FIXED) << (INTEL_PMC_IDX_FIXED - X86_LEASE_FIRST_FIXED);
}

/*
 * Passes on the overflows in @status that are of @leased counters, and returns how many
 * there are. The caller has cleared the global enable.
 */
static __always_inline int x86_lease_overflow(u64 leased, u64 status, struct pt_regs *regs)
{
	status &= leased;
	if (!IS_ENABLED(CONFIG_PERF_LEASE) || !status)
		return 0;

	perf_lessee_overflow(x86_lease_from_perf(status), regs);
	return status & (status - 1) ? hweight64(status) : 1;
}

/* Return: whether Intel's global @status shows overflows of @leased counters, and nothing else. */
static inline bool x86_lease_has_all(u64 leased, u64 status)
{
	return IS_ENABLED(CONFIG_PERF_LEASE) && status & leased &&
	       !(status & ~(leased | GLOBAL_STATUS_LBRS_FROZEN));
}

DECLARE_PER_CPU(u64, x86_lease_late_until);

/*
 * Return: whether this NMI may be the one of x86_lease_expect_nmi(). Only the next is
 * claimed, or a user could hide every unknown one.
 */
static inline bool x86_lease_claim_late_nmi(void)
{
	return IS_ENABLED(CONFIG_PERF_LEASE) && unlikely(this_cpu_read(x86_lease_late_until)) &&
	       sched_clock() < this_cpu_xchg(x86_lease_late_until, 0);
}

/* In core.c. */
int x86_lease_reserve(void);
void x86_lease_release(void);

/* In lease.c. */
extern const struct perf_lease_ops x86_lease_ops;
void x86_lease_note_refusal(struct event_constraint **constraints, int n);

/* In lease_info.c. */
int x86_lease_describe(struct pmu *pmu, unsigned int cpu, struct perf_lease_offer *offer);
bool x86_lease_generic_event(struct pmu *pmu, u32 type, u64 config, u64 *code, u64 *second);

/* In lease_second.c. */
u32 x86_second_registers(struct pmu *pmu);
bool x86_second_is_needed(struct pmu *pmu, u64 config);
u32 x86_second_allowed(struct pmu *pmu, u64 config, u64 value);
u32 x86_second_held_by(const struct perf_event *event);
void x86_second_set_leased(u32 mask, bool leased);

#endif /* _X86_EVENTS_LEASE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The lease of counters from perf's x86 driver to perfmon.
 *
 * Counters have perfmon's numbers here, which fit a mask of 32 bits: the general
 * ones from 0, and the fixed ones from X86_LEASE_FIRST_FIXED. The second registers,
 * which the driver calls extra, follow in the order of its enum extra_reg_type.
 */
#ifndef _ASM_X86_PERF_LEASE_H
#define _ASM_X86_PERF_LEASE_H

#include <linux/perfmon_backend.h>
#include <asm/perf_event.h>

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
 * @pmus: one for each type of core
 * @nr_pmus: length of @pmus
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
	struct pfm_pmu pmus[PFM_MAX_PMUS];
	unsigned int nr_pmus;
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

/* What there is to lease, in arch/x86/events/lease_info.c. */
const char *x86_lease_probe(void);
int x86_lease_place_event(const struct pfm_pmu *pmu, struct pfm_counter *counter);
int x86_lease_check_driven(const struct pfm_pmu *pmu, u64 config, u64 second);
bool x86_lease_generic_event(const struct pfm_pmu *pmu, u32 type, u64 config, u64 *code,
			     u64 *second);
bool x86_lease_is_architectural(const struct pfm_counter *counter);

/* Leasing it, in arch/x86/events/lease.c and core.c. */
int x86_lease_reserve(void);
void x86_lease_release(void);
u32 x86_lease_occupants(const struct pfm_pmu *pmu, unsigned int cpu, bool here,
			struct perf_event **events);
bool x86_lease_can_move(u32 mask, bool cpu_only);
bool x86_lease_refused(unsigned int n, struct pfm_counter *counter);
void x86_lease_take(u32 mask);
void x86_lease_give_back(u32 mask);
void x86_lease_count_guests(u32 mask, bool on);
u64 x86_lease_enable_bits(void);
int x86_lease_grant(struct mm_struct *mm);
void x86_lease_revoke(struct mm_struct *mm);
bool x86_lease_user_can_read(void);

/* The second registers, in arch/x86/events/lease_second.c. */
u32 x86_second_registers(struct pmu *pmu);
bool x86_second_is_needed(struct pmu *pmu, u64 config);
u32 x86_second_allowed(struct pmu *pmu, u64 config, u64 value);
u32 x86_second_held_by(const struct perf_event *event);
void x86_second_set_leased(u32 mask, bool leased);
void x86_second_load(struct pfm_counter *counter);

/* perfmon's side, in arch/x86/perfmon/. */
#ifdef CONFIG_PERFMON_X86
void pfm_x86_overflow(u32 mask, struct pt_regs *regs);
int pfm_x86_poll(struct pt_regs *regs);
void pfm_x86_wipe_idle(void);
void pfm_x86_reload(void);
bool pfm_x86_skip_read(struct pt_regs *regs);
#else
static inline void pfm_x86_overflow(u32 mask, struct pt_regs *regs) { }
static inline int pfm_x86_poll(struct pt_regs *regs) { return 0; }
static inline void pfm_x86_wipe_idle(void) { }
static inline void pfm_x86_reload(void) { }
static inline bool pfm_x86_skip_read(struct pt_regs *regs) { return false; }
#endif

#endif /* _ASM_X86_PERF_LEASE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Leasing the counters of Arm's PMUv3; see <linux/perf_lease.h>.
 *
 * A bit of a mask is the counter's bit in PMCNTENSET_EL0. The lessee has a counter's
 * value, its filter and its enable bit. Its interrupt is enabled for the whole lease.
 */
#ifndef __ARM_PMU_LEASE_H__
#define __ARM_PMU_LEASE_H__

#include <linux/perf/arm_pmu.h>
#include <linux/perf_lease.h>

struct arm_pmu;
struct pmu_hw_events;

/* For the lessee. */
bool armv8pmu_user_access_allowed(void);
bool armpmu_lease_expose(struct arm_pmu *armpmu, bool on);
void armpmu_lease_wipe(struct arm_pmu *armpmu, u32 keep);

/* For the driver, and for the trap of an undefined instruction. */
void armv8pmu_update_user_access(struct arm_pmu *cpu_pmu);

#ifdef CONFIG_PERF_LEASE
extern const struct perf_lease_ops armpmu_lease_ops;

#define ARMPMU_LEASE_OPS		(&armpmu_lease_ops)
#define armpmu_leased_mask(hw_events)	((hw_events)->leased_mask)
#define armpmu_lease_exposed(hw_events)	((hw_events)->lease_exposed)

void armpmu_lease_make_way(struct pmu_hw_events *hw_events, struct perf_event *event);
bool armpmu_lease_skip_read(struct pt_regs *regs, u32 insn);

/* Return: whether this CPU has no counter in use but leased ones. */
static inline bool armpmu_only_leased(struct arm_pmu *armpmu)
{
	struct pmu_hw_events *hw_events = this_cpu_ptr(armpmu->hw_events);

	return hw_events->used_mask[0] == hw_events->leased_mask;
}
#else
#define ARMPMU_LEASE_OPS		NULL
#define armpmu_leased_mask(hw_events)	((void)(hw_events), 0UL)
#define armpmu_lease_exposed(hw_events)	((void)(hw_events), false)

static inline void armpmu_lease_make_way(struct pmu_hw_events *hw_events,
					 struct perf_event *event) { }
static inline bool armpmu_lease_skip_read(struct pt_regs *regs, u32 insn) { return false; }
static inline bool armpmu_only_leased(struct arm_pmu *armpmu) { return false; }
#endif

#endif /* __ARM_PMU_LEASE_H__ */

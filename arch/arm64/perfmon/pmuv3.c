// SPDX-License-Identifier: GPL-2.0
/*
 * perfmon's backend for the event counters of Arm's PMUv3.
 *
 * PMCn takes a PMEVTYPER value and PMDn counts it, on whichever counter has been
 * borrowed from perf's driver. That driver keeps PMCR, PMUSERENR, the overflow
 * flags and the interrupt. Counters start and stop by PMCNTENSET and PMCNTENCLR
 * alone, and their interrupts are enabled for the length of the loan.
 */

#include <linux/bitfield.h>
#include <linux/kvm_host.h>
#include <linux/perf/arm_pmu.h>
#include <linux/perf/arm_pmuv3.h>
#include <linux/perfmon_backend.h>
#include <asm/virt.h>

#define MAX_COUNTERS	ARMV8_PMU_MAX_GENERAL_COUNTERS
/* What a user chooses. The levels above EL1 are the kernel's business. */
#define USER_BITS	(ARMV8_PMU_EVTYPE_EVENT | ARMV8_PMU_EXCLUDE_EL0 | ARMV8_PMU_EXCLUDE_EL1)
#define NO_TYPE		U64_MAX

/**
 * struct pmuv3_cpu - the borrowed counters of one CPU
 * @running: those that hold a count which is still wanted
 * @exposed: the current thread reads them in user mode
 * @types: what each PMEVTYPER holds, to save writing it again
 */
struct pmuv3_cpu {
	u32 running;
	bool exposed;
	u64 types[MAX_COUNTERS];
};

static DEFINE_PER_CPU(struct pmuv3_cpu, pmuv3_cpu);
static struct arm_pmu *armpmu __ro_after_init;
static struct pfm_reg_desc pmcs[MAX_COUNTERS] __ro_after_init;
static struct pfm_reg_desc pmds[MAX_COUNTERS] __ro_after_init;
static struct pfm_backend pmuv3 __ro_after_init;

/* The PMU lists only which of the common events it has, so any other is let through. */
static bool pmu_has_event(unsigned int event)
{
	unsigned int extended = event - ARMV8_PMUV3_EXT_COMMON_EVENT_BASE;

	if (event < ARMV8_PMUV3_MAX_COMMON_EVENTS)
		return test_bit(event, armpmu->pmceid_bitmap);
	return extended >= ARMV8_PMUV3_MAX_COMMON_EVENTS ||
	       test_bit(extended, armpmu->pmceid_ext_bitmap);
}

static int pmuv3_encode(const struct pfm_reg_desc *pmd, u64 value, bool system_wide,
			struct pfm_counter *counter)
{
	unsigned int event = FIELD_GET(ARMV8_PMU_EVTYPE_EVENT, value);

	counter->kernel = !(value & ARMV8_PMU_EXCLUDE_EL1);
	if (!counter->kernel && value & ARMV8_PMU_EXCLUDE_EL0)
		return 0;
	/* CHAIN counts the wraps of the counter below, which may be somebody else's. */
	if (event == ARMV8_PMUV3_PERFCTR_CHAIN)
		return -EINVAL;
	if (!pmu_has_event(event))
		return -EOPNOTSUPP;

	counter->config = value;
	if (counter->kernel)
		counter->config |= ARMV8_PMU_INCLUDE_EL2;
	/* Under a kernel at EL2, only guests run at EL1. */
	if (is_kernel_in_hyp_mode())
		counter->config |= ARMV8_PMU_EXCLUDE_EL1;
	return 1;
}

static bool kvm_edits_types(void)
{
	return IS_ENABLED(CONFIG_KVM) && has_vhe();
}

/*
 * KVM keeps guests out of the counters that it is told of. Under VHE it does so
 * by setting and clearing their EL0 filter, which would be wrong for a counter
 * that excludes user mode, and that counter sees no guest in any case.
 */
static void keep_guests_out(struct pfm_counter *list, u32 mask)
{
	static struct perf_event_attr host_only = { .exclude_guest = 1 };
	struct pfm_counter *counter;

	if (kvm_edits_types()) {
		pfm_for_each_counter(counter, list)
			if (counter->config & ARMV8_PMU_EXCLUDE_EL0)
				mask &= ~BIT(counter->index);
	}
	kvm_set_pmu_events(mask, &host_only);
}

static void forget_cached_types(unsigned long mask)
{
	struct pmuv3_cpu *cpu = this_cpu_ptr(&pmuv3_cpu);
	unsigned int index;

	for_each_set_bit(index, &mask, MAX_COUNTERS)
		cpu->types[index] = NO_TYPE;
}

/*
 * The register accessors check the index too, but warn by a function call, for
 * which each loop would have to save its registers. This lets the compiler drop that.
 */
static __always_inline bool counter_exists(unsigned int index)
{
	return !WARN_ON_ONCE(index >= MAX_COUNTERS);
}

static void pmuv3_start(struct pfm_counter *list, u32 mask, u64 now)
{
	struct pmuv3_cpu *cpu = this_cpu_ptr(&pmuv3_cpu);
	struct pfm_counter *counter;

	/* Mark them as running first, as perf's NMI may zero idle counters at any time. */
	cpu->running |= mask;
	barrier();
	pfm_for_each_counter(counter, list) {
		unsigned int index = counter->index;

		if (!counter_exists(index))
			continue;
		if (unlikely(cpu->types[index] != counter->config)) {
			cpu->types[index] = counter->config;
			write_pmevtypern(index, counter->config);
		}
		write_pmevcntrn(index, counter->start);
	}
	keep_guests_out(list, mask);
	isb();
	write_pmcntenset(mask);
	kvm_vcpu_pmu_resync_el0();
}

static inline void pmuv3_read(struct pfm_counter *list, u64 now)
{
	struct pfm_counter *counter;

	pfm_for_each_counter(counter, list)
		if (counter_exists(counter->index))
			counter->raw = read_pmevcntrn(counter->index);
}

static void pmuv3_stop(struct pfm_counter *list, u32 mask, u64 now)
{
	/* KVM has set their EL0 filter and will not clear it now, so our cache is wrong. */
	if (kvm_edits_types() && kvm_get_running_vcpu())
		forget_cached_types(mask);
	kvm_clr_pmu_events(mask);
	write_pmcntenclr(mask);
	isb();
	pmuv3_read(list, now);
	barrier();
	this_cpu_ptr(&pmuv3_cpu)->running &= ~mask;
}

static void zero_counters(unsigned long mask)
{
	unsigned int index;

	for_each_set_bit(index, &mask, MAX_COUNTERS)
		write_pmevcntrn(index, 0);
}

/* User mode is about to be able to read every counter, so zero what others left in ours. */
void pfm_pmuv3_wipe_idle(void)
{
	if (armpmu)
		zero_counters(this_cpu_ptr(armpmu->hw_events)->lent_mask &
		     ~this_cpu_ptr(&pmuv3_cpu)->running);
}

bool pfm_pmuv3_exposed(void)
{
	return this_cpu_ptr(&pmuv3_cpu)->exposed;
}

void pfm_pmuv3_user_access_changed(void)
{
	pfm_user_access_changed();
}

static int pmuv3_grant(struct mm_struct *mm)
{
	/* The thread could move, in the middle of a read, to a core that lacks the counter. */
	if (!cpumask_subset(cpu_present_mask, pmuv3.cpus))
		return -EOPNOTSUPP;
	return armv8pmu_user_access_allowed() ? 0 : -EACCES;
}

static bool pmuv3_expose(bool on)
{
	on = on && armv8pmu_user_access_allowed();
	this_cpu_ptr(&pmuv3_cpu)->exposed = on;
	armv8pmu_update_user_access(armpmu);
	return on;
}

static u32 pmuv3_lendable(void)
{
	struct pmu_hw_events *hw_events = this_cpu_ptr(armpmu->hw_events);
	u32 mask = GENMASK(pmuv3.nr_counters - 1, 0);

	for (unsigned int index = 0; index < pmuv3.nr_counters; index++) {
		struct perf_event *event = hw_events->events[index];

		if (!event || !event->group_leader->attr.pinned)
			continue;
		mask &= ~BIT(index);
		/* The lower half of a chained pair is used, but has no event. */
		if (index & 1 && !hw_events->events[index - 1] &&
		    hw_events->used_mask[0] & ~hw_events->lent_mask & BIT(index - 1))
			mask &= ~BIT(index - 1);
	}
	return mask;
}

static void prepare_lent_counters(unsigned long mask)
{
	forget_cached_types(mask);
	write_pmintenset(mask);

	/* The driver sets PMCR.E when it is enabled with any counter in use. */
	perf_pmu_disable(&armpmu->pmu);
	perf_pmu_enable(&armpmu->pmu);
}

/* Takes the highest counters. perf uses the lowest first, so few of its events must move. */
static u32 pmuv3_borrow(unsigned int count)
{
	struct pmu_hw_events *hw_events = this_cpu_ptr(armpmu->hw_events);
	u32 offered = pmuv3_lendable() & ~hw_events->lent_mask, taken = 0;
	bool evict;

	for (; count && offered & ~taken; count--)
		taken |= BIT(__fls(offered & ~taken));
	if (!taken)
		return 0;

	evict = hw_events->used_mask[0] & taken;
	hw_events->used_mask[0] |= taken;
	hw_events->lent_mask |= taken;
	if (evict)
		perf_pmu_resched(&armpmu->pmu);
	prepare_lent_counters(taken);
	return taken;
}

static void pmuv3_repay(u32 mask)
{
	struct pmu_hw_events *hw_events = this_cpu_ptr(armpmu->hw_events);

	write_pmintenclr(mask);
	isb();
	write_pmovsclr(mask);
	zero_counters(mask);
	hw_events->lent_mask &= ~(unsigned long)mask;
	hw_events->used_mask[0] &= ~(unsigned long)mask;
}

static void pmuv3_reset(u32 lent)
{
	if (lent)
		prepare_lent_counters(lent);
}

static struct pfm_backend pmuv3 __ro_after_init = {
	.name		= "pmuv3",
	.pmcs		= pmcs,
	.pmds		= pmds,
	.min_period	= 32,
	.counting = {
		.encode		= pmuv3_encode,
		.start		= pmuv3_start,
		.stop		= pmuv3_stop,
		.read		= pmuv3_read,
	},
	.lending = {
		.lendable	= pmuv3_lendable,
		.borrow		= pmuv3_borrow,
		.repay		= pmuv3_repay,
		.reset		= pmuv3_reset,
	},
	.user_access = {
		.grant		= pmuv3_grant,
		.expose		= pmuv3_expose,
	},
};

static void __init describe_registers(unsigned int count)
{
	for (unsigned int n = 0; n < count; n++) {
		pmcs[n].num = n;
		pmcs[n].dfl_val = ARMV8_PMU_EXCLUDE_EL0 | ARMV8_PMU_EXCLUDE_EL1;
		pmcs[n].rsvd_msk = ~(u64)USER_BITS;
		snprintf(pmcs[n].name, sizeof(pmcs[n].name), "PMEVTYPER%u_EL0", n);
		pmds[n].num = n;
		pmds[n].pmc = n;
		snprintf(pmds[n].name, sizeof(pmds[n].name), "PMEVCNTR%u_EL0", n);
	}
	pmuv3.nr_pmcs = count;
	pmuv3.nr_pmds = count;
	pmuv3.nr_counters = count;
}

/*
 * Event numbers differ between types of core, so only the first type is served.
 * Apple's PMUs have an arm_pmu too, but none of the registers that we use.
 */
static struct arm_pmu * __init find_pmuv3(const char **reason)
{
	unsigned int cpu;

	*reason = "the firmware or hypervisor describes no PMU";
	for_each_online_cpu(cpu) {
		struct arm_pmu *pmu = armpmu_of_cpu(cpu);

		if (!pmu)
			continue;
		if (!pmuv3_implemented(pmu->pmuver))
			*reason = "the PMU is the vendor's own design, and not Arm's PMUv3";
		else if (bitmap_empty(pmu->cntr_mask, MAX_COUNTERS))
			*reason = "the PMU has no event counters";
		else
			return pmu;
	}
	return NULL;
}

/* Under ACPI, the driver does not set PERF_PMU_CAP_NO_INTERRUPT. */
static bool __init lacks_interrupt(void)
{
	unsigned int cpu;

	for_each_cpu_and(cpu, &armpmu->supported_cpus, cpu_online_mask)
		if (!per_cpu_ptr(armpmu->hw_events, cpu)->irq)
			return true;
	return false;
}

const struct pfm_backend * __init pfm_arch_probe(const char **reason)
{
	armpmu = find_pmuv3(reason);
	if (!armpmu)
		return NULL;

	describe_registers(bitmap_weight(armpmu->cntr_mask, MAX_COUNTERS));
	pmuv3.model = armpmu->name;
	pmuv3.cpus = &armpmu->supported_cpus;
	pmuv3.no_interrupt = lacks_interrupt();
	pmuv3.lending.lender = &armpmu->pmu;
	/* The driver sets PMCR.LP wherever it exists. */
	pmuv3.width = is_pmuv3p5(armpmu->pmuver) ? 64 : 32;
	pmuv3.period_bits = pmuv3.width - 1;
	return &pmuv3;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Driving the PMUv3 counters that are leased from perf's driver.
 *
 * The driver keeps PMCR, PMUSERENR, the overflow flags and the interrupt. Counters
 * start and stop by PMCNTENSET and PMCNTENCLR alone, and their interrupts are
 * enabled for the length of the lease.
 */

#include <linux/bitfield.h>
#include <linux/kvm_host.h>
#include <linux/perf/arm_pmu.h>
#include <linux/perf/arm_pmuv3.h>
#include <asm/insn.h>
#include <asm/traps.h>
#include <asm/virt.h>

#include "counters.h"

#define NO_TYPE		U64_MAX

/**
 * struct pmuv3_cpu - the leased counters of one CPU
 * @running: those that hold a count which is still wanted
 * @exposed: the current thread reads them in user mode
 * @value_mask: the bits that an event counter has
 * @armpmu: the CPU's PMU, or NULL if perfmon serves none there
 * @types: what the filter register of each holds, to save writing it again
 */
struct pmuv3_cpu {
	u32 running;
	bool exposed;
	u64 value_mask;
	struct arm_pmu *armpmu;
	u64 types[PFM_MAX_COUNTERS];
};

static DEFINE_PER_CPU(struct pmuv3_cpu, pmuv3_cpu);

static struct pmu_hw_events *local_hw_events(void)
{
	return this_cpu_ptr(this_cpu_ptr(&pmuv3_cpu)->armpmu->hw_events);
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

	if (!IS_ENABLED(CONFIG_KVM) || !kvm_arm_support_pmu_v3())
		return;

	pfm_for_each_in_nonempty(counter, list)
		if (counter->traits & PFM_COUNTER_GUEST ||
		    (kvm_edits_types() && counter->config & ARMV8_PMU_EXCLUDE_EL0))
			mask &= ~BIT(counter->index);
	kvm_set_pmu_events(mask, &host_only);
}

/*
 * Under VHE, KVM edits the filters when it loads a vCPU. If one is loaded now, ours
 * have just been written over that. kvm_vcpu_pmu_resync_el0() would see to it only
 * in an interrupt, but we also move counters when KVM opens an event for its guest.
 */
static void refilter_for_guest(void)
{
	struct kvm_vcpu *vcpu = kvm_edits_types() ? kvm_get_running_vcpu() : NULL;

	if (vcpu)
		kvm_make_request(KVM_REQ_RESYNC_PMU_EL0, vcpu);
}

static void forget_cached_types(unsigned long mask)
{
	struct pmuv3_cpu *cpu = this_cpu_ptr(&pmuv3_cpu);
	unsigned int index;

	for_each_set_bit(index, &mask, PFM_MAX_COUNTERS)
		cpu->types[index] = NO_TYPE;
}

/*
 * The accessors of the event counters check their index too, and warn by a function
 * call, for which each loop would have to save its registers. Testing it this way
 * round lets the compiler drop that.
 */
static bool is_event_counter(unsigned int index)
{
	return likely(index < ARMV8_PMU_MAX_GENERAL_COUNTERS);
}

static void pmuv3_start(struct pfm_counter *list, u32 mask, u64 now)
{
	struct pmuv3_cpu *cpu = this_cpu_ptr(&pmuv3_cpu);
	u64 value_mask = cpu->value_mask;
	struct pfm_counter *counter;

	/* Mark them as running first, as perf's NMI may zero idle counters at any time. */
	cpu->running |= mask;
	barrier();
	pfm_for_each_in_nonempty(counter, list) {
		unsigned int index = counter->index;

		if (!is_event_counter(index)) {
			write_pmccfiltr(counter->config & ~(u64)ARMV8_PMU_EVTYPE_EVENT);
			write_pmccntr(counter->start);
			continue;
		}
		if (unlikely(cpu->types[index] != counter->config)) {
			cpu->types[index] = counter->config;
			write_pmevtypern(index, counter->config);
		}
		write_pmevcntrn(index, counter->start & value_mask);
	}
	keep_guests_out(list, mask);
	isb();
	write_pmcntenset(mask);
	refilter_for_guest();
}

static inline void pmuv3_read(struct pfm_counter *list, u64 now)
{
	struct pfm_counter *counter;

	pfm_for_each_in_nonempty(counter, list)
		counter->raw = is_event_counter(counter->index) ? read_pmevcntrn(counter->index) :
								  read_pmccntr();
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

	for_each_set_bit(index, &mask, ARMV8_PMU_MAX_GENERAL_COUNTERS)
		write_pmevcntrn(index, 0);
	if (mask & BIT(ARMV8_PMU_CYCLE_IDX))
		write_pmccntr(0);
}

/* User mode is about to be able to read every counter, so zero what others left in ours. */
void pfm_pmuv3_wipe_idle(void)
{
	struct pmuv3_cpu *cpu = this_cpu_ptr(&pmuv3_cpu);

	if (cpu->armpmu)
		zero_counters(local_hw_events()->leased_mask & ~cpu->running);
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
	return armv8pmu_user_access_allowed() ? 0 : -EACCES;
}

static bool pmuv3_expose(bool on)
{
	struct pmuv3_cpu *cpu = this_cpu_ptr(&pmuv3_cpu);

	if (!cpu->armpmu)
		return false;
	cpu->exposed = on && armv8pmu_user_access_allowed();
	armv8pmu_update_user_access(cpu->armpmu);
	return cpu->exposed;
}

static bool reads_a_counter(u32 mrs)
{
	u32 reg = aarch64_insn_decode_immediate(AARCH64_INSN_IMM_16, mrs) << 5;

	/* PMEVCNTR0_EL0 to PMEVCNTR30_EL0 have consecutive encodings. */
	return reg == SYS_PMCCNTR_EL0 ||
	       (reg >= sys_reg(3, 3, 14, 8, 0) && reg <= sys_reg(3, 3, 14, 11, 6));
}

/* Return: whether the undefined @insn was a read of a counter that has been dealt with. */
bool pfm_pmuv3_skip_read(struct pt_regs *regs, u32 insn)
{
	if (compat_user_mode(regs) || !aarch64_insn_is_mrs(insn) || !reads_a_counter(insn) ||
	    !pfm_user_read_was_overtaken())
		return false;
	pt_regs_write_reg(regs, aarch64_insn_decode_register(AARCH64_INSN_REGTYPE_RT, insn), 0);
	arm64_skip_faulting_instruction(regs, AARCH64_INSN_SIZE);
	return true;
}

static u32 pmuv3_occupants(const struct pfm_pmu *pmu, unsigned int cpu, bool here,
			   struct perf_event **events)
{
	struct pmu_hw_events *hw_events = per_cpu_ptr(to_arm_pmu(pmu->perf)->hw_events, cpu);
	u32 used = READ_ONCE(hw_events->used_mask[0]) & ~READ_ONCE(hw_events->leased_mask);
	u32 mask = 0;

	for (used &= pmu->counters; used; used &= used - 1) {
		unsigned int index = __ffs(used);

		/* The lower half of a chained pair is used, but only the upper has the event. */
		events[index] = READ_ONCE(hw_events->events[index]) ?:
				READ_ONCE(hw_events->events[index | 1]);
		if (events[index])
			mask |= BIT(index);
	}
	return mask;
}

/*
 * The driver is about to place @event, for good. Cycles must not go to an event
 * counter while we keep the cycle counter idle, nor a chained pair find that our
 * idle counters have split those that are left.
 */
void pfm_pmuv3_make_way(struct perf_event *event)
{
	unsigned int number = FIELD_GET(ARMV8_PMU_EVTYPE_EVENT, event->hw.config_base);

	if (event->hw.flags & ARMPMU_EVT_64BIT ||
	    (number == ARMV8_PMUV3_PERFCTR_CPU_CYCLES &&
	     local_hw_events()->leased_mask & BIT(ARMV8_PMU_CYCLE_IDX)))
		pfm_give_back_idle();
}

/* The driver sets PMCR.E when it is next enabled, as it then has counters in use. */
static void pmuv3_take(u32 mask)
{
	struct pmu_hw_events *hw_events = local_hw_events();

	hw_events->used_mask[0] |= mask;
	hw_events->leased_mask |= mask;
	forget_cached_types(mask);
	write_pmintenset(mask);
}

static void pmuv3_give_back(u32 mask)
{
	struct pmu_hw_events *hw_events = local_hw_events();

	write_pmintenclr(mask);
	isb();
	write_pmovsclr(mask);
	/* Otherwise the driver zeroes them, with all its unused ones, before it gives access. */
	if (read_sysreg(pmuserenr_el0))
		zero_counters(mask);
	hw_events->leased_mask &= ~(unsigned long)mask;
	hw_events->used_mask[0] &= ~(unsigned long)mask;
}

static void pmuv3_reset(const struct pfm_pmu *pmu)
{
	struct pmuv3_cpu *cpu = this_cpu_ptr(&pmuv3_cpu);

	cpu->armpmu = to_arm_pmu(pmu->perf);
	cpu->value_mask = pmuv3_has_long_counters(cpu->armpmu) ? U64_MAX : U32_MAX;
}

/* Fills in the operations of @backend that touch the hardware. */
void __init pfm_pmuv3_counters_init(struct pfm_backend *backend)
{
	backend->counting.start = pmuv3_start;
	backend->counting.stop = pmuv3_stop;
	backend->counting.read = pmuv3_read;
	backend->leasing = (struct pfm_leasing_ops) {
		.take		= pmuv3_take,
		.give_back	= pmuv3_give_back,
		.reset		= pmuv3_reset,
		.occupants	= pmuv3_occupants,
	};
	backend->user_access = (struct pfm_user_access_ops) {
		.grant		= pmuv3_grant,
		.expose		= pmuv3_expose,
	};
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Driving the PMUv3 counters that are leased from perf's driver.
 *
 * The driver keeps PMCR, PMUSERENR, the overflow flags and the interrupt. Counters
 * start and stop by PMCNTENSET and PMCNTENCLR alone, and their interrupts are
 * enabled for the length of the lease.
 */

#include <linux/perf/arm_pmuv3.h>
#include <asm/perf_lease.h>

#include "counters.h"

#define NO_TYPE		U64_MAX
#define EVENT_COUNTER_NUMBERS \
	"0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30"

static_assert(ARMV8_PMU_CYCLE_IDX == 31);

/* An entry of a table of jumps may need a "bti j", and then a fourth instruction to fill it. */
#ifdef CONFIG_ARM64_BTI_KERNEL
#define ENTRY_PAD	"	hint	#36\n"
#define ENTRY_SHIFT	"4"
#else
#define ENTRY_PAD	""
#define ENTRY_SHIFT	"3"
#endif

/**
 * struct pmuv3_cpu - the leased counters of one CPU
 * @running: those that hold a count which is still wanted
 * @intact: those that last stopped, if they can count on as they are; or 0
 * @value_mask: the bits that an event counter has
 * @armpmu: the CPU's PMU, or NULL if perfmon serves none there
 * @types: what the filter register of each holds, to save writing it again
 */
struct pmuv3_cpu {
	u32 running;
	u32 intact;
	u64 value_mask;
	struct arm_pmu *armpmu;
	u64 types[PFM_MAX_COUNTERS];
};

static DEFINE_PER_CPU(struct pmuv3_cpu, pmuv3_cpu);

/*
 * Editing the EL0 filter would be wrong for a counter that excludes user mode, and
 * where KVM works that way, such a counter sees no guest in any case.
 */
static void keep_guests_out(struct pfm_counter *list, u32 mask)
{
	struct pfm_counter *counter;

	if (!armpmu_lease_has_guests())
		return;

	pfm_for_each_in_nonempty(counter, list)
		if (counter->traits & PFM_COUNTER_GUEST ||
		    (armpmu_lease_kvm_edits_filters() && counter->config & ARMV8_PMU_EXCLUDE_EL0))
			mask &= ~BIT(counter->index);
	armpmu_lease_exclude_guests(mask);
}

static void forget_contents(u32 mask)
{
	struct pmuv3_cpu *cpu = this_cpu_ptr(&pmuv3_cpu);

	cpu->intact = 0;
	for (; mask; mask &= mask - 1)
		cpu->types[__ffs(mask)] = NO_TYPE;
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

static inline void enable_counters(struct pfm_counter *list, u32 mask)
{
	keep_guests_out(list, mask);
	write_pmcntenset(mask);
	armpmu_lease_refilter();
}

static void pmuv3_start(struct pfm_counter *list, u32 mask, u64 now)
{
	struct pmuv3_cpu *cpu = this_cpu_ptr(&pmuv3_cpu);
	u64 value_mask = cpu->value_mask;
	struct pfm_counter *counter;

	/* Mark them as running first, as perf's NMI may zero idle counters at any time. */
	cpu->running |= mask;
	cpu->intact = 0;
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
	isb();
	enable_counters(list, mask);
}

static bool pmuv3_resume(struct pfm_counter *list, u32 mask)
{
	struct pmuv3_cpu *cpu = this_cpu_ptr(&pmuv3_cpu);

	/* As in pmuv3_start(), which follows if this fails. */
	cpu->running |= mask;
	barrier();
	if (READ_ONCE(cpu->intact) != mask)
		return false;
	enable_counters(list, mask);
	return true;
}

/*
 * Each counter has an instruction of its own, so this jumps into a table. That takes
 * half as long as read_pmevcntrn() and the test for the cycle counter, which comes last.
 */
static inline u64 read_counter(unsigned long index)
{
	u64 raw;

	asm volatile("	adr	%0, 1f\n"
		     "	add	%0, %0, %1, lsl #" ENTRY_SHIFT "\n"
		     "	br	%0\n"
		     "1:	.irp	n, " EVENT_COUNTER_NUMBERS "\n"
		     ENTRY_PAD
		     "	mrs	%0, pmevcntr\\n\\()_el0\n"
		     "	b	2f\n"
		     ENTRY_PAD
		     "	.endr\n"
		     ENTRY_PAD
		     "	mrs	%0, pmccntr_el0\n"
		     "2:" : "=&r" (raw) : "r" (index));
	return raw;
}

static inline void pmuv3_read(struct pfm_counter *list, u64 now)
{
	struct pfm_counter *counter;

	pfm_for_each_in_nonempty(counter, list)
		counter->raw = read_counter(counter->index);
}

static inline bool pmuv3_park(struct pfm_counter *list, u32 mask)
{
	this_cpu_ptr(&pmuv3_cpu)->intact = mask;
	if (armpmu_lease_forget_guests(mask))
		forget_contents(mask);
	write_pmcntenclr(mask);
	isb();
	return true;
}

static void pmuv3_stop(struct pfm_counter *list, u32 mask, u64 now)
{
	struct pmuv3_cpu *cpu = this_cpu_ptr(&pmuv3_cpu);

	pmuv3_park(list, mask);
	pmuv3_read(list, now);
	barrier();
	cpu->running &= ~mask;
}

/* User mode is about to be able to read every counter, so zero what others left in ours. */
static void pmuv3_wipe_idle(void)
{
	struct pmuv3_cpu *cpu = this_cpu_ptr(&pmuv3_cpu);

	if (cpu->intact & ~cpu->running)
		WRITE_ONCE(cpu->intact, 0);
	if (cpu->armpmu)
		armpmu_lease_wipe(cpu->armpmu, cpu->running);
}

static int pmuv3_grant(struct mm_struct *mm)
{
	return armv8pmu_user_access_allowed() ? 0 : -EACCES;
}

static bool pmuv3_expose(bool on)
{
	struct pmuv3_cpu *cpu = this_cpu_ptr(&pmuv3_cpu);

	return cpu->armpmu && armpmu_lease_expose(cpu->armpmu, on);
}

static void pmuv3_reset(const struct pfm_pmu *pmu)
{
	struct pmuv3_cpu *cpu = this_cpu_ptr(&pmuv3_cpu);

	cpu->armpmu = to_arm_pmu(pmu->offer->pmu);
	cpu->value_mask = pmuv3_has_long_counters(cpu->armpmu) ? U64_MAX : U32_MAX;
}

static struct perf_lessee lessee __ro_after_init = {
	.overflow	= pfm_interrupt,
	.wipe_idle	= pmuv3_wipe_idle,
};

/*
 * Fills in the operations of @backend that touch the hardware.
 *
 * Return: NULL, or a sentence that says why no counter can be leased.
 */
const char * __init pfm_pmuv3_counters_init(struct pfm_backend *backend)
{
	backend->counting.start = pmuv3_start;
	backend->counting.stop = pmuv3_stop;
	backend->counting.read = pmuv3_read;
	backend->counting.park = pmuv3_park;
	backend->counting.resume = pmuv3_resume;
	backend->leasing = (struct pfm_leasing_ops) {
		.take		= forget_contents,
		.reset		= pmuv3_reset,
	};
	backend->user_access = (struct pfm_user_access_ops) {
		.grant		= pmuv3_grant,
		.expose		= pmuv3_expose,
	};
	return pfm_become_lessee(&lessee);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Lending general-purpose counters to perfmon.
 *
 * The event scheduler passes over the counters in a CPU's lent_mask, and the
 * borrower programs them through their own two MSRs. The global registers, the
 * fixed counters and the interrupt stay with this driver, whose global enable
 * covers every counter whether or not it has an event.
 */

#include <linux/mutex.h>
#include <linux/perf_event.h>
#include <asm/cpu_device_id.h>
#include <asm/mmu_context.h>
#include <asm/perf_loan.h>

#include "perf_event.h"

/* TSX transactions corrupt this counter unless they are forced to abort. */
#define TFA_COUNTER	3
#define REF_CYCLES	0x013c

struct x86_lender x86_lender __ro_after_init;

/* The driver gives constraints only for an event on a CPU, so we keep a fake of each. */
static DEFINE_MUTEX(fake_lock);
static struct cpu_hw_events fake_cpuc = { .is_fake = 1 };
static struct perf_event fake_event = {
	.hw.extra_reg.idx = EXTRA_REG_NONE,
	.hw.branch_reg.idx = EXTRA_REG_NONE,
};

/* Return: the counters, fixed ones too, on which @config works by itself. */
static u64 constraint_of(u64 config)
{
	s64 period = X86_LOAN_MIN_PERIOD;
	struct event_constraint *c;

	guard(mutex)(&fake_lock);

	fake_event.hw.config = config;
	fake_event.hw.flags = 0;
	if (x86_pmu.limit_period)
		x86_pmu.limit_period(&fake_event, &period);
	c = x86_pmu.get_event_constraints(&fake_cpuc, 0, &fake_event);

	/* Refuse an event that takes two counters, or whose period perf raises for an erratum. */
	return c->flags & PERF_X86_EVENT_PAIR || period != X86_LOAN_MIN_PERIOD ? 0 : c->idxmsk64;
}

/* Such an event depends on state that other CPUs or other events share. */
static bool needs_shared_state(u64 config)
{
	for (struct extra_reg *er = hybrid(x86_lender.pmu, extra_regs); er && er->msr; er++)
		if (er->event == (config & er->config_mask))
			return true;

	/* AMD's northbridge events are shared by a node. The test is amd_is_nb_event()'s. */
	return x86_pmu.amd_nb_constraints && (config & 0xe0) == 0xe0;
}

/* Intel's CPUID says which of the architectural events are missing. */
static bool event_is_missing(u64 config)
{
	static const u16 events[ARCH_PERFMON_EVENTS_COUNT] = {
		0x003c, 0x00c0, REF_CYCLES, 0x4f2e, 0x412e, 0x00c4, 0x00c5,
	};
	unsigned int bit;

	for_each_set_bit(bit, x86_pmu.events_mask, ARRAY_SIZE(events))
		if (events[bit] == (config & INTEL_ARCH_EVENT_MASK))
			return true;
	return false;
}

/* On Intel, event select 0 is how software names a fixed counter, and no event. */
static bool is_pseudo_event(u64 config)
{
	return !x86_lender.amd && !(config & ARCH_PERFMON_EVENTSEL_EVENT) &&
	       config & ARCH_PERFMON_EVENTSEL_UMASK;
}

/**
 * x86_loan_counters_for - where a borrower can count an event
 * @config: the value of its event select
 *
 * Context: may sleep.
 * Return: a mask of counters, or 0 if no lent counter would count it rightly.
 */
u32 x86_loan_counters_for(u64 config)
{
	if (event_is_missing(config) || is_pseudo_event(config) || needs_shared_state(config))
		return 0;
	return constraint_of(config) & x86_lender.counters;
}

/* Return: this CPU's counters that hold an event, or only a pinned one. */
static u32 occupied_counters(struct cpu_hw_events *cpuc, bool pinned)
{
	u64 mask = 0;

	for (int i = 0; i < cpuc->n_events; i++) {
		struct perf_event *event = cpuc->event_list[i];

		if (!pinned || event->group_leader->attr.pinned)
			mask |= (is_counter_pair(&event->hw) ? 3ULL : 1ULL) << cpuc->assign[i];
	}
	return lower_32_bits(mask);
}

/* Return: this CPU's counters that are lent already or could be. */
u32 x86_loan_lendable(void)
{
	return x86_lender.counters & ~occupied_counters(this_cpu_ptr(&cpu_hw_events), true);
}

/**
 * x86_loan_borrow - take counters of this CPU, and move their events elsewhere
 * @count: how many
 *
 * They come from the bottom, because Intel's lowest counters can count nearly
 * every event, and its upper ones only some. Call x86_loan_enable() next.
 *
 * Return: the mask of them, which may have fewer.
 */
u32 x86_loan_borrow(unsigned int count)
{
	struct cpu_hw_events *cpuc = this_cpu_ptr(&cpu_hw_events);
	u32 offered = x86_loan_lendable() & ~cpuc->lent_mask, taken = 0;

	for (; count && offered & ~taken; count--)
		taken |= BIT(__ffs(offered & ~taken));

	cpuc->lent_mask |= taken;
	if (occupied_counters(cpuc, false) & taken)
		perf_pmu_resched(x86_lender.pmu);
	/* Set these after the reschedule, as an event that leaves a counter clears its bit. */
	cpuc->intel_ctrl_host_mask |= taken;
	return taken;
}

/* Sets up the interrupt and the global enable, as perf does that only for its own events. */
void x86_loan_enable(void)
{
	perf_events_lapic_init();
	perf_pmu_disable(x86_lender.pmu);
	perf_pmu_enable(x86_lender.pmu);
}

/* Takes back the stopped counters in @mask. */
void x86_loan_repay(u32 mask)
{
	struct cpu_hw_events *cpuc = this_cpu_ptr(&cpu_hw_events);

	/* AMD's handler warns of an overflow that has no owner; Intel's does not. */
	if (x86_lender.amd && x86_pmu.version >= 2)
		wrmsrl(MSR_AMD64_PERF_CNTR_GLOBAL_STATUS_CLR, mask);
	cpuc->intel_ctrl_host_mask &= ~(u64)mask;
	cpuc->lent_mask &= ~(u64)mask;
}

/* Return: the event select bits that start a counter, and keep guests out. */
u64 x86_loan_enable_bits(void)
{
	u64 host_only = AMD64_EVENTSEL_HOSTONLY & ~this_cpu_read(cpu_hw_events.perf_ctr_virt_mask);

	return ARCH_PERFMON_EVENTSEL_ENABLE | (x86_lender.amd ? host_only : 0);
}

/* Lets the threads of @mm use RDPMC, as mapping an event does, and under the same lock. */
int x86_loan_grant(struct mm_struct *mm)
{
	mmap_assert_write_locked(mm);

	/* The thread could move, in the middle of a read, to a core that lacks the counter. */
	if (is_hybrid())
		return -EOPNOTSUPP;
	if (!READ_ONCE(x86_pmu.attr_rdpmc))
		return -EACCES;
	if (atomic_inc_return(&mm->context.perf_rdpmc_allowed) == 1)
		on_each_cpu_mask(mm_cpumask(mm), cr4_update_pce, NULL, true);
	return 0;
}

void x86_loan_revoke(struct mm_struct *mm)
{
	if (atomic_dec_and_test(&mm->context.perf_rdpmc_allowed))
		on_each_cpu_mask(mm_cpumask(mm), cr4_update_pce, NULL, true);
}

/*
 * Return: whether RDPMC works in user mode now. When it is being turned off, the
 * static key changes before CR4 does, so look at both.
 */
bool x86_loan_user_can_read(void)
{
	return !static_branch_unlikely(&rdpmc_never_available_key) &&
	       cr4_read_shadow() & X86_CR4_PCE;
}

static const char * __init why_no_intel_loan(void)
{
	/* The models for which perf enables counters by intel_pmu_nhm_enable_all(). */
	static const struct x86_cpu_id rewrites_counters[] __initconst = {
		X86_MATCH_VFM(INTEL_NEHALEM, NULL),
		X86_MATCH_VFM(INTEL_NEHALEM_EP, NULL),
		X86_MATCH_VFM(INTEL_NEHALEM_EX, NULL),
		X86_MATCH_VFM(INTEL_WESTMERE, NULL),
		X86_MATCH_VFM(INTEL_WESTMERE_EP, NULL),
		X86_MATCH_VFM(INTEL_WESTMERE_EX, NULL),
		{}
	};

	if (x86_pmu.version < 2)
		return "the PMU is older than Intel's architectural version 2";
	if (x86_match_cpu(rewrites_counters))
		return "an erratum of Nehalem and Westmere makes perf rewrite every counter";
	if (is_ht_workaround_enabled())
		return "an erratum lets sibling threads corrupt counts; turn SMT off";
	return NULL;
}

static const char * __init why_no_loan(void)
{
	if (!x86_pmu.handle_irq)
		return "the processor or hypervisor offers no PMU";
	if (!x86_pmu.apic)
		return "the PMU has no interrupt, as the local APIC is off";
	if (boot_cpu_data.x86_vendor == X86_VENDOR_INTEL)
		return why_no_intel_loan();
	return x86_lender.amd ? NULL : "the PMU is neither Intel's nor AMD's";
}

static void __init describe_counters(struct x86_lender *lender)
{
	lender->counters = hybrid(lender->pmu, cntr_mask64);
	if (x86_pmu.flags & PMU_FL_TFA)
		lender->counters &= ~BIT(TFA_COUNTER);
	lender->version = x86_pmu.version;
	lender->width = x86_pmu.cntval_bits;
	/* This is 31 on a PMU that takes only 32 bits of a write, and extends their sign. */
	lender->period_bits = fls64(x86_pmu.max_period);
	lender->event_bits = lender->amd ? AMD64_RAW_EVENT_MASK : hybrid(lender->pmu, config_mask);

	for (int index = 0; index < fls(lender->counters); index++) {
		lender->addr[index].select = x86_pmu_config_addr(index);
		lender->addr[index].value = x86_pmu_event_addr(index);
		lender->addr[index].rdpmc = x86_pmu_rdpmc_index(index);
	}
}

/**
 * x86_loan_probe - fill in x86_lender
 *
 * Return: NULL, or a sentence that says why no counter can be lent.
 */
const char * __init x86_loan_probe(void)
{
	struct x86_lender *lender = &x86_lender;
	unsigned int cpu = cpumask_first(cpu_online_mask);
	const char *reason;

	lender->amd = boot_cpu_data.x86_vendor == X86_VENDOR_AMD ||
		      boot_cpu_data.x86_vendor == X86_VENDOR_HYGON;
	reason = why_no_loan();
	if (reason)
		return reason;

	/* Event numbers differ between types of core, so only one type is served. */
	lender->pmu = per_cpu(cpu_hw_events, cpu).pmu;
	if (!lender->pmu)
		return "perf does not know this hybrid processor's type of core";
	lender->cpus = is_hybrid() ? &hybrid_pmu(lender->pmu)->supported_cpus : cpu_possible_mask;
	describe_counters(lender);
	if (!lender->counters)
		return "the PMU has no general-purpose counters";

	fake_event.pmu = lender->pmu;
	fake_cpuc.pmu = lender->pmu;
	if (intel_cpuc_prepare(&fake_cpuc, cpu))
		return "there was no memory at boot";
	/* Unless the fixed counter can count that event, it ticks at a bus's or crystal's rate. */
	lender->exact_ref_cycles = constraint_of(REF_CYCLES) & INTEL_PMC_MSK_FIXED_REF_CYCLES;
	return NULL;
}

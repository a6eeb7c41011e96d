// SPDX-License-Identifier: GPL-2.0
/* What perfmon can lease from this driver, and which counters suit each event. */

#include <linux/mutex.h>
#include <linux/perf_event.h>
#include <asm/cpu_device_id.h>
#include <asm/perf_lease.h>

#include "perf_event.h"

/* TSX transactions corrupt this counter unless they are forced to abort. */
#define TFA_COUNTER	3
#define ARCH_REF_CYCLES	0x013c

struct x86_lease_info x86_lease_info __ro_after_init;

/* In the order of the bits by which CPUID says that one is missing. */
static const u16 architectural_events[ARCH_PERFMON_EVENTS_COUNT] = {
	0x003c, 0x00c0, ARCH_REF_CYCLES, 0x4f2e, 0x412e, 0x00c4, 0x00c5,
};

/* The driver gives constraints only for an event on a CPU, so we keep a fake of each. */
static DEFINE_MUTEX(fake_lock);
static struct cpu_hw_events fake_cpuc = { .is_fake = 1 };
static struct perf_event fake_event = {
	.hw.extra_reg.idx = EXTRA_REG_NONE,
	.hw.branch_reg.idx = EXTRA_REG_NONE,
};

/* Sets the counters and traits of @counter for its @config by itself. */
static void ask_driver(struct pmu *pmu, struct pfm_counter *counter)
{
	s64 period = X86_LEASE_MIN_PERIOD;
	struct event_constraint *c;

	guard(mutex)(&fake_lock);

	fake_cpuc.pmu = pmu;
	fake_event.pmu = pmu;
	fake_event.hw.config = counter->config;
	fake_event.hw.flags = 0;
	if (x86_pmu.limit_period)
		x86_pmu.limit_period(&fake_event, &period);
	c = x86_pmu.get_event_constraints(&fake_cpuc, 0, &fake_event);

	/* Refuse an event whose period perf raises for an erratum. */
	counter->allowed = period == X86_LEASE_MIN_PERIOD ? x86_lease_from_perf(c->idxmsk64) : 0;
	if (c->flags & PERF_X86_EVENT_PAIR)
		counter->traits |= PFM_COUNTER_PAIRED;
}

/* AMD's northbridge events are shared by a node. The test is amd_is_nb_event()'s. */
static bool is_northbridge_event(u64 config)
{
	return x86_pmu.amd_nb_constraints && (config & 0xe0) == 0xe0;
}

static bool event_is_missing(u64 config)
{
	unsigned int bit;

	for_each_set_bit(bit, x86_pmu.events_mask, ARRAY_SIZE(architectural_events))
		if (architectural_events[bit] == (config & INTEL_ARCH_EVENT_MASK))
			return true;
	return false;
}

/* On Intel, event select 0 is how software names a fixed counter, and no event. */
static bool is_pseudo_event(u64 config)
{
	return !x86_lease_info.amd && !(config & ARCH_PERFMON_EVENTSEL_EVENT) &&
	       config & ARCH_PERFMON_EVENTSEL_UMASK;
}

/* An event that has a second register selects nothing while that is 0. */
static int check_second(const struct pfm_pmu *pmu, u64 config, u64 second)
{
	if (x86_second_is_needed(pmu->perf, config))
		return second ? 0 : -EOPNOTSUPP;
	return second ? -EINVAL : 0;
}

static u64 event_bits_of(struct pmu *perf)
{
	return x86_lease_info.amd ? AMD64_RAW_EVENT_MASK : hybrid(perf, config_mask);
}

/**
 * x86_lease_place_event - find the counters that count an event rightly
 * @pmu: the PMU
 * @counter: has the value of an event select in its @config, which may be
 *	replaced by an equivalent. What it is allowed, and its @traits, are filled in.
 *
 * Context: may sleep.
 * Return: 0; -EOPNOTSUPP if there is no such counter; or -EINVAL if the event has
 * no second register, and there is a value for one.
 */
int x86_lease_place_event(const struct pfm_pmu *pmu, struct pfm_counter *counter)
{
	u64 config = counter->config, second = counter->second.value;
	int err = check_second(pmu, config, second);

	if (err)
		return err;
	/*
	 * On later cores a general counter can count reference cycles too, and the
	 * driver then has a real event for them.
	 */
	if (!x86_lease_info.amd && (config & X86_RAW_EVENT_MASK) == X86_LEASE_REF_CYCLES)
		config ^= X86_LEASE_REF_CYCLES ^ x86_pmu.event_map(PERF_COUNT_HW_REF_CPU_CYCLES);

	if (event_is_missing(config) || is_northbridge_event(config) ||
	    config & x86_lease_info.event_bits & ~event_bits_of(pmu->perf))
		return -EOPNOTSUPP;
	if (second) {
		counter->traits |= PFM_COUNTER_SECOND;
		counter->second.allowed = x86_second_allowed(pmu->perf, config, second) &
					  pmu->seconds;
		if (!counter->second.allowed)
			return -EOPNOTSUPP;
	}

	counter->config = config;
	ask_driver(pmu->perf, counter);
	counter->allowed &= is_pseudo_event(config) ? pmu->fixed : pmu->counters;
	return counter->allowed ? 0 : -EOPNOTSUPP;
}

/* The driver would drop the bits that it does not know. Return: 0 or -errno. */
int x86_lease_check_driven(const struct pfm_pmu *pmu, u64 config, u64 second)
{
	return config & ~event_bits_of(pmu->perf) ? -EINVAL : check_second(pmu, config, second);
}

/* Looks a generic event up in the driver's tables, where both 0 and -1 stand for none. */
bool x86_lease_generic_event(const struct pfm_pmu *pmu, u32 type, u64 config, u64 *code,
			     u64 *second)
{
	u8 cache = config, op = config >> 8, result = config >> 16;

	*second = 0;
	if (type == PERF_TYPE_HARDWARE) {
		*code = config < x86_pmu.max_events ? x86_pmu.event_map(config) : 0;
	} else {
		*code = hybrid_var(pmu->perf, hw_cache_event_ids)[cache][op][result];
		if (x86_second_is_needed(pmu->perf, *code))
			*second = hybrid_var(pmu->perf, hw_cache_extra_regs)[cache][op][result];
	}
	return *code && *code != U64_MAX;
}

/* Return: whether the event of @counter means the same on every type of core. */
bool x86_lease_is_architectural(const struct pfm_counter *counter)
{
	u64 event = counter->config & (INTEL_ARCH_EVENT_MASK | ARCH_PERFMON_EVENTSEL_UMASK2);

	for (unsigned int i = 0; i < ARRAY_SIZE(architectural_events); i++)
		if (event == architectural_events[i])
			return true;
	return event == X86_LEASE_REF_CYCLES;
}

static const char * __init why_no_intel_lease(void)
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

static const char * __init why_no_lease(void)
{
	if (!x86_pmu.handle_irq)
		return "the processor or hypervisor offers no PMU";
	if (!x86_pmu.apic)
		return "the PMU has no interrupt, as the local APIC is off";
	if (boot_cpu_data.x86_vendor == X86_VENDOR_INTEL)
		return why_no_intel_lease();
	return x86_lease_info.amd ? NULL : "the PMU is neither Intel's nor AMD's";
}

static void __init describe_addresses(struct x86_lease_info *info, unsigned long counters)
{
	unsigned int index;

	for_each_set_bit(index, &counters, X86_LEASE_FIRST_FIXED) {
		info->select_msr[index] = x86_pmu_config_addr(index);
		info->value_msr[index] = x86_pmu_event_addr(index);
		info->rdpmc[index] = x86_pmu_rdpmc_index(index);
	}
	index = X86_LEASE_FIRST_FIXED;
	for_each_set_bit_from(index, &counters, X86_LEASE_COUNTERS) {
		info->value_msr[index] = x86_pmu_fixed_ctr_addr(index - X86_LEASE_FIRST_FIXED);
		info->rdpmc[index] = INTEL_PMC_FIXED_RDPMC_BASE | (index - X86_LEASE_FIRST_FIXED);
	}
}

/* Adds the PMU of one type of core, unless it is known or has no general counter. */
static void __init add_pmu(struct x86_lease_info *info, struct pmu *perf)
{
	u32 counters = hybrid(perf, cntr_mask64) & X86_LEASE_GENERAL;
	u32 fixed = 0, seconds = x86_second_registers(perf);

	for (unsigned int id = 0; id < info->nr_pmus; id++)
		if (info->pmus[id].perf == perf)
			return;
	if (x86_pmu.flags & PMU_FL_TFA)
		counters &= ~BIT(TFA_COUNTER);
	if (!counters || info->nr_pmus == PFM_MAX_PMUS)
		return;

	/* The driver leaves those that it does not trust out of its global enable. */
	if (!info->amd)
		fixed = x86_lease_from_perf(hybrid(perf, intel_ctrl)) & X86_LEASE_FIXED;
	info->pmus[info->nr_pmus++] = (struct pfm_pmu) {
		.name = perf->name,
		.cpus = is_hybrid() ? &hybrid_pmu(perf)->supported_cpus : cpu_possible_mask,
		.perf = perf,
		.counters = counters | fixed | seconds,
		.fixed = fixed,
		.seconds = seconds,
	};
	info->event_bits |= event_bits_of(perf);
	describe_addresses(info, counters | fixed);
}

/**
 * x86_lease_probe - fill in x86_lease_info
 *
 * The driver learns the counters of a type of core from the first such CPU that
 * starts, so a type that has none online now is left out.
 *
 * Return: NULL, or a sentence that says why no counter can be leased.
 */
const char * __init x86_lease_probe(void)
{
	struct x86_lease_info *info = &x86_lease_info;
	const char *reason;
	unsigned int cpu;

	info->amd = boot_cpu_data.x86_vendor == X86_VENDOR_AMD ||
		    boot_cpu_data.x86_vendor == X86_VENDOR_HYGON;
	reason = why_no_lease();
	if (reason)
		return reason;

	reason = "perf does not know this hybrid processor's types of core";
	for_each_online_cpu(cpu) {
		if (per_cpu(cpu_hw_events, cpu).pmu) {
			add_pmu(info, per_cpu(cpu_hw_events, cpu).pmu);
			reason = "the PMU has no general-purpose counters";
		}
	}
	if (!info->nr_pmus)
		return reason;

	info->version = x86_pmu.version;
	info->merge_select = x86_pmu.perf_ctr_pair_en;
	info->width = x86_pmu.cntval_bits;
	/* This is 31 on a PMU that takes only 32 bits of a write, and extends their sign. */
	info->period_bits = fls64(x86_pmu.max_period);

	fake_cpuc.pmu = info->pmus[0].perf;
	if (intel_cpuc_prepare(&fake_cpuc, cpumask_first(cpu_online_mask)))
		return "there was no memory at boot";
	return NULL;
}

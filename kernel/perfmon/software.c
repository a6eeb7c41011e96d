// SPDX-License-Identifier: GPL-2.0
/*
 * The software counters, which are a backend that every machine has. Each counts
 * what perf's event of the same name does. It is the growth, while its instance
 * runs, of a total that each CPU keeps while anything on it is monitored.
 */

#include <linux/perfmon.h>

#include "cpu.h"
#include "software.h"

enum source {
	CLOCK,
	SWITCHES,
	THREAD_MIGRATIONS,
	CPU_MIGRATIONS,
	FAULTS,
};

DEFINE_PER_CPU(u64, perfmon_faults);

#define CLOCK_BITS	(PFM_TASK_CLOCK_KERNEL | PFM_TASK_CLOCK_USER_ONLY)

static const struct pfm_reg_desc software_pmcs[] = {
	{ "task-clock-control", PFM_PMC_TASK_CLOCK, .rsvd_msk = ~(u64)CLOCK_BITS },
};

static const struct pfm_reg_desc software_pmds[] = {
	{ "task-clock", PFM_PMD_TASK_CLOCK, PFM_PMC_TASK_CLOCK },
	{ "context-switches", PFM_PMD_CONTEXT_SWITCHES, PFM_NO_PMC },
	{ "cpu-migrations", PFM_PMD_MIGRATIONS, PFM_NO_PMC },
	{ "page-faults", PFM_PMD_PAGE_FAULTS, PFM_NO_PMC },
};

static int software_encode(const struct pfm_pmu *pmu, const struct pfm_reg_desc *pmd,
			   u64 pmc_value, bool system_wide, struct pfm_counter *counter)
{
	static const enum source sources[][2] = {
		{ CLOCK, CLOCK },
		{ SWITCHES, SWITCHES },
		{ THREAD_MIGRATIONS, CPU_MIGRATIONS },
		{ FAULTS, FAULTS },
	};

	counter->config = sources[pmd - software_pmds][system_wide];
	counter->kernel = pmc_value & PFM_TASK_CLOCK_KERNEL;
	counter->user_only = pmc_value & PFM_TASK_CLOCK_USER_ONLY;
	return pmc_value == CLOCK_BITS ? -EINVAL : 1;
}

static u64 read_software_source(enum source source, u64 now)
{
	struct pfm_cpu *cpu = this_cpu_ptr(&pfm_cpu);

	switch (source) {
	case CLOCK:
		break;
	case SWITCHES:
		return cpu->switches;
	case THREAD_MIGRATIONS:
		return cpu->migrations;
	case CPU_MIGRATIONS:
		return atomic64_read(&cpu->arrivals);
	case FAULTS:
		return this_cpu_read(perfmon_faults);
	}
	return now;
}

static void software_start(struct pfm_counter *list, u32 mask, u64 now)
{
	struct pfm_counter *counter;

	pfm_for_each_counter(counter, list)
		counter->start = read_software_source(counter->config, now);
}

static void software_read(struct pfm_counter *list, u64 now)
{
	struct pfm_counter *counter;

	pfm_for_each_counter(counter, list)
		counter->raw = read_software_source(counter->config, now);
}

/* The totals cannot be stopped, so this backend has no stop operation. */
const struct pfm_backend pfm_software = {
	.name		= "software",
	.pmcs		= software_pmcs,
	.pmds		= software_pmds,
	.nr_pmcs	= ARRAY_SIZE(software_pmcs),
	.nr_pmds	= ARRAY_SIZE(software_pmds),
	.width		= 64,
	.min_period	= PFM_MIN_CLOCK_PERIOD,
	.counting	= {
		.encode	= software_encode,
		.start	= software_start,
		.read	= software_read,
	},
};

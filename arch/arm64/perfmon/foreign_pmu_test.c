// SPDX-License-Identifier: GPL-2.0
/*
 * A PMU as Apple's cores have one: known to the arm_pmu layer, but no PMUv3. No
 * emulator offers that, so "perfmon_foreign_pmu" on the command line of a
 * machine without any PMU registers this one, which counts nothing.
 */

#include <linux/init.h>
#include <linux/perf/arm_pmu.h>

#define COUNTERS	10

static bool wanted __initdata;

static int __init parse_wanted(char *unused)
{
	wanted = true;
	return 1;
}

__setup("perfmon_foreign_pmu", parse_wanted);

static int map_no_event(struct perf_event *event)
{
	return -ENOENT;
}

static int __init register_foreign_pmu(void)
{
	struct arm_pmu *pmu = wanted ? armpmu_alloc() : NULL;

	if (!pmu)
		return 0;
	pmu->name = "foreign_pmu";
	pmu->map_event = map_no_event;
	bitmap_set(pmu->cntr_mask, 0, COUNTERS);
	cpumask_copy(&pmu->supported_cpus, cpu_possible_mask);
	return armpmu_register(pmu);
}

device_initcall(register_foreign_pmu);

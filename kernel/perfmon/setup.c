// SPDX-License-Identifier: GPL-2.0
/* Bringing perfmon up. */

#define pr_fmt(fmt) "perfmon: " fmt

#include <linux/init.h>
#include <linux/kobject.h>
#include <linux/kstrtox.h>

#include "extension.h"
#include "interrupt.h"
#include "lease.h"
#include "policy.h"
#include "power.h"
#include "setup.h"
#include "software.h"
#include "sysfs.h"

bool pfm_ready __ro_after_init;

static bool enabled __initdata = true;

static int __init parse_perfmon_option(char *value)
{
	return !kstrtobool(value, &enabled);
}
__setup("perfmon=", parse_perfmon_option);

/* Extensions come before the core's own files, as those list the registers that they add. */
static int __init init_extensions_and_sysfs(const char *why_no_pmu)
{
	struct kobject *folder = kobject_create_and_add("perfmon", kernel_kobj);

	if (!folder)
		return -ENOMEM;
	return pfm_policy_init(folder) ?: pfm_ask_extensions(init, folder) ?:
	       pfm_sysfs_init(folder, why_no_pmu);
}

static void __init announce_pmus(const struct pfm_backend *hardware)
{
	for (unsigned int id = 0; id < hardware->nr_pmus; id++) {
		const struct pfm_pmu *pmu = &hardware->pmus[id];

		pr_info("%s with %u counters and %u fixed, on CPUs %*pbl\n", pmu->model,
			(unsigned int)hweight32(pfm_general_counters(pmu)),
			(unsigned int)hweight32(pmu->fixed), cpumask_pr_args(pmu->cpus));
	}
}

/* Runs last, when perf's PMU drivers have probed and the extensions have registered. */
static int __init pfm_init(void)
{
	const char *why_no_pmu = "this kernel has no backend for this machine's PMU";
	const struct pfm_backend *hardware = NULL;
	unsigned int cpu;
	int err;

	for_each_possible_cpu(cpu)
		pfm_cpu_init(cpu);
	if (!enabled) {
		pr_info("disabled on the command line\n");
		return 0;
	}

	if (IS_ENABLED(CONFIG_PERFMON_PMU))
		hardware = pfm_arch_probe(&why_no_pmu);
	if (hardware) {
		why_no_pmu = "";
		announce_pmus(hardware);
	} else {
		pr_info("software counters only: %s\n", why_no_pmu);
	}

	err = pfm_registers_init(&pfm_registers, hardware, &pfm_software);
	pfm_lease_limit = pfm_most_counters(hardware);
	err = err ?: pfm_power_init() ?: init_extensions_and_sysfs(why_no_pmu);
	if (err)
		pr_err("could not start: %d\n", err);
	pfm_ready = !err;
	return err;
}
late_initcall_sync(pfm_init);

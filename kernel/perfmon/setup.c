// SPDX-License-Identifier: GPL-2.0
/* Bringing perfmon up. */

#define pr_fmt(fmt) "perfmon: " fmt

#include <linux/init.h>
#include <linux/kstrtox.h>

#include "cpu.h"
#include "loan.h"
#include "setup.h"
#include "trace.h"

bool pfm_ready __ro_after_init;
const char *pfm_no_pmu_reason __ro_after_init = "this kernel has no backend for this machine's PMU";

static bool enabled __initdata = true;

static int __init parse_enabled(char *value)
{
	return !kstrtobool(value, &enabled);
}
__setup("perfmon=", parse_enabled);

/* Runs last, when perf's PMU drivers have probed. */
static int __init pfm_init(void)
{
	const struct pfm_backend *pmu = NULL;
	unsigned int cpu;
	int err;

	for_each_possible_cpu(cpu)
		pfm_cpu_init(cpu);
	if (!enabled) {
		pr_info("disabled on the command line\n");
		return 0;
	}

	if (IS_ENABLED(CONFIG_PERFMON_PMU))
		pmu = pfm_arch_probe(&pfm_no_pmu_reason);
	if (pmu) {
		pfm_no_pmu_reason = "";
		/* One counter stays with perf, unless the administrator says otherwise. */
		pfm_loan_limit = pmu->nr_counters - !!pmu->lender;
		pr_info("%s with %u counters\n", pmu->model, pmu->nr_counters);
	} else {
		pr_info("software counters only: %s\n", pfm_no_pmu_reason);
	}

	err = pfm_registers_init(&pfm_registers, pmu);
	if (!err && IS_ENABLED(CONFIG_PERFMON_TRACE))
		err = pfm_trace_add_registers(&pfm_registers);
	err = err ?: pfm_power_init() ?: pfm_sysfs_init();
	if (err)
		pr_err("could not start: %d\n", err);
	pfm_ready = !err;
	return err;
}
late_initcall_sync(pfm_init);

// SPDX-License-Identifier: GPL-2.0
/* CPUs that lose their registers: hotplug, deep idle, suspend and reboot. */

#include <linux/cpu_pm.h>
#include <linux/cpuhotplug.h>
#include <linux/reboot.h>
#include <linux/syscore_ops.h>

#include "attach.h"
#include "cpu.h"
#include "loan.h"
#include "setup.h"

/**
 * struct pfm_sleep - a CPU's time without power
 * @depth: 2 where suspend also sends the idle notifications
 * @since: when its contexts were taken off, or 0 if they were not
 */
struct pfm_sleep {
	unsigned int depth;
	u64 since;
};

static DEFINE_PER_CPU(struct pfm_sleep, pfm_sleep);

static int power_down(void *unused)
{
	struct pfm_sleep *sleep = this_cpu_ptr(&pfm_sleep);
	struct pfm_context *ctx;
	struct pfm_cpu *cpu;

	if (sleep->depth++ || !this_cpu_ptr(&pfm_cpu)->loan.lent)
		return 0;

	cpu = pfm_cpu_enter();
	sleep->since = pfm_now();
	pfm_for_each_local_context(ctx, cpu)
		pfm_context_unload(ctx, sleep->since);
	pfm_cpu_leave(cpu);
	return 0;
}

/* Nothing happened that a counter could have missed, so no time is missing. */
static void power_up(void *unused)
{
	struct pfm_sleep *sleep = this_cpu_ptr(&pfm_sleep);
	struct pfm_context *ctx;
	struct pfm_cpu *cpu;

	/* A CPU may have been asleep already when the notifier was registered. */
	if (!sleep->depth || --sleep->depth || !sleep->since)
		return;

	cpu = pfm_cpu_enter();
	pfm_registers.pmu->reset(cpu->loan.lent);
	pfm_for_each_local_context(ctx, cpu)
		pfm_context_load(ctx, sleep->since);
	sleep->since = 0;
	pfm_cpu_leave(cpu);
}

static const struct syscore_ops pfm_syscore_ops = {
	.suspend = power_down,
	.resume = power_up,
};

static struct syscore pfm_syscore = {
	.ops = &pfm_syscore_ops,
};

static int idle_notify(struct notifier_block *block, unsigned long action, void *unused)
{
	if (action == CPU_PM_ENTER)
		power_down(NULL);
	else if (action == CPU_PM_EXIT || action == CPU_PM_ENTER_FAILED)
		power_up(NULL);
	return NOTIFY_OK;
}

static struct notifier_block idle_notifier = {
	.notifier_call = idle_notify,
	/* After perf's driver, which resets the whole PMU on the way up. */
	.priority = -1,
};

/* The next kernel, after a kexec, must not find a counter running. */
static int reboot_notify(struct notifier_block *block, unsigned long action, void *unused)
{
	pfm_loan_set_limit(0);
	return NOTIFY_OK;
}

static struct notifier_block reboot_notifier = {
	.notifier_call = reboot_notify,
};

int __init pfm_power_init(void)
{
	int state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "perfmon:online",
				      pfm_cpu_online, pfm_cpu_offline);

	if (state < 0)
		return state;

	register_syscore(&pfm_syscore);
	return cpu_pm_register_notifier(&idle_notifier) ?:
	       register_reboot_notifier(&reboot_notifier);
}

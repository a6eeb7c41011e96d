// SPDX-License-Identifier: GPL-2.0
/*
 * The PMUv3 backend on the real PMU, through what takes its registers away.
 * Software increments count exactly anywhere, but only the kernel can make them.
 */

#include <kunit/test.h>
#include <linux/cpu.h>
#include <linux/cpu_pm.h>
#include <linux/perf/arm_pmuv3.h>

#include "../../../kernel/perfmon/attach.h"
#include "../../../kernel/perfmon/create.h"
#include "../../../kernel/perfmon/read.h"
#include "../../../kernel/perfmon/start_stop.h"
#include "../../../kernel/perfmon/write.h"

/* Just below a hardware wrap. */
#define FIRST_VALUE	(BIT_ULL(32) - 75)

static void increment(unsigned int times)
{
	while (times--) {
		write_sysreg(GENMASK(30, 0), pmswinc_el0);
		isb();
	}
}

static void expect_count(struct kunit *test, u64 count)
{
	struct pfm_context *ctx = test->priv;
	struct pfarg_pmr pmr = {};

	KUNIT_EXPECT_EQ(test, 0, pfm_read_own_pmds(ctx, &pmr, 1));
	KUNIT_EXPECT_EQ(test, FIRST_VALUE + count, pmr.reg_value);
	KUNIT_EXPECT_EQ(test, 0, pmr.reg_flags);
}

static void count_endures_hotplug(struct kunit *test)
{
	if (!cpu_online(1) || !cpu_is_hotpluggable(1))
		kunit_skip(test, "no second CPU to unplug");

	for (int round = 0; round < 50; round++) {
		KUNIT_ASSERT_EQ(test, 0, set_cpus_allowed_ptr(current, cpumask_of(1)));
		increment(2);
		KUNIT_ASSERT_EQ(test, 0, remove_cpu(1));
		increment(1);
		KUNIT_ASSERT_EQ(test, 0, add_cpu(1));
	}
	expect_count(test, 150);
}

/* perf's driver resets the whole PMU on the way up, as if it had lost power. */
static void count_endures_deep_idle(struct kunit *test)
{
	if (!IS_ENABLED(CONFIG_CPU_PM))
		kunit_skip(test, "no CPU power management");

	for (int round = 0; round < 50; round++) {
		increment(3);
		local_irq_disable();
		if (!cpu_pm_enter())
			cpu_pm_exit();
		local_irq_enable();
	}
	expect_count(test, 150);
}

static void close_context(void *arg)
{
	struct pfm_context *ctx = arg;

	scoped_guard(mutex, &ctx->lock)
		pfm_detach_all(ctx);
	pfm_context_put(ctx);
}

static int count_on_self(struct kunit *test)
{
	struct pfarg_pmr pmc = { .reg_value = ARMV8_PMUV3_PERFCTR_SW_INCR };
	struct pfarg_pmr pmd = { .reg_value = FIRST_VALUE };
	struct pfm_context *ctx;
	int err;

	if (!pfm_registers.hardware)
		kunit_skip(test, "no PMU");

	ctx = pfm_context_create(&pfm_registers, 0, NULL);
	err = PTR_ERR_OR_ZERO(ctx) ?: kunit_add_action_or_reset(test, close_context, ctx);
	if (err)
		return err;
	test->priv = ctx;

	guard(mutex)(&ctx->lock);

	return pfm_write_pmcs(ctx, &pmc, 1) ?: pfm_write_pmds(ctx, &pmd, 1) ?:
	       pfm_attach_to_thread(&ctx->root, current) ?:
	       pfm_set_state(ctx, PFM_ST_START);
}

static struct kunit_case pmuv3_cases[] = {
	KUNIT_CASE_SLOW(count_endures_hotplug),
	KUNIT_CASE(count_endures_deep_idle),
	{}
};

static struct kunit_suite pmuv3_suite = {
	.name = "perfmon-pmuv3",
	.init = count_on_self,
	.test_cases = pmuv3_cases,
};

kunit_test_suite(pmuv3_suite);

// SPDX-License-Identifier: GPL-2.0
/*
 * The Itanium backend under the real core, on a model of the registers.
 *
 * Each test makes the model this machine's PMU, on CPU 0, and attaches contexts
 * to its own thread. That is possible because built-in tests run before there
 * is a user, and before __ro_after_init takes effect.
 */

#include <kunit/test.h>
#include <linux/delay.h>
#include <linux/perfmon.h>

#include "attach.h"
#include "create.h"
#include "interrupt.h"
#include "lease.h"
#include "locking.h"
#include "model.h"
#include "pmu.h"
#include "read.h"
#include "set.h"
#include "software.h"
#include "start_stop.h"
#include "write.h"

#define CYCLES		0x12
#define RETIRED		0x08
#define IN_KERNEL	BIT(MODEL_KERNEL)
#define IN_USER		BIT(MODEL_USER)
#define PMC(event, levels)	((event) << 8 | (levels))

#define PERIOD		1000
#define MAX_CONTEXTS	3

static const struct model_chip chips[] = {
	{
		.name = "Itanium", .family = 0x07, .counters = 4, .width = 32,
		.implemented = 0x037f7f7f,
		.others = GENMASK_ULL(13, 8), .range_pmc = 13, .range_off = 0x1,
	}, {
		.name = "Itanium 2", .family = 0x1f, .counters = 4, .width = 47,
		.implemented = 0x03ffff7f, .power = 0x00800000,
		.others = GENMASK_ULL(15, 8), .range_pmc = 14, .range_off = 0x492,
	}, {
		.name = "Montecito", .family = 0x20, .counters = 12, .width = 47,
		.implemented = 0x7f7fff7f, .required = 0x02000000,
		.others = GENMASK_ULL(42, 32), .range_pmc = 38, .range_off = 0x492,
		.required_in = 40, .threads_counters = 6,
	}, {
		.name = "Generic", .family = 0x21, .counters = 16, .width = 60,
		.implemented = 0xff7f,
	},
};

static void describe_chip(const struct model_chip *chip, char *text)
{
	strscpy(text, chip->name, KUNIT_PARAM_DESC_SIZE);
}

KUNIT_ARRAY_PARAM(chip, chips, describe_chip);

/**
 * struct bench - what a test has to put back
 * @registers: the machine's own
 * @lease_limit: likewise
 * @model: the registers of the model
 * @contexts: those that the test has created
 * @nr_contexts: length of @contexts
 */
struct bench {
	struct pfm_registers registers;
	unsigned int lease_limit;
	struct pfm_registers model;
	struct pfm_context *contexts[MAX_CONTEXTS];
	unsigned int nr_contexts;
};

/* Has CPU 0 give its counters back to the PMU that it had, and take up another. */
static void change_pmu(const struct pfm_registers *registers)
{
	struct pfm_cpu *cpu;

	guard(irq)();

	cpu = pfm_cpu_enter();
	pfm_lease_give_back(cpu, U32_MAX);
	cpu->lease = (struct pfm_lease) {};
	pfm_registers = *registers;
	pfm_lease_begin(cpu);
	pfm_cpu_leave(cpu);
}

static int set_up(struct kunit *test)
{
	const struct model_chip *chip = test->param_value;
	struct bench *bench = kunit_kzalloc(test, sizeof(*bench), GFP_KERNEL);
	struct pfm_backend *backend;

	backend = itanium_backend(chip->family, chip->counters, chip->width, false);
	if (!bench || !backend || set_cpus_allowed_ptr(current, cpumask_of(0)))
		return -EINVAL;
	bench->registers = pfm_registers;
	bench->lease_limit = pfm_lease_limit;
	test->priv = bench;

	itanium_model_power_on(chip);
	KUNIT_ASSERT_EQ(test, 0, pfm_registers_init(&bench->model, backend, &pfm_software));
	change_pmu(&bench->model);
	pfm_lease_limit = pfm_most_counters(pfm_registers.hardware);
	return 0;
}

static void detach(struct pfm_context *ctx)
{
	guard(mutex)(&ctx->lock);

	pfm_detach_all(ctx);
}

static void tear_down(struct kunit *test)
{
	struct bench *bench = test->priv;

	if (!bench)
		return;
	for (unsigned int i = 0; i < bench->nr_contexts; i++) {
		detach(bench->contexts[i]);
		pfm_context_put(bench->contexts[i]);
	}
	change_pmu(&bench->registers);
	pfm_lease_limit = bench->lease_limit;
	KUNIT_EXPECT_STREQ(test, itanium_model.fault, "");
}

static struct pfm_context *create(struct kunit *test, u32 flags)
{
	struct pfm_context *ctx = pfm_context_create(&pfm_registers, flags, NULL);
	struct bench *bench = test->priv;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, ctx);
	bench->contexts[bench->nr_contexts++] = ctx;
	return ctx;
}

static int write_pmc(struct pfm_context *ctx, u16 num, u64 value)
{
	struct pfarg_pmr pmr = { .reg_num = num, .reg_value = value };

	guard(mutex)(&ctx->lock);

	return pfm_write_pmcs(ctx, &pmr, 1);
}

/* An overflow masks the context, and a restart loads @value again. */
static void program(struct kunit *test, struct pfm_context *ctx, u16 num, u64 pmc, u64 value)
{
	struct pfarg_pmd_attr pmd = { .reg_num = num, .reg_value = value, .reg_long_reset = value };
	int err = write_pmc(ctx, num, pmc);

	scoped_guard(mutex, &ctx->lock)
		err = err ?: pfm_write_pmd_attrs(ctx, &pmd, 1);
	KUNIT_ASSERT_EQ(test, err, 0);
}

static int set_state(struct pfm_context *ctx, int state)
{
	guard(mutex)(&ctx->lock);

	return pfm_set_state(ctx, state);
}

/* Attaches to the test's thread or to its CPU, and starts. */
static int launch(struct pfm_context *ctx)
{
	guard(mutex)(&ctx->lock);

	return pfm_attach(ctx, ctx->flags & PFM_FL_SYSTEM_WIDE ? 0 : current->pid) ?:
	       pfm_set_state(ctx, PFM_ST_START);
}

/* A running context with one counter of user-mode cycles. */
static struct pfm_context *count_cycles(struct kunit *test, u32 flags, u16 num, u64 value)
{
	struct pfm_context *ctx = create(test, flags);

	program(test, ctx, num, PMC(CYCLES, IN_USER), value);
	KUNIT_ASSERT_EQ(test, launch(ctx), 0);
	return ctx;
}

static u64 read_pmd(struct kunit *test, struct pfm_context *ctx, u16 num)
{
	struct pfarg_pmr pmr = { .reg_num = num };

	scoped_guard(mutex, &ctx->lock)
		KUNIT_EXPECT_EQ(test, pfm_read_pmds(ctx, &pmr, 1), 0);
	return pmr.reg_value;
}

/* The PMDs whose overflow has masked the context. Slot 0 is PMD4. */
static u64 overflowed(struct pfm_context *ctx)
{
	return pfm_is_masked(&ctx->root) ? ctx->root.active->awaiting << 4 : 0;
}

static bool frozen(void)
{
	return itanium_model.pmc[0] & 1;
}

static bool take_interrupt(void)
{
	guard(irq)();

	if (!itanium_model.pending)
		return false;
	itanium_model.pending = false;
	itanium_interrupt(NULL);
	return true;
}

/* The model's state belongs to whichever thread runs, so nothing may preempt this. */
static u64 happen(unsigned int event, enum model_level level, u64 count)
{
	guard(irq)();

	return itanium_model_run(event, level, count);
}

/* Return: the interrupts that it took. */
static unsigned int run(unsigned int event, enum model_level level, u64 count)
{
	unsigned int interrupts = 0;

	while (count) {
		count -= happen(event, level, count);
		interrupts += take_interrupt();
	}
	return interrupts;
}

static void has_the_hardwares_registers(struct kunit *test)
{
	const struct model_chip *chip = test->param_value;
	struct pfm_context *ctx = create(test, 0);

	KUNIT_EXPECT_STREQ(test, pfm_pmu(&pfm_registers, 0)->model, chip->name);
	KUNIT_EXPECT_EQ(test, pfm_registers.hardware->width, chip->width);
	for (unsigned int num = 0; num < MODEL_REGISTERS; num++)
		KUNIT_EXPECT_EQ_MSG(test, write_pmc(ctx, num, PMC(CYCLES, IN_USER)),
				    num >= 4 && num < 4 + chip->counters ? 0 : -EINVAL,
				    "PMC%u", num);
}

static void believes_pal_within_reason(struct kunit *test)
{
	const struct model_chip *chip = test->param_value;
	bool known = chip->others;

	KUNIT_EXPECT_NULL(test, itanium_backend(chip->family, 0, chip->width, false));
	KUNIT_EXPECT_EQ(test, !!itanium_backend(chip->family, 4, 0, false), known);
	KUNIT_EXPECT_EQ(test, !!itanium_backend(chip->family, 4, 65, false), known);
	KUNIT_EXPECT_EQ(test, itanium_backend(chip->family, 4, chip->width, false)->nr_pmds, 4);
	KUNIT_EXPECT_EQ(test, itanium_backend(chip->family, 252, chip->width, false)->nr_pmds,
			known ? chip->counters : PFM_MAX_COUNTERS);
}

static void threads_get_only_counters_that_can_overflow(struct kunit *test)
{
	const struct model_chip *chip = test->param_value;

	KUNIT_EXPECT_EQ(test,
			itanium_backend(chip->family, chip->counters, chip->width, true)->nr_pmds,
			chip->threads_counters ?: chip->counters);
}

static void counts_on_every_counter(struct kunit *test)
{
	const struct model_chip *chip = test->param_value;
	struct pfm_context *ctx = create(test, 0);

	for (unsigned int num = 4; num < 4 + chip->counters; num++)
		program(test, ctx, num, PMC(num, IN_USER), 0);
	KUNIT_ASSERT_EQ(test, launch(ctx), 0);
	for (unsigned int num = 4; num < 4 + chip->counters; num++)
		run(num, MODEL_USER, num * PERIOD);
	for (unsigned int num = 4; num < 4 + chip->counters; num++)
		KUNIT_EXPECT_EQ(test, read_pmd(test, ctx, num), num * PERIOD);
}

static void counts_on_the_counter_named(struct kunit *test)
{
	struct pfm_context *ctx = count_cycles(test, 0, 7, 0);

	run(CYCLES, MODEL_USER, PERIOD);
	KUNIT_EXPECT_EQ(test, read_pmd(test, ctx, 7), PERIOD);
	KUNIT_EXPECT_EQ(test, itanium_model.pmc[7] & 0xff0f, PMC(CYCLES, IN_USER));
	/* What power-on left in the others would overflow at once on event 0. */
	KUNIT_EXPECT_EQ(test, run(0, MODEL_USER, PERIOD), 0);
}

static void counts_the_levels_asked_for(struct kunit *test)
{
	struct pfm_context *ctx = create(test, 0);

	program(test, ctx, 4, PMC(CYCLES, IN_USER), 0);
	program(test, ctx, 5, PMC(CYCLES, IN_KERNEL), 0);
	program(test, ctx, 6, PMC(CYCLES, IN_USER | IN_KERNEL), 0);
	program(test, ctx, 7, PMC(CYCLES, 0), 0);
	KUNIT_ASSERT_EQ(test, launch(ctx), 0);
	run(CYCLES, MODEL_USER, 100);
	run(CYCLES, MODEL_KERNEL, 20);
	KUNIT_EXPECT_EQ(test, read_pmd(test, ctx, 4), 100);
	KUNIT_EXPECT_EQ(test, read_pmd(test, ctx, 5), 20);
	KUNIT_EXPECT_EQ(test, read_pmd(test, ctx, 6), 120);
	KUNIT_EXPECT_EQ(test, read_pmd(test, ctx, 7), 0);

	/* The core asks for privilege by this. */
	KUNIT_EXPECT_FALSE(test, ctx->root.active->pmds[0]->counter.kernel);
	KUNIT_EXPECT_TRUE(test, ctx->root.active->pmds[1]->counter.kernel);
}

static void counts_only_while_started(struct kunit *test)
{
	struct pfm_context *ctx = count_cycles(test, 0, 4, 0);

	run(CYCLES, MODEL_USER, 100);
	KUNIT_EXPECT_EQ(test, set_state(ctx, PFM_ST_STOP), 0);
	KUNIT_EXPECT_TRUE(test, frozen());
	run(CYCLES, MODEL_USER, PERIOD);
	KUNIT_EXPECT_EQ(test, set_state(ctx, PFM_ST_START), 0);
	run(CYCLES, MODEL_USER, 20);
	KUNIT_EXPECT_EQ(test, read_pmd(test, ctx, 4), 120);
}

static void counts_through_wraps(struct kunit *test)
{
	const struct model_chip *chip = test->param_value;
	struct pfm_context *ctx = count_cycles(test, 0, 5, 0);
	u64 total = 3 * BIT_ULL(chip->width) + 7;

	KUNIT_EXPECT_GE(test, run(CYCLES, MODEL_USER, total), 3);
	KUNIT_EXPECT_FALSE(test, frozen());
	KUNIT_EXPECT_EQ(test, read_pmd(test, ctx, 5), total);
	KUNIT_EXPECT_EQ(test, overflowed(ctx), 0);
}

static void reads_while_a_wrap_is_pending(struct kunit *test)
{
	const struct model_chip *chip = test->param_value;
	u64 edge = BIT_ULL(chip->width);
	struct pfm_context *ctx = count_cycles(test, 0, 4, edge - 10);

	KUNIT_EXPECT_EQ(test, happen(CYCLES, MODEL_USER, PERIOD), 10);
	KUNIT_EXPECT_EQ(test, read_pmd(test, ctx, 4), edge);
	KUNIT_EXPECT_TRUE(test, take_interrupt());
	run(CYCLES, MODEL_USER, 5);
	KUNIT_EXPECT_EQ(test, read_pmd(test, ctx, 4), edge + 5);
}

static void freezes_until_restarted(struct kunit *test)
{
	struct pfm_context *ctx = count_cycles(test, 0, 4, -PERIOD);

	program(test, ctx, 5, PMC(RETIRED, IN_USER), 0);
	KUNIT_EXPECT_EQ(test, run(CYCLES, MODEL_USER, PERIOD - 1), 0);
	KUNIT_EXPECT_EQ(test, run(CYCLES, MODEL_USER, 1), 1);
	KUNIT_EXPECT_EQ(test, overflowed(ctx), BIT(4));
	/* Frozen, with the overflow bit cleared. */
	KUNIT_EXPECT_EQ(test, itanium_model.pmc[0], 1);
	run(RETIRED, MODEL_USER, 100);

	KUNIT_EXPECT_EQ(test, set_state(ctx, PFM_ST_RESTART), 0);
	KUNIT_EXPECT_EQ(test, itanium_model.pmc[0], 0);
	run(RETIRED, MODEL_USER, 20);
	KUNIT_EXPECT_EQ(test, read_pmd(test, ctx, 5), 20);
	KUNIT_EXPECT_EQ(test, happen(CYCLES, MODEL_USER, U32_MAX), PERIOD);
}

static void several_overflow_at_once(struct kunit *test)
{
	const struct model_chip *chip = test->param_value;
	struct pfm_context *ctx = count_cycles(test, 0, 4, -PERIOD);
	unsigned int last = 3 + chip->counters;

	/* This one wraps in the hardware too, but not in 64 bits. */
	program(test, ctx, 5, PMC(CYCLES, IN_USER), BIT_ULL(chip->width) - PERIOD);
	program(test, ctx, 6, PMC(CYCLES, IN_USER), -PERIOD - 1);
	program(test, ctx, last, PMC(CYCLES, IN_USER), -PERIOD);

	KUNIT_EXPECT_EQ(test, run(CYCLES, MODEL_USER, 2 * PERIOD), 1);
	KUNIT_EXPECT_EQ(test, overflowed(ctx), BIT(4) | BIT(last));
	KUNIT_EXPECT_EQ(test, read_pmd(test, ctx, 5), BIT_ULL(chip->width));
	KUNIT_EXPECT_EQ(test, read_pmd(test, ctx, 6), U64_MAX);
}

static void switches_with_an_overflow_pending(struct kunit *test)
{
	struct pfm_context *ctx = count_cycles(test, 0, 4, -PERIOD);

	happen(CYCLES, MODEL_USER, PERIOD);
	KUNIT_EXPECT_EQ(test, overflowed(ctx), 0);
	msleep(20);
	KUNIT_EXPECT_EQ(test, overflowed(ctx), BIT(4));

	/* The interrupt comes late, and must not thaw an idle PMU. */
	KUNIT_EXPECT_TRUE(test, take_interrupt());
	KUNIT_EXPECT_TRUE(test, frozen());
}

static void switches_with_a_wrap_pending(struct kunit *test)
{
	const struct model_chip *chip = test->param_value;
	u64 edge = BIT_ULL(chip->width);
	struct pfm_context *ctx = count_cycles(test, 0, 4, edge - PERIOD);

	happen(CYCLES, MODEL_USER, PERIOD);
	scoped_guard(irq) {
		perfmon_switch_out();
		/* Another thread's events. */
		itanium_model_run(CYCLES, MODEL_USER, PERIOD);
		perfmon_switch_in();
	}
	KUNIT_EXPECT_FALSE(test, frozen());
	run(CYCLES, MODEL_USER, 5);
	KUNIT_EXPECT_EQ(test, read_pmd(test, ctx, 4), edge + 5);
}

static void a_late_interrupt_spares_the_next_context(struct kunit *test)
{
	struct pfm_context *first = count_cycles(test, 0, 4, -PERIOD), *next;

	happen(CYCLES, MODEL_USER, PERIOD);
	detach(first);
	next = count_cycles(test, 0, 4, -PERIOD);
	KUNIT_EXPECT_TRUE(test, take_interrupt());
	KUNIT_EXPECT_EQ(test, overflowed(next), 0);
	KUNIT_EXPECT_EQ(test, happen(CYCLES, MODEL_USER, U32_MAX), PERIOD);
}

static void a_stopped_counter_stays_still(struct kunit *test)
{
	struct pfm_context *ctx = count_cycles(test, 0, 4, -PERIOD);

	program(test, ctx, 5, PMC(CYCLES, IN_USER), 0);
	KUNIT_EXPECT_EQ(test, write_pmc(ctx, 4, 0), 0);
	KUNIT_EXPECT_EQ(test, run(CYCLES, MODEL_USER, 2 * PERIOD), 0);
	KUNIT_EXPECT_EQ(test, read_pmd(test, ctx, 5), 2 * PERIOD);
}

static void a_ptrace_stop_freezes(struct kunit *test)
{
	struct pfm_context *ctx = count_cycles(test, 0, 4, 0);

	run(CYCLES, MODEL_USER, 100);
	perfmon_pause();
	KUNIT_EXPECT_TRUE(test, frozen());
	perfmon_unpause();
	run(CYCLES, MODEL_USER, 20);
	KUNIT_EXPECT_EQ(test, read_pmd(test, ctx, 4), 120);
}

static void a_cpu_counts_across_switches(struct kunit *test)
{
	struct pfm_context *ctx = count_cycles(test, PFM_FL_SYSTEM_WIDE, 4, 0);

	run(CYCLES, MODEL_USER, 100);
	msleep(20);
	run(CYCLES, MODEL_USER, 20);
	KUNIT_EXPECT_EQ(test, read_pmd(test, ctx, 4), 120);
}

/* What the idle loop does. Return: whether the CPU halted. */
static bool go_idle(void)
{
	guard(irq)();

	if (!itanium_may_halt())
		return false;
	itanium_model_halt();
	return true;
}

static void a_halt_loses_nothing(struct kunit *test)
{
	struct pfm_context *ctx = count_cycles(test, PFM_FL_SYSTEM_WIDE, 5, 0);

	run(CYCLES, MODEL_USER, 100);
	KUNIT_EXPECT_FALSE(test, go_idle());
	KUNIT_EXPECT_EQ(test, set_state(ctx, PFM_ST_STOP), 0);
	KUNIT_EXPECT_TRUE(test, go_idle());
	KUNIT_EXPECT_EQ(test, set_state(ctx, PFM_ST_START), 0);
	KUNIT_EXPECT_EQ(test, run(0, MODEL_USER, PERIOD), 0);
	run(CYCLES, MODEL_USER, 20);
	KUNIT_EXPECT_EQ(test, read_pmd(test, ctx, 5), 120);
}

static void a_context_has_the_whole_pmu(struct kunit *test)
{
	struct pfm_context *thread = count_cycles(test, 0, 4, 0);
	struct pfm_context *cpu = create(test, PFM_FL_SYSTEM_WIDE), *other = create(test, 0);

	run(CYCLES, MODEL_USER, PERIOD);
	program(test, other, 5, PMC(RETIRED, IN_USER), 0);
	KUNIT_EXPECT_EQ(test, launch(other), -EBUSY);

	/* The CPU's context comes first, once the thread has left the CPU. */
	program(test, cpu, 5, PMC(RETIRED, IN_USER), 0);
	KUNIT_EXPECT_EQ(test, launch(cpu), 0);
	msleep(20);
	run(RETIRED, MODEL_USER, 30);
	KUNIT_EXPECT_EQ(test, read_pmd(test, cpu, 5), 30);
	KUNIT_EXPECT_EQ(test, thread->root.counters, 0);

	detach(cpu);
	run(CYCLES, MODEL_USER, 7);
	pfm_instance_refresh(&thread->root);
	KUNIT_EXPECT_EQ(test, thread->root.active->pmds[0]->value, PERIOD + 7);
	KUNIT_EXPECT_GT(test, thread->root.active->missed, 0);
}

static void reserved_bits_stay_the_kernels(struct kunit *test)
{
	const struct model_chip *chip = test->param_value;
	/* The pin, the other thread's events, and the PMU's power. */
	const u64 denied = BIT(4) | BIT(26) | BIT(23);
	struct pfm_context *ctx = count_cycles(test, 0, 5, 0);
	u64 expected = chip->implemented & ~denied;

	if (chip->required)
		expected &= ~BIT_ULL(24);
	KUNIT_EXPECT_EQ(test, write_pmc(ctx, 5, U64_MAX), 0);
	KUNIT_EXPECT_EQ(test, itanium_model.pmc[5], expected);

	/* libpfm leaves out the overflow interrupt on Montecito, and PMC4's power. */
	KUNIT_EXPECT_EQ(test, write_pmc(ctx, 4, IN_USER), 0);
	KUNIT_EXPECT_EQ(test, itanium_model.pmc[4],
			IN_USER | BIT(5) | BIT(6) | chip->required | chip->power);
}

#define ON_EVERY_CHIP(test)	KUNIT_CASE_PARAM(test, chip_gen_params)

static struct kunit_case itanium_cases[] = {
	ON_EVERY_CHIP(has_the_hardwares_registers),
	ON_EVERY_CHIP(believes_pal_within_reason),
	ON_EVERY_CHIP(threads_get_only_counters_that_can_overflow),
	ON_EVERY_CHIP(counts_on_every_counter),
	ON_EVERY_CHIP(counts_on_the_counter_named),
	ON_EVERY_CHIP(counts_the_levels_asked_for),
	ON_EVERY_CHIP(counts_only_while_started),
	ON_EVERY_CHIP(counts_through_wraps),
	ON_EVERY_CHIP(reads_while_a_wrap_is_pending),
	ON_EVERY_CHIP(freezes_until_restarted),
	ON_EVERY_CHIP(several_overflow_at_once),
	ON_EVERY_CHIP(switches_with_an_overflow_pending),
	ON_EVERY_CHIP(switches_with_a_wrap_pending),
	ON_EVERY_CHIP(a_late_interrupt_spares_the_next_context),
	ON_EVERY_CHIP(a_stopped_counter_stays_still),
	ON_EVERY_CHIP(a_ptrace_stop_freezes),
	ON_EVERY_CHIP(a_cpu_counts_across_switches),
	ON_EVERY_CHIP(a_halt_loses_nothing),
	ON_EVERY_CHIP(a_context_has_the_whole_pmu),
	ON_EVERY_CHIP(reserved_bits_stay_the_kernels),
	{}
};

static struct kunit_suite itanium_suite = {
	.name = "perfmon-itanium",
	.init = set_up,
	.exit = tear_down,
	.test_cases = itanium_cases,
};

kunit_test_suite(itanium_suite);

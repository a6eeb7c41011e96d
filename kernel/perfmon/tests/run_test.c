// SPDX-License-Identifier: GPL-2.0
/*
 * The state machine, the counter arithmetic and a backend's data in samples, on a
 * PMU and a clock that the tests step by hand. The target that they use is no
 * real thread's or CPU's, so no hook or interrupt can disturb it.
 */

#include <kunit/test.h>

#include "../cpu.h"
#include "../create.h"
#include "../multiplex.h"
#include "../run.h"
#include "../sampling/ring.h"
#include "../sampling/write_sample.h"
#include "../software.h"
#include "../state.h"
#include "../turns.h"
#include "../write.h"

#define COUNTERS	2

struct rig {
	struct pfm_pmu pmus[2];
	struct pfm_backend backend;
	struct pfm_registers regs;
	struct pfm_cpu cpu;
	struct pfm_target target;
	struct pfm_instance *inst;
	u64 now;
	u64 raw[COUNTERS];
	u32 enabled;
	unsigned int interrupts;
};

/* Test cases run one at a time. */
static struct rig *rig;

static const struct pfm_reg_desc fake_regs[COUNTERS] = { { "0", 0, 0 }, { "1", 1, 1 } };

/* A PMC holds the counters that its PMD may use. */
static int fake_encode(const struct pfm_pmu *pmu, const struct pfm_reg_desc *pmd, u64 value,
		       bool system_wide, struct pfm_counter *counter)
{
	counter->allowed = value;
	return !!value;
}

static void fake_start(struct pfm_counter *list, u32 mask, u64 now)
{
	struct pfm_counter *counter;

	pfm_for_each_counter(counter, list)
		rig->raw[counter->index] = counter->start & rig->regs.raw_mask;
	rig->enabled |= mask;
}

static void fake_read(struct pfm_counter *list, u64 now)
{
	struct pfm_counter *counter;

	pfm_for_each_counter(counter, list)
		counter->raw = rig->raw[counter->index];
}

static void fake_stop(struct pfm_counter *list, u32 mask, u64 now)
{
	rig->enabled &= ~mask;
	fake_read(list, now);
}

/* These run statements as the core would: with interrupts off. */
#define ATOMICALLY(...)	do { guard(irq)(); __VA_ARGS__; } while (0)
#define CHANGE(...)							\
	ATOMICALLY(pfm_instance_hold(rig->inst, rig->now); __VA_ARGS__;	\
		   pfm_instance_release(rig->inst, rig->now))

/* Lets @events happen, a nanosecond each. Return: whether a counter wrapped. */
static bool count(u64 events)
{
	bool wrapped = false;

	rig->now += events;
	for (unsigned int i = 0; i < COUNTERS; i++) {
		if (rig->enabled & BIT(i)) {
			wrapped |= events > rig->regs.raw_mask - rig->raw[i];
			rig->raw[i] = (rig->raw[i] + events) & rig->regs.raw_mask;
		}
	}
	return wrapped;
}

static void count_and_serve(u64 events)
{
	if (count(events)) {
		rig->interrupts++;
		ATOMICALLY(pfm_instance_interrupt(rig->inst, rig->now, NULL));
	}
}

static u64 value_of(u16 set, unsigned int slot)
{
	ATOMICALLY(pfm_instance_sync(rig->inst, rig->now));
	return pfm_set_find(rig->inst, set)->pmds[slot]->value;
}

static void make_pmu(struct kunit *test, unsigned int width, unsigned int period_bits)
{
	rig->backend = (struct pfm_backend) {
		.pmus = rig->pmus, .nr_pmus = rig->backend.nr_pmus ?: 1,
		.pmcs = fake_regs, .nr_pmcs = COUNTERS, .pmds = fake_regs, .nr_pmds = COUNTERS,
		.width = width, .period_bits = period_bits, .min_period = 10,
		.counting = {
			.encode = fake_encode, .start = fake_start, .stop = fake_stop,
			.read = fake_read,
		},
	};
	KUNIT_ASSERT_EQ(test, 0, pfm_registers_init(&rig->regs, &rig->backend, &pfm_software));
}

static void make_context(struct kunit *test, unsigned int width, unsigned int period_bits)
{
	struct pfm_context *ctx;

	make_pmu(test, width, period_bits);
	ctx = pfm_context_create(&rig->regs, 0, NULL);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, ctx);
	rig->inst = &ctx->root;
}

static void program(struct kunit *test, u32 allowed, struct pfarg_pmd_attr attr)
{
	struct pfarg_pmr pmc = { attr.reg_num, attr.reg_set, .reg_value = allowed };

	KUNIT_ASSERT_EQ(test, 0, pfm_write_pmcs(rig->inst->ctx, &pmc, 1));
	KUNIT_ASSERT_EQ(test, 0, pfm_write_pmd_attrs(rig->inst->ctx, &attr, 1));
}

#define PROGRAM(allowed, ...)	program(test, allowed, (struct pfarg_pmd_attr) { __VA_ARGS__ })
#define ANY			GENMASK(COUNTERS - 1, 0)

static void attach_and_start(u32 pool)
{
	pfm_target_init(&rig->target, NULL, 0);
	rig->target.host = &rig->cpu;
	rig->cpu.lease.pmu_bit = BIT(0);
	rig->cpu.lease.free = pool;
	CHANGE(rig->inst->target = &rig->target; pfm_state_set(rig->inst, PFM_STARTED);
	       pfm_turns_begin(rig->inst, 0));
}

static const struct shape {
	unsigned int width, period_bits;
} shapes[] = { { 32, 31 }, { 40, 31 }, { 47, 46 }, { 48, 31 }, { 48, 47 }, { 64, 63 } };

static void describe_shape(const struct shape *shape, char *text)
{
	sprintf(text, "%u bits, %u of them writable", shape->width, shape->period_bits);
}

KUNIT_ARRAY_PARAM(shape, shapes, describe_shape);

static void counts_are_wider_than_the_hardware(struct kunit *test)
{
	const struct shape *shape = test->param_value;
	u64 step = BIT_ULL(min(shape->period_bits, 50) - 2) + 1;
	u64 first = BIT_ULL(shape->period_bits) - 5;

	make_context(test, shape->width, shape->period_bits);
	PROGRAM(ANY, .reg_value = first);
	attach_and_start(ANY);

	for (u64 steps = 1; steps <= 40; steps++) {
		count_and_serve(step);
		if (!(steps % 7))
			KUNIT_EXPECT_EQ(test, first + steps * step, value_of(0, 0));
	}
	KUNIT_EXPECT_EQ(test, first + 40 * step, value_of(0, 0));
	KUNIT_EXPECT_EQ(test, (first + 40 * step) >> shape->period_bits, rig->interrupts);
	KUNIT_EXPECT_FALSE(test, pfm_is_masked(rig->inst));
}

static void only_the_64_bit_wrap_overflows(struct kunit *test)
{
	const struct shape *shape = test->param_value;

	make_context(test, shape->width, shape->period_bits);
	PROGRAM(ANY, .reg_value = -100, .reg_long_reset = -200);
	attach_and_start(ANY);

	KUNIT_EXPECT_FALSE(test, count(99));
	count_and_serve(4);
	KUNIT_EXPECT_TRUE(test, pfm_is_masked(rig->inst));
	count(1000);
	KUNIT_EXPECT_EQ(test, 3, value_of(0, 0));

	CHANGE(KUNIT_EXPECT_EQ(test, 0, pfm_overflow_ops()->restart(rig->inst)));
	count(10);
	KUNIT_EXPECT_EQ(test, -190ULL, value_of(0, 0));
	KUNIT_EXPECT_EQ(test, 113, pfm_pmd_count(rig->inst->active->pmds[0]));
}

static void it_runs_only_when_started_unmasked_and_on_a_cpu(struct kunit *test)
{
	u64 expected = 0;

	make_context(test, 32, 31);
	PROGRAM(ANY);
	attach_and_start(ANY);

	/* From each of the eight states to each. */
	for (unsigned int walk = 0; walk < 128; walk++) {
		unsigned int state = (walk & 1 ? walk >> 1 : walk >> 4) & 7;
		bool runs = state == 3;

		CHANGE(rig->inst->state = state & 1 ? PFM_STARTED : PFM_STOPPED;
		       rig->target.cpu = state & 2 ? 0 : -1;
		       rig->inst->halt = state & 4 ? PFM_MASKED : PFM_NOT_HALTED);
		count(5);
		expected += runs ? 5 : 0;
		KUNIT_EXPECT_EQ(test, runs, pfm_is_running(rig->inst));
		KUNIT_EXPECT_EQ(test, rig->enabled ^ ANY, rig->cpu.lease.free);
		KUNIT_EXPECT_EQ(test, expected, value_of(0, 0));
		KUNIT_EXPECT_EQ(test, expected, rig->inst->time_enabled);
	}
}

static void restart_needs_an_overflow(struct kunit *test)
{
	make_context(test, 32, 31);
	PROGRAM(ANY);
	KUNIT_EXPECT_EQ(test, -EBUSY, pfm_overflow_ops()->restart(rig->inst));
	attach_and_start(ANY);
	CHANGE(KUNIT_EXPECT_EQ(test, -EBUSY, pfm_overflow_ops()->restart(rig->inst)));
}

static void an_overflow_without_its_interrupt_is_found_at_unload(struct kunit *test)
{
	make_context(test, 32, 31);
	PROGRAM(ANY, .reg_value = -100);
	attach_and_start(ANY);

	KUNIT_EXPECT_TRUE(test, count(107));
	ATOMICALLY(pfm_instance_unload(rig->inst, rig->now));
	KUNIT_EXPECT_TRUE(test, pfm_is_masked(rig->inst));
	KUNIT_EXPECT_EQ(test, BIT(0), rig->inst->active->awaiting);
	KUNIT_EXPECT_EQ(test, 7, value_of(0, 0));
}

static void a_stray_interrupt_changes_nothing(struct kunit *test)
{
	make_context(test, 32, 31);
	PROGRAM(ANY, .reg_value = -100);
	attach_and_start(ANY);

	count(99);
	ATOMICALLY(pfm_instance_interrupt(rig->inst, rig->now, NULL));
	KUNIT_EXPECT_FALSE(test, pfm_is_masked(rig->inst));
	KUNIT_EXPECT_TRUE(test, count(1));
}

static void time_without_counters_is_missed(struct kunit *test)
{
	make_context(test, 32, 31);
	PROGRAM(ANY, .reg_num = 0);
	PROGRAM(ANY, .reg_num = 1);
	attach_and_start(BIT(1));

	count(30);
	CHANGE(rig->cpu.lease.free = ANY);
	count(12);
	KUNIT_EXPECT_EQ(test, 12, value_of(0, 0));
	KUNIT_EXPECT_EQ(test, 12, value_of(0, 1));
	KUNIT_EXPECT_EQ(test, 30, rig->inst->active->missed);
	KUNIT_EXPECT_EQ(test, 42, rig->inst->active->duration);
}

static void a_choosy_event_gets_its_counter(struct kunit *test)
{
	make_context(test, 32, 31);
	PROGRAM(ANY, .reg_num = 0);
	PROGRAM(BIT(0), .reg_num = 1);
	attach_and_start(ANY);

	KUNIT_EXPECT_EQ(test, ANY, rig->enabled);
	KUNIT_EXPECT_EQ(test, 0, rig->inst->active->pmds[1]->counter.index);
}

static void sets_take_turns_by_overflow_with_a_least_period(struct kunit *test)
{
	struct pfarg_set_desc sets[] = {
		{ .set_id = 7 }, { .set_id = 0, .set_flags = PFM_SETFL_OVFL_SWITCH },
	};

	make_context(test, 32, 31);
	KUNIT_ASSERT_EQ(test, 0, pfm_write_sets(rig->inst->ctx, sets, ARRAY_SIZE(sets)));
	PROGRAM(ANY, .reg_value = -1, .reg_short_reset = -1, .reg_ovfl_swcnt = 2);
	PROGRAM(ANY, .reg_set = 7);
	attach_and_start(ANY);

	/* A read finds overflows too, and is not throttled by the real clock. */
	count(1);
	KUNIT_EXPECT_EQ(test, -10ULL, value_of(0, 0));
	KUNIT_EXPECT_EQ(test, 1, atomic64_read(&rig->inst->ctx->throttles));
	KUNIT_EXPECT_EQ(test, 0, rig->inst->active->id);
	count(10);
	KUNIT_EXPECT_EQ(test, 0, value_of(7, 0));
	KUNIT_EXPECT_EQ(test, 7, rig->inst->active->id);
	count(50);
	KUNIT_EXPECT_EQ(test, 50, value_of(7, 0));
}

static void run_on_pmu(unsigned int id, u64 events)
{
	CHANGE(rig->cpu.lease.pmu_bit = BIT(id));
	count(events);
	CHANGE();
}

static void make_mixed_context(struct kunit *test, struct pfarg_set_desc *sets, unsigned int count)
{
	rig->backend.nr_pmus = 2;
	make_context(test, 32, 31);
	KUNIT_ASSERT_EQ(test, 0, pfm_write_sets(rig->inst->ctx, sets, count));
	for (unsigned int i = 0; i < count; i++)
		PROGRAM(ANY, .reg_set = sets[i].set_id);
	attach_and_start(ANY);
}

static struct pfm_times times_of(u16 set)
{
	return pfm_set_times(rig->inst, pfm_set_find(rig->inst, set));
}

static void a_set_for_one_pmu_covers_only_the_time_there(struct kunit *test)
{
	struct pfarg_set_desc sets[] = {
		{ .set_id = 0, .set_flags = PFM_SETFL_PMU(1) },
		{ .set_id = 5, .set_flags = PFM_SETFL_PMU(0) },
	};

	make_mixed_context(test, sets, ARRAY_SIZE(sets));
	for (unsigned int move = 0; move < 10; move++) {
		run_on_pmu(0, 3);
		run_on_pmu(1, 100);
	}
	KUNIT_EXPECT_EQ(test, 1000, value_of(0, 0));
	KUNIT_EXPECT_EQ(test, 1000, times_of(0).enabled);
	KUNIT_EXPECT_EQ(test, 1000, times_of(0).active);
	KUNIT_EXPECT_EQ(test, 30, value_of(5, 0));
	KUNIT_EXPECT_EQ(test, 30, times_of(5).enabled);
	KUNIT_EXPECT_EQ(test, 0, times_of(0).missed + times_of(5).missed);
}

static void time_on_a_pmu_that_has_no_set_is_missed(struct kunit *test)
{
	struct pfarg_set_desc set = { .set_flags = PFM_SETFL_PMU(1) };

	make_mixed_context(test, &set, 1);
	run_on_pmu(0, 3);
	run_on_pmu(1, 100);
	KUNIT_EXPECT_EQ(test, 100, value_of(0, 0));
	KUNIT_EXPECT_EQ(test, 103, times_of(0).enabled);
	KUNIT_EXPECT_EQ(test, 3, times_of(0).missed);
}

static void a_turn_goes_on_after_a_visit_to_another_pmu(struct kunit *test)
{
	const u32 timed = PFM_SETFL_TIME_SWITCH | PFM_SETFL_PMU(0);
	struct pfarg_set_desc sets[] = {
		{ .set_id = 0, .set_flags = timed, .set_timeout = NSEC_PER_SEC },
		{ .set_id = 1, .set_flags = PFM_SETFL_PMU(1) },
		{ .set_id = 2, .set_flags = timed, .set_timeout = NSEC_PER_SEC },
	};

	make_mixed_context(test, sets, ARRAY_SIZE(sets));
	for (unsigned int move = 0; move < 16; move++) {
		run_on_pmu(0, NSEC_PER_SEC / 4);
		run_on_pmu(1, 1);
	}
	KUNIT_EXPECT_EQ(test, 2ULL * NSEC_PER_SEC, value_of(0, 0));
	KUNIT_EXPECT_EQ(test, 2ULL * NSEC_PER_SEC, value_of(2, 0));
	KUNIT_EXPECT_EQ(test, 4ULL * NSEC_PER_SEC, times_of(2).enabled);
	KUNIT_EXPECT_EQ(test, 16, value_of(1, 0));
}

static void a_clock_that_steps_back_costs_nothing(struct kunit *test)
{
	struct pfarg_pmr clock = { PFM_PMD_TASK_CLOCK };

	make_context(test, 32, 31);
	KUNIT_ASSERT_EQ(test, 0, pfm_write_pmds(rig->inst->ctx, &clock, 1));
	attach_and_start(ANY);

	count(100);
	KUNIT_EXPECT_EQ(test, 100, value_of(0, COUNTERS));
	rig->now -= 3;
	KUNIT_EXPECT_EQ(test, 100, value_of(0, COUNTERS));
	count(13);
	KUNIT_EXPECT_EQ(test, 110, value_of(0, COUNTERS));
	KUNIT_EXPECT_FALSE(test, pfm_is_masked(rig->inst));
}

#define FAKE_ADDR	0x1122334455667788
#define FAKE_SOURCE	0x42
#define FAKE_RAW	"thirteen byte"

static struct pfm_context *create_ring(u64 sample_type)
{
	struct pfm_ring_arg arg = { .data_size = PAGE_SIZE, .sample_type = sample_type };
	struct pfm_format_request request = { PFM_RING_NAME, &arg, sizeof(arg) };

	return pfm_context_create(&rig->regs, PFM_FL_SMPL_FMT, &request);
}

/* The bytes of raw data, and those that perf's format gives them with their padding. */
static const struct raw_size {
	u32 given, padded;
} raw_sizes[] = { { 0, 4 }, { 3, 4 }, { 4, 4 }, { 5, 12 }, { 12, 12 }, { 13, 20 } };

static void describe_raw_size(const struct raw_size *size, char *text)
{
	sprintf(text, "%u bytes of raw data", size->given);
}

KUNIT_ARRAY_PARAM(raw_size, raw_sizes, describe_raw_size);

static void a_given_sample_has_perfs_layout(struct kunit *test)
{
	const u64 fields = PERF_SAMPLE_ADDR | PERF_SAMPLE_RAW | PERF_SAMPLE_DATA_SRC;
	const struct raw_size *size = test->param_value;
	/* As <uapi/linux/perf_event.h> lays it out; the weight and the source follow. */
	const struct {
		struct perf_event_header header;
		u64 addr;
		u64 period;
		u32 raw_size;
		char raw[];
	} *sample;
	const struct pfm_given_sample given = {
		.period = 107,
		.weight = 7,
		.data = { FAKE_ADDR, FAKE_SOURCE, FAKE_RAW, size->given },
	};
	struct pfm_context *ctx;
	const u64 *rest;

	make_pmu(test, 32, 31);
	ctx = create_ring(fields | PERF_SAMPLE_PERIOD | PERF_SAMPLE_WEIGHT);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, ctx);
	rig->inst = &ctx->root;
	scoped_guard(irq)
		pfm_write_given_sample(rig->inst, &given);

	sample = (void *)ctx->output.stream->rings[0].data;
	rest = (const void *)sample->raw + size->padded;
	KUNIT_EXPECT_EQ(test, PERF_RECORD_SAMPLE, sample->header.type);
	KUNIT_EXPECT_EQ(test, 44 + size->padded, sample->header.size);
	KUNIT_EXPECT_EQ(test, sample->header.size, ctx->output.stream->rings[0].page->data_head);
	KUNIT_EXPECT_EQ(test, FAKE_ADDR, sample->addr);
	KUNIT_EXPECT_EQ(test, 107, sample->period);
	KUNIT_EXPECT_EQ(test, size->padded, sample->raw_size);
	KUNIT_EXPECT_EQ(test, 0, memcmp(FAKE_RAW, sample->raw, size->given));
	KUNIT_EXPECT_NULL(test, memchr_inv(sample->raw + size->given, 0,
					   size->padded - size->given));
	KUNIT_EXPECT_EQ(test, 7, rest[0]);
	KUNIT_EXPECT_EQ(test, FAKE_SOURCE, rest[1]);
}

static int rig_init(struct kunit *test)
{
	rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);
	return rig ? 0 : -ENOMEM;
}

static void rig_exit(struct kunit *test)
{
	if (rig && rig->inst)
		pfm_context_put(rig->inst->ctx);
}

static struct kunit_case run_cases[] = {
	KUNIT_CASE_PARAM(counts_are_wider_than_the_hardware, shape_gen_params),
	KUNIT_CASE_PARAM(only_the_64_bit_wrap_overflows, shape_gen_params),
	KUNIT_CASE(it_runs_only_when_started_unmasked_and_on_a_cpu),
	KUNIT_CASE(restart_needs_an_overflow),
	KUNIT_CASE(an_overflow_without_its_interrupt_is_found_at_unload),
	KUNIT_CASE(a_stray_interrupt_changes_nothing),
	KUNIT_CASE(time_without_counters_is_missed),
	KUNIT_CASE(a_choosy_event_gets_its_counter),
	KUNIT_CASE(sets_take_turns_by_overflow_with_a_least_period),
	KUNIT_CASE(a_set_for_one_pmu_covers_only_the_time_there),
	KUNIT_CASE(time_on_a_pmu_that_has_no_set_is_missed),
	KUNIT_CASE(a_turn_goes_on_after_a_visit_to_another_pmu),
	KUNIT_CASE(a_clock_that_steps_back_costs_nothing),
	KUNIT_CASE_PARAM(a_given_sample_has_perfs_layout, raw_size_gen_params),
	{}
};

static struct kunit_suite run_suite = {
	.name = "perfmon-run",
	.init = rig_init,
	.exit = rig_exit,
	.test_cases = run_cases,
};

kunit_test_suite(run_suite);

// SPDX-License-Identifier: GPL-2.0
/*
 * Check IBS, on a PMU whose interrupts are $SKID instructions late.
 *
 * IBS counts the kernel's instructions too, so no sample's step is known in
 * advance. But its registers are those at the interrupt, and they tell the step.
 */
#define _GNU_SOURCE
#include "x86_sample.h"
#include "x86_sweep.h"

#define PERIOD		4096
#define MAX_SAMPLES	256

#define RETIRED_OPS	0x00c1
#define L3_MISS_ONLY	0x10000

/* The words of a raw sample. */
#define RAW_OP_DATA	2
#define RAW_TARGET	7

#define OP_TAKEN	0x0800000000ULL
#define OP_BRANCH	0x2000000000ULL

/* perf passes this on to IBS only if it names no PMU, and leaves out no mode. */
static struct perf_event_attr precise_cycles(int level)
{
	struct perf_event_attr attr = hw_event(0, USER | KERNEL);

	attr.config = CYCLES;
	return precise(attr, level);
}

static struct perf_event_attr ibs_event(struct __test_metadata *_metadata, const char *pmu,
					__u64 config)
{
	struct perf_event_attr attr = raw_event(config, USER | KERNEL);
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), "/sys/bus/event_source/devices/%s/type", pmu);
	file = fopen(path, "r");
	ASSERT_NE(NULL, file);
	ASSERT_EQ(1, fscanf(file, "%u", &attr.type));
	fclose(file);
	return attr;
}

/* Which instruction of the loop is at @ip, or -1. */
static int insn_at(__u64 ip)
{
	int insn = SWEEP_LENGTH;

	while (insn-- && sweep_ip[insn] != ip)
		;
	return insn;
}

/* The step of @insn after which an interrupt that skids in the loop finds @rbx. */
static __u64 step_of(struct __test_metadata *_metadata, int insn, __u64 rbx)
{
	__u64 earliest = (SWEEPS - rbx) * SWEEP_LENGTH - (SWEEP_LENGTH - COUNT) -
			 expected(_metadata, "SKID");

	return earliest + (insn + SWEEP_LENGTH - earliest % SWEEP_LENGTH) % SWEEP_LENGTH;
}

FIXTURE(ibs) {};
FIXTURE_SETUP(ibs) {}
FIXTURE_TEARDOWN(ibs) {}

static void expect_access(struct __test_metadata *_metadata, const struct full_sample *sample,
			  int insn)
{
	enum level level = level_of(sample->addr);

	ASSERT_GT(ARENA_SIZE, sample->addr - (__u64)arena);
	ASSERT_EQ(address_of(insn) % LINE, sample->addr % LINE);
	ASSERT_EQ(insn == LOAD ? PERF_MEM_OP_LOAD : PERF_MEM_OP_STORE, (int)sample->source.mem_op);

	/* Only loads have a latency, or a source beyond L2. */
	if (insn == LOAD || level <= L2)
		ASSERT_EQ(perf_level[level], (int)sample->source.mem_lvl_num);
	ASSERT_EQ(insn == LOAD && level != L1 ? latency_at[level] : 0, sample->weight);
}

TEST_F(ibs, a_sample_describes_its_instruction)
{
	struct recording recording =
		record(_metadata, precise(raw_event(RETIRED_OPS, USER | KERNEL), 2), PERIOD,
		       PERF_SAMPLE_ADDR | PERF_SAMPLE_RAW | PERF_SAMPLE_WEIGHT |
		       PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_REGS_INTR);
	int insns = 0, load_levels = 0, accesses = 0, late = 0;
	struct full_sample sample;

	for (int i = 0; i < 8; i++)
		run_sweep(recording.fd);
	while (next_sample(_metadata, &recording, &sample)) {
		int insn = insn_at(sample.ip);

		if (insn < 0)
			continue;
		insns |= 1 << insn;
		ASSERT_TRUE(sample.exact);
		ASSERT_EQ(insn == BRANCH, !!(sample.raw[RAW_OP_DATA] & OP_BRANCH));
		if (sample.raw[RAW_OP_DATA] & OP_TAKEN)
			ASSERT_EQ(sweep_ip[LOAD], sample.raw[RAW_TARGET]);
		if (insn > VECTOR_STORE) {
			ASSERT_EQ(0, sample.addr);
			continue;
		}
		expect_access(_metadata, &sample, insn);
		load_levels |= (insn == LOAD) << level_of(sample.addr);
		accesses++;
		late += sample.addr == address_of(step_of(_metadata, insn, sample.rbx));
	}
	EXPECT_EQ((1 << SWEEP_LENGTH) - 1, insns);
	EXPECT_NE(0, load_levels & ~(1 << L1));

	/* If the tick comes in between, some of the skid is spent in the kernel. */
	EXPECT_LT(accesses / 2, late);
}

TEST_F(ibs, only_l3_misses)
{
	struct recording recording =
		record(_metadata, ibs_event(_metadata, "ibs_op", L3_MISS_ONLY), 512,
		       PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC);
	struct full_sample sample;
	int loads = 0;

	for (int i = 0; i < 16; i++)
		run_sweep(recording.fd);
	while (next_sample(_metadata, &recording, &sample)) {
		ASSERT_EQ(DRAM, level_of(sample.addr));
		if (insn_at(sample.ip) >= 0)
			expect_access(_metadata, &sample, insn_at(sample.ip));
		loads += sample.ip == sweep_ip[LOAD];
	}
	EXPECT_LT(0, loads);
}

/* The most common distance between samples, and whether most of them have it. */
static __u64 usual_gap(struct __test_metadata *_metadata, struct perf_event_attr attr, __u64 period,
		       bool *steady)
{
	struct recording recording = record(_metadata, attr, period, PERF_SAMPLE_REGS_INTR);
	__u64 gaps[MAX_SAMPLES], last = 0, usual = 0;
	struct full_sample sample;
	int n = 0, most = 0;

	run_sweep(recording.fd);
	while (n < MAX_SAMPLES && next_sample(_metadata, &recording, &sample)) {
		if (insn_at(sample.ip) >= 0) {
			__u64 step = step_of(_metadata, insn_at(sample.ip), sample.rbx);

			gaps[n++] = step - last;
			last = step;
		}
	}
	for (int i = 0; i < n; i++) {
		int same = 0;

		for (int j = 0; j < n; j++)
			same += gaps[j] == gaps[i];
		if (same > most) {
			most = same;
			usual = gaps[i];
		}
	}
	ASSERT_LT(10, n);
	*steady = most > n / 2;
	return usual;
}

/* Part of each period goes to the end of the handler, which is always the same. */
static void expect_periods(struct __test_metadata *_metadata, struct perf_event_attr attr)
{
	bool steady;
	__u64 gap = usual_gap(_metadata, attr, PERIOD, &steady);

	EXPECT_TRUE(steady);
	EXPECT_GT(PERIOD / 2, llabs((long long)(gap - PERIOD)));
	EXPECT_EQ(gap + 16, usual_gap(_metadata, attr, PERIOD + 16, &steady));
}

TEST_F(ibs, periods_of_cycles)
{
	expect_periods(_metadata, precise_cycles(1));
}

TEST_F(ibs, periods_of_fetches)
{
	expect_periods(_metadata, ibs_event(_metadata, "ibs_fetch", 0));
}

/* When it counts operations, perf keeps the random bits with which the count restarts. */
TEST_F(ibs, periods_of_operations_vary)
{
	bool steady;

	usual_gap(_metadata, precise(raw_event(RETIRED_OPS, USER | KERNEL), 1), PERIOD, &steady);
	EXPECT_FALSE(steady);
}

/* Without its upper bits, the period would be a third as long. */
TEST_F(ibs, a_long_period)
{
	const __u64 period = 0x180000;
	struct recording recording = record(_metadata, precise_cycles(2), period, 0);
	struct full_sample sample;
	__u64 count, n = 0;

	run_loop(recording.fd, 5 * LOOPS, NULL);
	count = take(_metadata, recording.fd);
	while (next_sample(_metadata, &recording, &sample))
		n++;
	EXPECT_LT(10 * LOOPS - period, count);
	EXPECT_GT(20 * LOOPS, count);
	EXPECT_EQ(count / period, n);
}

TEST_HARNESS_MAIN

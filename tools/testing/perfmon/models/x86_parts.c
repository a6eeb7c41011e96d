// SPDX-License-Identifier: GPL-2.0
/*
 * Check what sets the models of Skylake, Alder Lake and Zen 4 apart.
 *
 * perf shows that the right use of a counter gives the right count. It never
 * makes a wrong use, so those go through the msr module, which must be loaded.
 */
#define _GNU_SOURCE
#include "x86_msr.h"

#define REPEATS		10000UL
/* This covers the C code around a workload, when perf does not delimit it. */
#define SLACK		1000

#define MSR_AMD_GLOBAL_STATUS	0xc0000300
#define MSR_AMD_GLOBAL_CTRL	0xc0000301
#define MSR_AMD_STATUS_CLEAR	0xc0000302

#define RDPMC_FIXED(n)		(1 << 30 | (n))

/* The two types of core in Alder Lake, by their CPU numbers. */
#define GOLDEN_COVE	0
#define GRACEMONT	1

/* Intel's events. Gracemont has its own codes for calls and returns. */
#define ALL_BRANCHES		0x00c4
#define PREC_DIST		0x01c0
#define NOPS			0x02c0
#define LOCK_LOADS		0x21d0
#define NEAR_CALLS		0x02c4
#define NEAR_RETURNS		0x08c4
#define ATOM_NEAR_CALLS		0xf9c4
#define ATOM_NEAR_RETURNS	0xf7c4
#define SLOTS			0x0400
#define SLOTS_P			0x01a4
#define TOPDOWN_RETIRING	0x8000
#define SLOTS_PER_CYCLE		6

/* AMD's events. */
#define RETIRED_BRANCHES	0x00c2
#define ADD_FLOPS		0x0103
#define MUL_FLOPS		0x0203
#define DIV_FLOPS		0x0403
#define ALL_FLOPS		0x1f03
#define MERGE			(0xf000000ffULL | SELECT_ENABLE)

enum { MIX_CALLS = 2, MIX_RETURNS = 3, MIX_LOCKS = 4, MIX_NOPS = 7, MIX_INSNS = 20 };
WORKLOAD(run_mix,
	 REPEAT(".rept 6; nop; .endr; nopl (%%rax);"
		".rept 3; lock incl (%%r8); .endr; xchg %%eax, (%%r8);"
		"call 2f; call 2f; lea 3f(%%rip), %%rax; push %%rax; 2: ret; 3:"))

enum { FP_ADDS = 4 + 2 + 1, FP_MULS = 4 + 1, FP_DIVS = 2 + 1 };
#define FP_ALL		(FP_ADDS + FP_MULS + FP_DIVS)
WORKLOAD(run_flops,
	 REPEAT(".irp op, addps, addpd, subsd, mulps, mulss, divpd, sqrtss;"
		"\\op %%xmm0, %%xmm0; .endr"))

static int scratch;

static bool rdpmc_works(struct __test_metadata *_metadata, __u32 counter)
{
	pid_t child = fork();
	int status;

	if (!child) {
		/* Mapping an event is what allows the instruction. */
		map(_metadata, open_event(_metadata, INSNS, USER, -1), 1);
		asm volatile("rdpmc" : : "c" (counter) : "rax", "rdx");
		_exit(0);
	}
	ASSERT_EQ(child, waitpid(child, &status, 0));
	ASSERT_TRUE(!status || WTERMSIG(status) == SIGSEGV);
	return !status;
}

/* Each way to reach a counter works for those that @cpu has, and faults for the others. */
static void expect_counters(struct __test_metadata *_metadata, int cpu, int general, int fixed)
{
	take_over(_metadata, cpu);
	for (int n = 0; n < 8; n++) {
		EXPECT_EQ(n < general, try_wrmsr(MSR_SELECT(n), 0));
		EXPECT_EQ(n < general, try_wrmsr(MSR_COUNTER(n), 0));
		EXPECT_EQ(n < general, try_wrmsr(MSR_WIDE_COUNTER(n), 0));
		EXPECT_EQ(n < general, try_wrmsr(MSR_GLOBAL_CTRL, 1ULL << n));
		EXPECT_EQ(n < general, rdpmc_works(_metadata, n));
	}
	for (int n = 0; n < 4; n++) {
		EXPECT_EQ(n < fixed, try_wrmsr(MSR_FIXED_COUNTER(n), 0));
		EXPECT_EQ(n < fixed, try_wrmsr(MSR_FIXED_CTRL, 8ULL << 4 * n));
		EXPECT_EQ(n < fixed, try_wrmsr(MSR_GLOBAL_CTRL, 1ULL << (32 + n)));
		EXPECT_EQ(n < fixed, rdpmc_works(_metadata, RDPMC_FIXED(n)));
	}
	wrmsr(_metadata, MSR_FIXED_CTRL, 0);
}

/* perf accepts a group of so many events for general counters, and no more. */
static void expect_perf_fills(struct __test_metadata *_metadata, int cpu, int general)
{
	struct perf_event_attr attr;
	int fd[8];

	run_on(_metadata, cpu);
	for (int n = 0; n < general; n++)
		fd[n] = open_raw(_metadata, ALL_BRANCHES, USER, n ? fd[0] : -1);
	attr = raw_event(ALL_BRANCHES, USER);
	EXPECT_EQ(-1, syscall(SYS_perf_event_open, &attr, 0, -1, fd[0], 0));

	run_loop(fd[0], REPEATS, NULL);
	for (int n = 0; n < general; n++)
		EXPECT_EQ(REPEATS + EXIT_BRANCHES, take(_metadata, fd[n]));
}

/* What perf counts of an event in the mix, on the calling CPU. */
static __u64 count_mix(struct __test_metadata *_metadata, __u64 event)
{
	int fd = open_raw(_metadata, event, USER, -1);
	__u64 count;

	run_mix(fd, REPEATS, &scratch);
	count = take(_metadata, fd);
	close(fd);
	return count;
}

/* The mask of counters that find @each of an event in the mix. The others must find none. */
static int counters_for(struct __test_metadata *_metadata, int general, __u64 event, int each)
{
	int mask = 0;

	for (int n = 0; n < general; n++) {
		__u64 count;

		wrmsr(_metadata, MSR_GLOBAL_CTRL, 1 << n);
		wrmsr(_metadata, MSR_COUNTER(n), 0);
		wrmsr(_metadata, MSR_SELECT(n), event | COUNTING);
		run_mix(-1, REPEATS, &scratch);
		wrmsr(_metadata, MSR_SELECT(n), 0);
		count = rdmsr(_metadata, MSR_COUNTER(n));
		if (count) {
			EXPECT_GT(SLACK, count - each * REPEATS);
			mask |= 1 << n;
		}
	}
	return mask;
}

FIXTURE(skylake) {};
FIXTURE_SETUP(skylake) {}
FIXTURE_TEARDOWN(skylake) { set_file(_metadata, WATCHDOG, "1"); }

TEST_F(skylake, perf_fills_four_counters)
{
	expect_perf_fills(_metadata, 0, 4);
}

TEST_F(skylake, other_counters_fault)
{
	expect_counters(_metadata, 0, 4, 3);
}

TEST_F(skylake, events)
{
	EXPECT_EQ(MIX_INSNS * REPEATS + EXIT_INSNS, count_mix(_metadata, PREC_DIST));
	EXPECT_EQ(MIX_NOPS * REPEATS, count_mix(_metadata, NOPS));
	EXPECT_EQ(MIX_LOCKS * REPEATS, count_mix(_metadata, LOCK_LOADS));
	EXPECT_EQ(MIX_CALLS * REPEATS, count_mix(_metadata, NEAR_CALLS));
	EXPECT_EQ(MIX_RETURNS * REPEATS, count_mix(_metadata, NEAR_RETURNS));
	EXPECT_EQ((MIX_CALLS + MIX_RETURNS) * REPEATS,
		  count_mix(_metadata, NEAR_CALLS | NEAR_RETURNS));
}

TEST_F(skylake, constraints)
{
	take_over(_metadata, 0);
	EXPECT_EQ(0x2, counters_for(_metadata, 4, PREC_DIST, MIX_INSNS));
	EXPECT_EQ(0xf, counters_for(_metadata, 4, LOCK_LOADS, MIX_LOCKS));
}

TEST_F(skylake, registers_of_version_4)
{
	take_over(_metadata, 0);
	wrmsr(_metadata, MSR_STATUS_SET, 0x5);
	wrmsr(_metadata, MSR_STATUS_RESET, 0x1);
	EXPECT_EQ(0x4, rdmsr(_metadata, MSR_GLOBAL_STATUS));
	wrmsr(_metadata, MSR_STATUS_RESET, 0x4);

	for (int n = 0; n < 4; n++)
		wrmsr(_metadata, MSR_SELECT(n), n == 2 ? ALL_BRANCHES : 0);
	EXPECT_EQ(0x4, rdmsr(_metadata, MSR_IN_USE));
}

FIXTURE(alder_lake) {};
FIXTURE_SETUP(alder_lake) {}
FIXTURE_TEARDOWN(alder_lake) { set_file(_metadata, WATCHDOG, "1"); }

TEST_F(alder_lake, perf_fills_eight_and_six_counters)
{
	expect_perf_fills(_metadata, GOLDEN_COVE, 8);
	expect_perf_fills(_metadata, GRACEMONT, 6);
}

TEST_F(alder_lake, other_counters_fault)
{
	expect_counters(_metadata, GOLDEN_COVE, 8, 4);
	expect_counters(_metadata, GRACEMONT, 6, 3);
}

TEST_F(alder_lake, events_differ)
{
	static const struct {
		__u64 event;
		int each[2];
	} events[] = {
		{ NOPS,			{ MIX_NOPS, 0 } },
		{ NEAR_CALLS,		{ MIX_CALLS, 0 } },
		{ NEAR_RETURNS,		{ MIX_RETURNS, 0 } },
		/* To Golden Cove, each bit of these unit masks selects a kind of branch. */
		{ ATOM_NEAR_CALLS,	{ MIX_RETURNS, MIX_CALLS } },
		{ ATOM_NEAR_RETURNS,	{ MIX_CALLS, MIX_RETURNS } },
		{ LOCK_LOADS,		{ MIX_LOCKS, MIX_LOCKS } },
	};

	for (int cpu = GOLDEN_COVE; cpu <= GRACEMONT; cpu++) {
		run_on(_metadata, cpu);
		for (int i = 0; i < ARRAY_SIZE(events); i++) {
			EXPECT_EQ(events[i].each[cpu] * REPEATS,
				  count_mix(_metadata, events[i].event))
				TH_LOG("event %#llx on CPU %d", events[i].event, cpu);
		}
	}
}

TEST_F(alder_lake, constraints_differ)
{
	take_over(_metadata, GOLDEN_COVE);
	EXPECT_EQ(0x0f, counters_for(_metadata, 8, LOCK_LOADS, MIX_LOCKS));
	EXPECT_EQ(0xff, counters_for(_metadata, 8, NOPS, MIX_NOPS));
	take_over(_metadata, GRACEMONT);
	EXPECT_EQ(0x3f, counters_for(_metadata, 6, LOCK_LOADS, MIX_LOCKS));
}

TEST_F(alder_lake, an_event_counts_on_its_own_type_only)
{
	int fd[2];

	for (int cpu = GOLDEN_COVE; cpu <= GRACEMONT; cpu++) {
		run_on(_metadata, cpu);
		fd[cpu] = open_event(_metadata, INSNS, USER, -1);
	}
	for (int cpu = GOLDEN_COVE; cpu <= GRACEMONT; cpu++) {
		run_on(_metadata, cpu);
		for (int type = GOLDEN_COVE; type <= GRACEMONT; type++) {
			run_loop(fd[type], REPEATS, NULL);
			EXPECT_EQ(type == cpu ? 2 * REPEATS + EXIT_INSNS : 0,
				  take(_metadata, fd[type]));
		}
	}
}

TEST_F(alder_lake, slots_and_their_metrics)
{
	const __u64 insns = 2 * LOOPS + EXIT_INSNS;
	int slots, general, retiring;
	__u64 retired;

	run_on(_metadata, GOLDEN_COVE);
	slots = open_raw(_metadata, SLOTS, USER, -1);
	retiring = open_raw(_metadata, TOPDOWN_RETIRING, USER, slots);
	general = open_raw(_metadata, SLOTS_P, USER, slots);
	run_loop(slots, LOOPS, NULL);
	EXPECT_EQ(SLOTS_PER_CYCLE * insns, take(_metadata, slots));
	EXPECT_EQ(SLOTS_PER_CYCLE * insns, take(_metadata, general));

	/* A metric is a fraction of the slots, in 255ths. */
	retired = take(_metadata, retiring);
	EXPECT_GT(SLOTS_PER_CYCLE * insns / 255, insns - retired);
}

FIXTURE(zen4) {};
FIXTURE_SETUP(zen4) {}
FIXTURE_TEARDOWN(zen4) { set_file(_metadata, WATCHDOG, "1"); }

TEST_F(zen4, perf_fills_three_pairs)
{
	const __u64 events[] = { ADD_FLOPS, MUL_FLOPS, DIV_FLOPS };
	const int each[] = { FP_ADDS, FP_MULS, FP_DIVS };
	int fd[3];

	set_file(_metadata, WATCHDOG, "0");
	for (int i = 0; i < 3; i++)
		fd[i] = open_raw(_metadata, events[i], USER, i ? fd[0] : -1);
	run_flops(fd[0], REPEATS, NULL);
	for (int i = 0; i < 3; i++)
		EXPECT_EQ(each[i] * REPEATS, take(_metadata, fd[i]));
}

TEST_F(zen4, a_pair_samples_beside_the_watchdog)
{
	const __u64 period = 10007;
	struct perf_event_mmap_page *page;
	int fd = open_sampler(_metadata, raw_event(ALL_FLOPS, USER), period, &page);

	run_flops(fd, REPEATS, NULL);
	EXPECT_EQ(FP_ALL * REPEATS, take(_metadata, fd));
	EXPECT_EQ(FP_ALL * REPEATS / period, nr_samples(page));

	/* The instruction that ends a period has up to four operations. */
	for (__u64 i = 0; i < nr_samples(page); i++)
		EXPECT_GT(4, nth_sample(_metadata, page, i)->count - (i + 1) * period);
}

/* Run the arithmetic with these selects on two neighbouring counters, and read the first. */
static __u64 count_on_two(struct __test_metadata *_metadata, int n, __u64 first, __u64 second,
			  __u64 start)
{
	__u64 count;

	wrmsr(_metadata, MSR_AMD_SELECT(n + 1), second);
	wrmsr(_metadata, MSR_AMD_COUNTER(n + 1), start >> 48);
	wrmsr(_metadata, MSR_AMD_COUNTER(n), start & ((1ULL << 48) - 1));
	wrmsr(_metadata, MSR_AMD_SELECT(n), first | COUNTING);
	run_flops(-1, REPEATS, NULL);
	count = rdmsr(_metadata, MSR_AMD_COUNTER(n));
	wrmsr(_metadata, MSR_AMD_SELECT(n), 0);
	wrmsr(_metadata, MSR_AMD_SELECT(n + 1), 0);
	return count;
}

TEST_F(zen4, only_a_whole_pair_counts)
{
	take_over(_metadata, 0);
	wrmsr(_metadata, MSR_AMD_GLOBAL_CTRL, 0x3f);
	for (int n = 0; n < 5; n++) {
		EXPECT_EQ(n % 2 ? 0 : FP_ALL * REPEATS,
			  count_on_two(_metadata, n, ALL_FLOPS, MERGE, 0));
		EXPECT_EQ(0, count_on_two(_metadata, n, ALL_FLOPS, 0, 0));
		EXPECT_EQ(0, count_on_two(_metadata, n, ALL_FLOPS, MERGE & ~SELECT_ENABLE, 0));
	}

	/* A Merge event that is left behind spoils the counter below it. */
	EXPECT_LT(REPEATS, count_on_two(_metadata, 0, RETIRED_BRANCHES, 0, 0));
	EXPECT_EQ(0, count_on_two(_metadata, 0, RETIRED_BRANCHES, MERGE, 0));

	wrmsr(_metadata, MSR_AMD_GLOBAL_CTRL, 0x1);
	EXPECT_EQ(0, count_on_two(_metadata, 0, ALL_FLOPS, MERGE, 0));
}

TEST_F(zen4, a_pair_has_64_bits)
{
	const __u64 carry = (0x1234ULL << 48) - 5, wraps = -5;

	take_over(_metadata, 0);
	wrmsr(_metadata, MSR_AMD_GLOBAL_CTRL, 0x3f);
	EXPECT_EQ(carry + FP_ALL * REPEATS, count_on_two(_metadata, 2, ALL_FLOPS, MERGE, carry));
	EXPECT_EQ(0, rdmsr(_metadata, MSR_AMD_GLOBAL_STATUS));
	EXPECT_EQ(wraps + FP_ALL * REPEATS, count_on_two(_metadata, 2, ALL_FLOPS, MERGE, wraps));
	EXPECT_EQ(1 << 2, rdmsr(_metadata, MSR_AMD_GLOBAL_STATUS));
	wrmsr(_metadata, MSR_AMD_STATUS_CLEAR, 1 << 2);
}

TEST_HARNESS_MAIN

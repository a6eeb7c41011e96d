// SPDX-License-Identifier: GPL-2.0
/*
 * Check Intel's events for memory and for top-down analysis, and those that
 * need a second register. On a hybrid part, bind it to one CPU.
 */
#define _GNU_SOURCE
#include <sched.h>

#include "x86_msr.h"
#include "x86_sweep.h"

#define REPEATS		1000UL
#define PAGES		(SWEEPS / PAGE_LINES)

#define MSR_OFFCORE_RSP(n)	(0x1a6 + (n))
#define MSR_LD_LAT		0x3f6
#define MSR_FRONTEND		0x3f7

#define FRONTEND	0x01c6

#define DATA_READ	0x1ULL
#define RFO		0x2ULL
#define ANY_RESPONSE	0x10000ULL
#define L3_HIT		0x1c0000ULL
#define LOCAL_DRAM	0x4000000ULL
#define ANY_SNOOP	0x3f80000000ULL

enum { FORM_LOADS = 10, FORM_STORES = 9 };
WORKLOAD(run_forms,
	 REPEAT("add %%eax, (%%r8); lock incl (%%r8); xchg %%eax, (%%r8); cmpxchg8b (%%r8);"
		"push (%%r8); pop %%rax; call 2f; jmp 3f; 2: ret;"
		"3: movups (%%r8), %%xmm0; movq %%xmm0, (%%r8); fldl (%%r8); fstpl (%%r8);"
		"cmp %%eax, (%%r8); sete (%%r8);"
		"lea (%%r8), %%rax; nopl (%%r8); prefetcht0 (%%r8)"))

enum { JUMPS = 2, CALLS = 2, RETURNS = 3, BRANCHING_INSNS = 10 };
WORKLOAD(run_branching,
	 REPEAT("call 2f; call 2f; jmp 4f; 4: lea 3f(%%rip), %%rax; push %%rax; 2: ret; 3:"))

static __u64 count_sweep(struct __test_metadata *_metadata, struct perf_event_attr attr)
{
	int fd = open_attr(_metadata, &attr, 0, -1);
	__u64 count;

	run_sweep(fd);
	count = take(_metadata, fd);
	close(fd);
	return count;
}

static __u64 count_cache(struct __test_metadata *_metadata, int cache, int op, int result)
{
	struct perf_event_attr attr = hw_event(cache | op << 8 | result << 16, USER);

	attr.type = PERF_TYPE_HW_CACHE;
	return count_sweep(_metadata, attr);
}

#define COUNT_CACHE(cache, op, result)							\
	count_cache(_metadata, PERF_COUNT_HW_CACHE_##cache, PERF_COUNT_HW_CACHE_OP_##op,	\
		    PERF_COUNT_HW_CACHE_RESULT_##result)

static struct perf_event_attr with_second(__u64 config, __u64 second)
{
	struct perf_event_attr attr = raw_event(config, USER);

	attr.config1 = second;
	return attr;
}

static struct perf_event_attr offcore(__u64 response)
{
	return with_second(this_core() == CORE_GOLDEN_COVE ? 0x012a : 0x01b7, response);
}

FIXTURE(memory) {};
FIXTURE_SETUP(memory) {}
FIXTURE_TEARDOWN(memory) { set_file(_metadata, WATCHDOG, "1"); }

TEST_F(memory, each_form_of_access_counts_once)
{
	int loads = open_raw(_metadata, ALL_LOADS, USER, -1);
	int stores = open_raw(_metadata, ALL_STORES, USER, loads);

	/* The first store faults, and is executed again. */
	run_forms(loads, REPEATS, map(_metadata, -1, 1));
	EXPECT_EQ(FORM_LOADS * REPEATS, take(_metadata, loads));
	EXPECT_EQ(FORM_STORES * REPEATS, take(_metadata, stores));
}

/* Each pass of the sweep has one load and two stores, all in one line. */
TEST_F(memory, perfs_cache_events)
{
	const __u64 past_l1 = PAGES * (PAGE_LINES - lines_at[L1]);
	const __u64 past_l2 = PAGES * (lines_at[L3] + lines_at[DRAM]);
	const __u64 l1_misses[] = { [CORE_SKYLAKE] = 3 * past_l1, [CORE_GOLDEN_COVE] = past_l1 };

	EXPECT_EQ(SWEEPS, COUNT_CACHE(L1D, READ, ACCESS));
	EXPECT_EQ(2 * SWEEPS, COUNT_CACHE(L1D, WRITE, ACCESS));
	if (this_core() != CORE_GRACEMONT)
		EXPECT_EQ(l1_misses[this_core()], COUNT_CACHE(L1D, READ, MISS));
	EXPECT_EQ(past_l2, COUNT_CACHE(LL, READ, ACCESS));
	EXPECT_EQ(2 * past_l2, COUNT_CACHE(LL, WRITE, ACCESS));
	EXPECT_EQ(PAGES * lines_at[DRAM], COUNT_CACHE(LL, READ, MISS));
}

TEST_F(memory, loads_by_level)
{
	const bool atom = this_core() == CORE_GRACEMONT;
	const __u64 events[LEVELS] = { 0x01d1, 0x02d1, 0x04d1, atom ? 0x80d1 : 0x20d1 };

	for (int level = atom ? L2 : L1; level < LEVELS; level++)
		EXPECT_EQ(PAGES * lines_at[level],
			  count_sweep(_metadata, raw_event(events[level], USER)));
}

/* perf moves the second event of a group to the other register, and has no third. */
TEST_F(memory, two_offcore_registers)
{
	struct perf_event_attr reads = offcore(DATA_READ | L3_HIT | ANY_SNOOP);
	struct perf_event_attr writes = offcore(RFO | LOCAL_DRAM | ANY_SNOOP);
	struct perf_event_attr third = offcore(DATA_READ | ANY_RESPONSE);
	int first = open_attr(_metadata, &reads, 0, -1);
	int second = open_attr(_metadata, &writes, 0, first);

	EXPECT_EQ(-1, syscall(SYS_perf_event_open, &third, 0, -1, first, 0));
	run_sweep(first);
	EXPECT_EQ(PAGES * lines_at[L3], take(_metadata, first));
	EXPECT_EQ(2 * PAGES * lines_at[DRAM], take(_metadata, second));
}

TEST_F(memory, offcore_needs_a_request_and_a_whole_response)
{
	EXPECT_EQ(0, count_sweep(_metadata, offcore(ANY_RESPONSE)));
	EXPECT_EQ(0, count_sweep(_metadata, offcore(DATA_READ | L3_HIT)));
	EXPECT_EQ(0, count_sweep(_metadata, offcore(DATA_READ | ANY_SNOOP)));
}

TEST_F(memory, reserved_bits_fault)
{
	const __u64 offcore[] = { 0x3fffff8fff, 0x3fffffffff, 0x3fffffffff };
	const __u64 frontend[] = { 0x7fff17, 0x7fff1f, 0 };

	take_over(_metadata, sched_getcpu());
	EXPECT_EQ(offcore[this_core()], writable_bits(MSR_OFFCORE_RSP(0)));
	EXPECT_EQ(offcore[this_core()], writable_bits(MSR_OFFCORE_RSP(1)));
	EXPECT_EQ(frontend[this_core()], writable_bits(MSR_FRONTEND));
	EXPECT_EQ(0xffff, writable_bits(MSR_LD_LAT));
}

/* Gracemont has no such event. */
FIXTURE(frontend) {};
FIXTURE_SETUP(frontend) {}
FIXTURE_TEARDOWN(frontend) {}

#define LATENCY_GE(cycles)	(0x400006 | (cycles) << 8)
#define ALL_BRANCHING		((JUMPS + CALLS + RETURNS) * REPEATS + EXIT_BRANCHES)

TEST_F(frontend, follows_its_register)
{
	static const struct {
		__u64 value, count;
	} cases[] = {
		{ LATENCY_GE(2),	ALL_BRANCHING },
		{ LATENCY_GE(3),	(CALLS + RETURNS) * REPEATS },
		{ LATENCY_GE(8),	(CALLS + RETURNS) * REPEATS },
		{ LATENCY_GE(32),	RETURNS * REPEATS },
		{ LATENCY_GE(33),	0 },
		{ 0x11,			ALL_BRANCHING },
		{ 0x12,			(CALLS + RETURNS) * REPEATS },
		{ 0x13,			RETURNS * REPEATS },
		{ 0x14,			0 },
	};

	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		struct perf_event_attr attr = with_second(FRONTEND, cases[i].value);
		int fd = open_attr(_metadata, &attr, 0, -1);

		run_branching(fd, REPEATS, NULL);
		EXPECT_EQ(cases[i].count, take(_metadata, fd))
			TH_LOG("with %#llx", cases[i].value);
		close(fd);
	}
}

/* Only Skylake has these events. */
FIXTURE(topdown) {};
FIXTURE_SETUP(topdown) {}
FIXTURE_TEARDOWN(topdown) {}

TEST_F(topdown, level_1)
{
	const __u64 insns = BRANCHING_INSNS * REPEATS + EXIT_INSNS;
	const __u64 wasteful = (JUMPS + CALLS) * REPEATS + EXIT_BRANCHES;
	int issued = open_raw(_metadata, 0x010e, USER, -1);
	int retired = open_raw(_metadata, 0x02c2, USER, issued);
	int not_delivered = open_raw(_metadata, 0x019c, USER, issued);
	int recovery = open_raw(_metadata, 0x010d, USER, issued);

	run_branching(issued, REPEATS, NULL);
	EXPECT_EQ(insns + wasteful, take(_metadata, issued));
	EXPECT_EQ(insns, take(_metadata, retired));
	EXPECT_EQ(2 * wasteful, take(_metadata, not_delivered));
	EXPECT_EQ(RETURNS * REPEATS, take(_metadata, recovery));
}

TEST_HARNESS_MAIN

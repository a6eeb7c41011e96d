// SPDX-License-Identifier: GPL-2.0
/* Check the last branch records. On a hybrid part, bind it to one CPU. */
#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>

#include "x86_branches.h"
#include "x86_msr.h"
#include "x86_sample.h"

#define DEPTH		32

#define MSR_LSTAR	0xc0000082
#define MSR_DEBUGCTL	0x1d9
#define MSR_LBR_SELECT	0x1c8
#define MSR_LBR_TOS	0x1c9
#define MSR_ARCH_CTL	0x14ce
#define MSR_ARCH_DEPTH	0x14cf

#define ARCHITECTURAL	(this_core() != CORE_SKYLAKE)
#define MSR_FROM(n)	((ARCHITECTURAL ? 0x1500 : 0x680) + (n))
#define MSR_TO(n)	((ARCHITECTURAL ? 0x1600 : 0x6c0) + (n))
/* Bit 0 of this one enables the records. */
#define MSR_ENABLE	(ARCHITECTURAL ? MSR_ARCH_CTL : MSR_DEBUGCTL)

#define IN_KERNEL(addr)	((__s64)(addr) < 0)

#define MAZE_PASSES		20000

/* What one pass executes, with the type of each branch that is taken. */
static const struct {
	const char *ip;
	int type;
} path[] = {
	{ maze, PERF_BR_CALL },
	{ leaf, PERF_BR_RET },
	{ load_leaf },
	{ call_leaf, PERF_BR_IND_CALL },
	{ leaf, PERF_BR_RET },
	{ test_count },
	{ never },
	{ forwards, PERF_BR_COND },
	{ jump, PERF_BR_UNCOND },
	{ load_end },
	{ jump_to_end, PERF_BR_IND },
	{ count },
	{ backwards, PERF_BR_COND },
};

#define AT(step)	path[(step) % ARRAY_SIZE(path)]
#define TYPE(name)	(1 << PERF_BR_##name)

static void run_passes(int fd)
{
	run_maze(fd, MAZE_PASSES, NULL);
}

static struct perf_event_attr with_branches(__u64 filter)
{
	struct perf_event_attr attr = hw_event(INSNS, USER);

	attr.branch_sample_type = filter | PERF_SAMPLE_BRANCH_USER;
	return attr;
}

FIXTURE(filter) {};
FIXTURE_SETUP(filter) {}
FIXTURE_TEARDOWN(filter) {}

FIXTURE_VARIANT(filter) {
	__u64 filter;
	int types, precise;
};

#define ALL_TYPES	(~TYPE(UNKNOWN))

FIXTURE_VARIANT_ADD(filter, any) { PERF_SAMPLE_BRANCH_ANY, ALL_TYPES };
FIXTURE_VARIANT_ADD(filter, any_with_pebs) { PERF_SAMPLE_BRANCH_ANY, ALL_TYPES, 2 };
FIXTURE_VARIANT_ADD(filter, calls) { PERF_SAMPLE_BRANCH_ANY_CALL, TYPE(CALL) | TYPE(IND_CALL) };
FIXTURE_VARIANT_ADD(filter, direct_calls) { PERF_SAMPLE_BRANCH_CALL, TYPE(CALL) };
FIXTURE_VARIANT_ADD(filter, indirect_calls) { PERF_SAMPLE_BRANCH_IND_CALL, TYPE(IND_CALL) };
FIXTURE_VARIANT_ADD(filter, indirect_jumps) { PERF_SAMPLE_BRANCH_IND_JUMP, TYPE(IND) };
FIXTURE_VARIANT_ADD(filter, returns) { PERF_SAMPLE_BRANCH_ANY_RETURN, TYPE(RET) };
FIXTURE_VARIANT_ADD(filter, conditionals) { PERF_SAMPLE_BRANCH_COND, TYPE(COND) };

static __u64 latest_branch(__u64 step, int types)
{
	while (!(types & 1 << AT(step).type))
		step--;
	return step;
}

/* The records end at the instruction that overflowed, however late the interrupt is. */
TEST_F(filter, gives_the_exact_branches)
{
	const __u64 period = 1000 * ARRAY_SIZE(path) + 1;
	struct perf_event_attr attr = with_branches(variant->filter | PERF_SAMPLE_BRANCH_TYPE_SAVE);
	struct recording recording = record_run(_metadata, -1, precise(attr, variant->precise),
						period, PERF_SAMPLE_BRANCH_STACK, run_passes);
	struct full_sample sample;
	__u64 n = 0, whole = 0;

	while (next_sample(_metadata, &recording, &sample)) {
		__u64 step = latest_branch(++n * period - MAZE_ENTRY_INSNS - 1, variant->types);
		int timed = 0;

		for (int i = 0; i < sample.nr_branches; i++) {
			const struct perf_branch_entry *entry = &sample.branches[i];
			__u64 before = latest_branch(step - 1, variant->types);

			ASSERT_EQ((__u64)AT(step).ip, entry->from)
				TH_LOG("sample %llu, entry %d", n, i);
			ASSERT_EQ((__u64)AT(step + 1).ip, entry->to);
			ASSERT_EQ(AT(step).type, (int)entry->type);
			ASSERT_EQ(AT(step).ip == forwards, (int)entry->mispred);
			timed += entry->cycles == step - before;
			step = before;
		}
		whole += timed == DEPTH;
	}

	/*
	 * An interrupt takes cycles, and perf removes the entry of its return. It
	 * would also remove what the hardware's filter wrongly let through.
	 */
	EXPECT_EQ(MAZE_PASSES * ARRAY_SIZE(path) / period, n);
	EXPECT_LT(n / 2, whole);
}

FIXTURE(lbr) {};
FIXTURE_SETUP(lbr) {}
FIXTURE_TEARDOWN(lbr) { set_file(_metadata, WATCHDOG, "1"); }

static void expect_stacks(struct __test_metadata *_metadata, int depth)
{
	struct recording recording = record(_metadata, with_branches(PERF_SAMPLE_BRANCH_CALL_STACK),
					    3001, PERF_SAMPLE_BRANCH_STACK);
	struct full_sample sample;
	int n = 0;

	run_descent(recording.fd, depth, NULL);
	while (next_sample(_metadata, &recording, &sample)) {
		if (sample.ip != (__u64)spin)
			continue;
		n++;
		/* In a full stack, the call that has returned has cost the oldest entry. */
		ASSERT_EQ(depth < DEPTH ? depth + 1 : DEPTH - 1, sample.nr_branches);
		for (int i = 0; i < sample.nr_branches; i++) {
			ASSERT_EQ(i < depth, sample.branches[i].from == (__u64)recurse);
			ASSERT_EQ((__u64)descend, sample.branches[i].to);
		}
	}
	EXPECT_LT(10, n);
}

/* Two processes take turns on one CPU, so perf has to save and restore their stacks. */
TEST_F(lbr, call_stacks)
{
	pid_t child;
	int status;

	run_on(_metadata, sched_getcpu());
	keep_the_cpu(_metadata);
	child = fork();
	expect_stacks(_metadata, child ? 5 : 9);
	if (!child)
		_exit(_metadata->exit_code);
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(0, status);
}

TEST_F(lbr, a_deep_stack_keeps_its_top)
{
	expect_stacks(_metadata, 40);
}

TEST_F(lbr, system_calls)
{
	const __u64 filter = PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_KERNEL;
	struct recording recording = record(_metadata, with_branches(filter), 401,
					    PERF_SAMPLE_BRANCH_STACK);
	struct full_sample sample;
	int n = 0, found = 0;
	__u64 entry;

	take_over(_metadata, sched_getcpu());
	entry = rdmsr(_metadata, MSR_LSTAR);
	run_syscalls(recording.fd, 1000, NULL);
	for (; next_sample(_metadata, &recording, &sample); n++) {
		for (int i = 0; i < sample.nr_branches; i++) {
			if (sample.branches[i].from == (__u64)enter_kernel) {
				EXPECT_EQ(entry, sample.branches[i].to);
				found++;
				break;
			}
		}
	}
	EXPECT_LT(n / 2, found);
}

/* Start to record far branches, without perf. */
static void record_far(struct __test_metadata *_metadata, bool kernel)
{
	for (int i = 0; i < DEPTH; i++) {
		wrmsr(_metadata, MSR_FROM(i), 0);
		wrmsr(_metadata, MSR_TO(i), 0);
	}
	wrmsr(_metadata, MSR_DEBUGCTL, 0);
	if (ARCHITECTURAL) {
		wrmsr(_metadata, MSR_ARCH_CTL, 0x400005 | kernel << 1);
	} else {
		wrmsr(_metadata, MSR_LBR_SELECT, 0xfc | !kernel);
		wrmsr(_metadata, MSR_DEBUGCTL, 1);
	}
}

/* Find where a page fault leads to, and where its handler returns from, or else 0. */
static void trace_fault(struct __test_metadata *_metadata, bool kernel, __u64 *handler, __u64 *iret)
{
	void *page = map(_metadata, -1, 1);

	/* This one brings in the code. */
	touch(map(_metadata, -1, 1));
	record_far(_metadata, kernel);
	touch(page);
	wrmsr(_metadata, MSR_ENABLE, 0);

	*handler = *iret = 0;
	for (int i = 0; i < DEPTH; i++) {
		__u64 from = rdmsr(_metadata, MSR_FROM(i)), to = rdmsr(_metadata, MSR_TO(i));

		if (from == (__u64)touch)
			*handler = to;
		if (to == (__u64)touch)
			*iret = from;
	}
}

TEST_F(lbr, the_ring_of_the_target_decides)
{
	__u64 handler, iret, hidden;

	take_over(_metadata, sched_getcpu());
	trace_fault(_metadata, true, &handler, &iret);
	EXPECT_TRUE(IN_KERNEL(handler));
	EXPECT_TRUE(IN_KERNEL(iret) && iret != -1);

	/* Skylake gives the kernel's address away. */
	trace_fault(_metadata, false, &handler, &hidden);
	EXPECT_EQ(0, handler);
	EXPECT_EQ(ARCHITECTURAL ? -1 : iret, hidden);
}

static void ignore(int signal)
{
}

TEST_F(lbr, a_debug_exception_stops_them)
{
	take_over(_metadata, sched_getcpu());
	signal(SIGTRAP, ignore);
	record_far(_metadata, true);
	EXPECT_EQ(1, rdmsr(_metadata, MSR_ENABLE) & 1);

	/* This steps over its last POPF. */
	asm volatile("lea -128(%rsp), %rsp; pushf; pushf; orl $0x100, (%rsp); popf; popf;"
		     "lea 128(%rsp), %rsp");
	EXPECT_EQ(0, rdmsr(_metadata, MSR_ENABLE) & 1);
}

TEST_F(lbr, reserved_bits_fault)
{
	take_over(_metadata, sched_getcpu());
	EXPECT_EQ(0x4803, writable_bits(MSR_DEBUGCTL));
	EXPECT_EQ(ARCHITECTURAL ? 0 : 0x3ff, writable_bits(MSR_LBR_SELECT));
	EXPECT_EQ(ARCHITECTURAL ? 0 : DEPTH - 1, writable_bits(MSR_LBR_TOS));
	EXPECT_EQ(ARCHITECTURAL ? 0x7f000f : 0, writable_bits(MSR_ARCH_CTL));
	/* The last depth that this sets is perf's. */
	EXPECT_EQ(ARCHITECTURAL ? 8 | 16 | DEPTH : 0, writable_bits(MSR_ARCH_DEPTH));
}

TEST_HARNESS_MAIN

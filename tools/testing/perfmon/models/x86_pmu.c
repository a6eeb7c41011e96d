// SPDX-License-Identifier: GPL-2.0
/*
 * Check QEMU's x86 PMU model against Linux's own perf driver.
 *
 * It demands exact counts, no skid and one cycle for each instruction, which
 * silicon does not offer. On a hybrid part, bind it to one CPU.
 */
#define _GNU_SOURCE
#include <sched.h>
#include <sys/klog.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

#include "x86_proof.h"

#define MAX_EVENTS	16

#define SYSLOG_ACTION_READ_ALL	3

/* A length prime to the periods puts overflows all over the block. */
WORKLOAD(run_long_loop, REPEAT(".rept 5; nop; .endr"))

/* Seven more branches, one of them never taken, and two other instructions. */
WORKLOAD(run_branches,
	 REPEAT("call 2f; lea 2f(%%rip), %%rax; call *%%rax;"
		"test %%ebx, %%ebx; jz 1b; jmp 3f; 2: ret; 3: jmp 4f; 4:"))

WORKLOAD(run_syscalls, REPEAT("mov %[getppid], %%eax; syscall"))

/* The store faults in the middle of a block, and is then executed again. */
WORKLOAD(run_faults, REPEAT("nop; movb $1, (%%r8); add $4096, %%r8"))

/* These end by count, by count, by comparison and before they begin. */
WORKLOAD(run_reps,
	 REPEAT("mov %%r8, %%rdi; mov $4096, %%ecx; rep stosb;"
		"mov %%r8, %%rdi; mov $9, %%ecx; repe scasb;"
		"mov $9, %%ecx; repne scasb; xor %%ecx, %%ecx; rep movsb"))

/* QEMU leaves translated code for this one. */
WORKLOAD(run_pauses, REPEAT("pause"))

/* 0x23 and 0x33 are Linux's 32-bit and 64-bit user code segments. */
WORKLOAD(run_compat,
	 "mov %%rsp, %%r8; ljmpl *2f(%%rip); 2: .long 1f; .word 0x23;"
	 ".code32;" REPEAT("") "; ljmp $0x33, $3f; .code64; 3: mov %%r8, %%rsp")

/* Hop between CPUs 0 and 1, with 2,000 instructions of work on each visit. */
WORKLOAD(run_hops,
	 REPEAT("xorl $3, (%%r8); mov %[affinity], %%eax; xor %%edi, %%edi;"
		"mov $8, %%esi; mov %%r8, %%rdx; syscall;"
		"mov $1000, %%ecx; 2: dec %%ecx; jnz 2b"))

static bool watchdog_is_on(void)
{
	FILE *file = fopen(WATCHDOG, "r");
	bool on = file && fgetc(file) == '1';

	if (file)
		fclose(file);
	return on;
}

TEST(enumeration)
{
	unsigned int eax, ebx, ecx, edx;

	if (is_intel()) {
		__cpuid(0xa, eax, ebx, ecx, edx);
		EXPECT_EQ(2, eax & 0xff);
		EXPECT_EQ(8, (eax >> 8) & 0xff);
		EXPECT_EQ(3, edx & 0x1f);
	} else {
		__cpuid(0x80000001, eax, ebx, ecx, edx);
		EXPECT_TRUE(ecx & (1 << 23));	/* PerfCtrExtCore */
	}
	EXPECT_EQ(0, access("/sys/bus/event_source/devices/cpu", F_OK));
}

FIXTURE(count) {};
FIXTURE_SETUP(count) {}
FIXTURE_TEARDOWN(count) {}

FIXTURE_VARIANT(count) {
	void (*run)(int fd, unsigned long n, void *mem);
	unsigned long n;
	/* In each repetition, and outside the loop. */
	int insns, branches, more_insns, more_branches;
};

FIXTURE_VARIANT_ADD(count, loop) { run_loop, 10 * LOOPS, 2, 1 };
FIXTURE_VARIANT_ADD(count, branches) { run_branches, LOOPS, 11, 8 };
FIXTURE_VARIANT_ADD(count, syscalls) { run_syscalls, 1000, 4, 2 };
FIXTURE_VARIANT_ADD(count, faults) { run_faults, 1000, 5, 1 };
FIXTURE_VARIANT_ADD(count, reps) { run_reps, 1000, 12, 1 };
FIXTURE_VARIANT_ADD(count, pauses) { run_pauses, 100, 3, 1 };
FIXTURE_VARIANT_ADD(count, compat) { run_compat, LOOPS, 2, 1, 4, 2 };

TEST_F(count, exact)
{
	int insns = open_event(_metadata, INSNS, USER, -1);
	int branches = open_event(_metadata, BRANCHES, USER, insns);
	int cycles = open_event(_metadata, CYCLES, USER, insns);
	const unsigned long repeats[] = { 1, variant->n };

	for (int i = 0; i < ARRAY_SIZE(repeats); i++) {
		__u64 n = repeats[i];
		__u64 want = n * variant->insns + variant->more_insns + EXIT_INSNS;

		variant->run(insns, n, map(_metadata, -1, 1000));
		EXPECT_EQ(want, take(_metadata, insns));
		EXPECT_EQ(want, take(_metadata, cycles));
		want = n * variant->branches + variant->more_branches + EXIT_BRANCHES;
		EXPECT_EQ(want, take(_metadata, branches));
	}
}

TEST(privilege_filters)
{
	/* Without a global control, perf starts and stops counters in turn. */
	const long long slack = 2000, calls = 10000;
	int user = open_event(_metadata, INSNS, USER, -1);
	int kernel = open_event(_metadata, INSNS, KERNEL, user);
	int both = open_event(_metadata, INSNS, USER | KERNEL, user);
	long long u, k, b;

	run_syscalls(user, calls, NULL);
	u = take(_metadata, user);
	k = take(_metadata, kernel);
	b = take(_metadata, both);
	EXPECT_EQ(4 * calls + EXIT_INSNS, u);
	EXPECT_LT(20 * calls, k);
	EXPECT_GT(slack, llabs(b - u - k));

	/* Here the kernel has nothing to do but its tick. */
	run_loop(user, 10 * LOOPS, NULL);
	u = take(_metadata, user);
	k = take(_metadata, kernel);
	b = take(_metadata, both);
	EXPECT_GT(u / 2, k);
	EXPECT_GT(slack, llabs(b - u - k));
}

TEST(all_counters)
{
	unsigned int eax, ebx, ecx, edx;
	__u64 config[MAX_EVENTS];
	int fd[MAX_EVENTS];
	int n = 0;

	/* Branches fit general counters only. The watchdog counts cycles. */
	__cpuid(0xa, eax, ebx, ecx, edx);
	while (n < (is_intel() ? (eax >> 8) & 0xff : 4))
		config[n++] = BRANCHES;
	config[n++] = INSNS;
	if (is_intel())
		config[n++] = REF_CYCLES;
	if (!watchdog_is_on())
		config[n++] = CYCLES;

	for (int i = 0; i < n; i++)
		fd[i] = open_event(_metadata, config[i], USER, i ? fd[0] : -1);
	run_loop(fd[0], LOOPS, NULL);
	for (int i = 0; i < n; i++) {
		__u64 want = config[i] == BRANCHES ? LOOPS + EXIT_BRANCHES :
						     2 * LOOPS + EXIT_INSNS;

		/* x86_time.c judges the reference cycles. */
		if (config[i] == REF_CYCLES) {
			EXPECT_LT(0, take(_metadata, fd[i]));
			continue;
		}
		EXPECT_EQ(want, take(_metadata, fd[i]))
			TH_LOG("event %d of %d", i, n);
	}
}

/* Return how far a counter moves over one RDPMC, one MOV and a loop. */
static __u32 rdpmc_around_loop(__u32 counter, __u32 n)
{
	__u32 before, after;

	asm volatile("rdpmc; mov %%eax, %[before];" REPEAT("") "; rdpmc"
		     : "=&a" (after), [before] "=&r" (before), "+b" (n)
		     : "c" (counter) : "rdx", "cc", "memory");
	return after - before;
}

TEST(rdpmc)
{
	/* On Intel, one is on a fixed counter and one on a general counter. */
	const __u64 config[] = { INSNS, BRANCHES };
	const __u32 loops = 10000, want[] = { 2 * loops + 2, loops };

	for (int i = 0; i < ARRAY_SIZE(config); i++) {
		int fd = open_event(_metadata, config[i], USER, -1);
		struct perf_event_mmap_page *page = map(_metadata, fd, 1);
		__u32 seq, moved;

		ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
		ASSERT_TRUE(!!page->cap_user_rdpmc);
		EXPECT_EQ(48, page->pmc_width);
		do {
			seq = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
			ASSERT_NE(0, page->index);
			moved = rdpmc_around_loop(page->index - 1, loops);
		} while (seq != __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE));
		EXPECT_EQ(want[i], moved);
	}
}

/* Linux sets CR4.PCE only for a process that has mapped an event. */
TEST_SIGNAL(rdpmc_needs_pce, SIGSEGV)
{
	rdpmc_around_loop(0, 1);
}

TEST_SIGNAL(rdpmc_bad_counter, SIGSEGV)
{
	map(_metadata, open_event(_metadata, INSNS, USER, -1), 1);
	rdpmc_around_loop(31, 1);
}

FIXTURE(sample) {};
FIXTURE_SETUP(sample) {}
FIXTURE_TEARDOWN(sample) {}

FIXTURE_VARIANT(sample) {
	void (*run)(int fd, unsigned long n, void *mem);
	unsigned long n;
	__u64 config, period, samples;
};

FIXTURE_VARIANT_ADD(sample, insns) { run_loop, 100 * LOOPS, INSNS, 100000, 2000 };
FIXTURE_VARIANT_ADD(sample, cycles) { run_long_loop, 10 * LOOPS, CYCLES, 1000000, 70 };
FIXTURE_VARIANT_ADD(sample, branches) { run_long_loop, 10 * LOOPS, BRANCHES, 100000, 100 };

TEST_F(sample, no_skid)
{
	struct perf_event_mmap_page *page;
	int fd = open_sampler(_metadata, hw_event(variant->config, USER), variant->period, &page);

	variant->run(fd, variant->n, NULL);
	EXPECT_EQ(variant->samples, nr_samples(page));
	for (__u64 i = 0; i < nr_samples(page); i++) {
		struct sample *sample = nth_sample(_metadata, page, i);

		ASSERT_EQ((i + 1) * variant->period, sample->count);
		/* A workload is well under 256 bytes long. */
		ASSERT_GT(256, sample->ip - (unsigned long)variant->run);
	}
}

/* Overflows land in system call entry and exit, and in each other's NMIs. */
TEST(sample_kernel)
{
	const __u64 period[] = { 100003, 70001 };
	struct perf_event_mmap_page *page[2];
	int fd[2];

	for (int i = 0; i < 2; i++) {
		struct perf_event_attr attr = hw_event(INSNS, USER | KERNEL);

		attr.sample_period = period[i];
		fd[i] = open_attr(_metadata, &attr, 0, i ? fd[0] : -1);
		page[i] = map(_metadata, fd[i], 1 + RING_PAGES);
	}
	run_syscalls(fd[0], 100000, NULL);

	for (int i = 0; i < 2; i++) {
		__u64 n = page[i]->data_head / sizeof(struct perf_event_header);
		__u64 want = take(_metadata, fd[i]) / period[i];

		/* perf drops a sample if it stops the event before the NMI. */
		EXPECT_LT(20, want);
		EXPECT_GE(want, n);
		EXPECT_LE(want - 2, n);
	}
}

TEST(single_step)
{
	struct perf_event_attr attr = hw_event(INSNS, USER);
	pid_t child = fork();
	int status, fd;

	ASSERT_LE(0, child);
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (ptrace(PTRACE_TRACEME, 0, NULL, NULL))
			_exit(1);
		kill(getpid(), SIGSTOP);
		for (;;)
			getppid();
	}
	ASSERT_EQ(child, waitpid(child, &status, 0));
	ASSERT_TRUE(WIFSTOPPED(status));
	fd = open_attr(_metadata, &attr, child, -1);
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));

	for (int i = 0; i < 200; i++) {
		ASSERT_EQ(0, ptrace(PTRACE_SINGLESTEP, child, NULL, NULL));
		ASSERT_EQ(child, waitpid(child, &status, 0));
		ASSERT_EQ(1, take(_metadata, fd))
			TH_LOG("step %d", i);
	}
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

TEST(migration)
{
	struct perf_event_attr attr = hw_event(0, USER | KERNEL);
	const unsigned long hops = 50;
	unsigned long mask = 1;
	int insns, migrations;
	pid_t noise;

	if (sysconf(_SC_NPROCESSORS_ONLN) < 2)
		SKIP(return, "needs two CPUs");

	/* What another CPU does meanwhile must not be counted. */
	noise = fork();
	ASSERT_LE(0, noise);
	if (!noise) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (;;)
			run_loop(-1, LOOPS, NULL);
	}

	run_on(_metadata, 0);
	insns = open_event(_metadata, INSNS, USER, -1);
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_CPU_MIGRATIONS;
	migrations = open_attr(_metadata, &attr, 0, insns);
	run_hops(insns, hops, &mask);
	kill(noise, SIGKILL);
	waitpid(noise, NULL, 0);

	EXPECT_EQ(hops * (2000 + 9) + EXIT_INSNS, take(_metadata, insns));
	EXPECT_EQ(hops, take(_metadata, migrations));
}

FIXTURE(log) {};
FIXTURE_SETUP(log) {}
FIXTURE_TEARDOWN(log) {}

/* The harness runs plain tests first and then fixtures, so this comes last. */
TEST_F(log, clean)
{
	static const char * const complaints[] = {
		"NMI received for unknown reason", "unchecked MSR access",
		"Broken PMU hardware", "irq loop stuck", "WARNING: CPU",
	};
	static char log[1 << 20];

	ASSERT_LT(0, klogctl(SYSLOG_ACTION_READ_ALL, log, sizeof(log) - 1));
	for (int i = 0; i < ARRAY_SIZE(complaints); i++) {
		EXPECT_EQ(NULL, strstr(log, complaints[i]))
			TH_LOG("the kernel logged \"%s\"", complaints[i]);
	}
}

TEST_HARNESS_MAIN

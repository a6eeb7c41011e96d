// SPDX-License-Identifier: GPL-2.0
/* ETM's registers, on an ETE with a TRBE. Run as root. */

#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "kselftest_harness.h"
#include "tracer.h"

#define SEED		0x9e3779b97f4a7c15ULL
#define ITERATIONS	2000

FIXTURE(etm) {
	struct tracer tracer;
	struct ete_trace *trace;
	struct wl_block *expected, *traced;
	size_t nr_expected;
	int fd;
};

FIXTURE_SETUP(etm)
{
	self->tracer = tracer_open(ETM, PFM_TRACE_USER, LARGE);
	self->trace = &self->tracer.decoded.trace;
	self->fd = self->tracer.ring.fd;
	self->expected = calloc(WL_MAX_BLOCKS(ITERATIONS), sizeof(struct wl_block));
	ASSERT_NE(NULL, self->expected);
	self->nr_expected = wl_branches_blocks(SEED, ITERATIONS, self->expected);
}

FIXTURE_TEARDOWN(etm)
{
}

static void expect_exact(struct __test_metadata *_metadata, FIXTURE_DATA(etm) * self)
{
	ASSERT_EQ(0, self->tracer.flags);
	ASSERT_EQ(self->nr_expected, gather_blocks(self->trace, &self->traced));
	ASSERT_EQ(self->nr_expected, match_blocks(self->expected, self->traced, self->nr_expected));
}

static void trace_workloads(struct __test_metadata *_metadata, FIXTURE_DATA(etm) * self)
{
	start_on_self(self->fd);
	run_laps(1);
	wl_branches(SEED, ITERATIONS);
	wl_barriers(100);
	finish(&self->tracer);
	expect_exact(_metadata, self);
}

TEST_F(etm, has_the_exact_branches)
{
	trace_workloads(_metadata, self);
	EXPECT_EQ(0, count_kind(self->trace, ETE_NO_CODE));
	EXPECT_EQ(0, count_kind(self->trace, ETE_TIMESTAMP));
	TH_LOG("%zu blocks", self->nr_expected);
}

static void branch(void *unused)
{
	wl_branches(SEED, ITERATIONS / 4);
}

/* Each step is a ptrace stop, and so a chunk of its own. */
TEST_F(etm, has_the_exact_branches_of_a_tracee_that_stops_anywhere)
{
	pid_t child = spawn_stopped(branch, NULL);

	self->nr_expected = wl_branches_blocks(SEED, ITERATIONS / 4, self->expected);
	ASSERT_EQ(0, pfm_attach(self->fd, 0, child));
	ASSERT_EQ(0, start(self->fd));
	for (int step = 0; step < 200; step++) {
		ASSERT_EQ(0, ptrace(PTRACE_SINGLESTEP, child, NULL, NULL));
		ASSERT_EQ(child, waitpid(child, NULL, 0));
	}
	resume(child);
	ASSERT_EQ(0, reap(child));
	drain(&self->tracer);
	EXPECT_LT(200, self->tracer.chunks);
	expect_exact(_metadata, self);
}

/*
 * TRBE loses a little at each of its interrupts, and the driver flags that as a
 * collision. A round without that flag must be exact.
 */
TEST_F(etm, is_exact_or_flagged_across_wraps)
{
	const size_t rounds = SMALL / 200, iterations = 200;
	size_t flagged = 0;

	self->nr_expected = wl_branches_blocks(SEED, iterations, self->expected);
	self->tracer = tracer_open(ETM, PFM_TRACE_USER, SMALL);
	ASSERT_EQ(0, pfm_attach(self->tracer.ring.fd, 0, gettid()));
	for (size_t round = 0; round < rounds; round++) {
		forget(&self->tracer);
		pin(0, round % nr_cpus());
		ASSERT_EQ(0, start(self->tracer.ring.fd));
		wl_branches(SEED, iterations);
		finish(&self->tracer);

		if (self->tracer.flags == PERF_AUX_FLAG_COLLISION)
			flagged++;
		else
			expect_exact(_metadata, self);
	}
	EXPECT_LT(3 * SMALL, aux_head(&self->tracer));
	EXPECT_BETWEEN(6, flagged, rounds / 2);
}

static void write_range(int fd, int n, const void *start, const void *end)
{
	must(write_pmc(fd, 0, PFM_PMC_ETM_START(n), WL_ADDR(start)));
	must(write_pmc(fd, 0, PFM_PMC_ETM_SIZE(n), WL_ADDR(end) - WL_ADDR(start)));
}

TEST_F(etm, traces_only_its_range)
{
	write_range(self->fd, 1, wl_branches, wl_branches_end);
	trace_workloads(_metadata, self);
	EXPECT_EQ(sight(&self->tracer.decoded, wl_branches, wl_branches_end).count,
		  sight_all(&self->tracer.decoded).count);
}

/* The instruction at wl_loop_end is the first that is out of range. */
TEST_F(etm, traces_only_its_two_ranges)
{
	const struct decoded *decoded = &self->tracer.decoded;

	write_range(self->fd, 0, wl_loop, wl_loop_end);
	write_range(self->fd, 1, wl_branches, wl_branches_end);
	trace_workloads(_metadata, self);
	EXPECT_EQ(1, laps_seen(&self->tracer));
	EXPECT_EQ(sight_loop(decoded).count + sight(decoded, wl_branches, wl_branches_end).count,
		  sight_all(decoded).count);
}

TEST_F(etm, refuses_bad_ranges)
{
	EXPECT_EQ(-EINVAL, write_pmc(self->fd, 0, PFM_PMC_ETM_SIZE(0), 1));
	ASSERT_EQ(0, write_pmc(self->fd, 0, PFM_PMC_ETM_START(0), -4096));
	EXPECT_EQ(-EINVAL, write_pmc(self->fd, 0, PFM_PMC_ETM_SIZE(0), 8192));
	EXPECT_EQ(-EINVAL, write_pmc(self->fd, 0, PFM_PMC_ETM_START(PFM_ETM_RANGES), 0));
	trace_workloads(_metadata, self);
}

TEST_F(etm, has_timestamps_if_asked)
{
	__u64 time = read_cntvct();

	ASSERT_EQ(0, write_control(self->fd, ETM, PFM_TRACE_USER | PFM_TRACE_TIMESTAMP));
	trace_workloads(_metadata, self);
	EXPECT_LT(0, count_kind(self->trace, ETE_TIMESTAMP));
	for (size_t i = 0; i < self->trace->count; i++) {
		if (self->trace->at[i].kind != ETE_TIMESTAMP)
			continue;
		ASSERT_LE(time, self->trace->at[i].timestamp);
		time = self->trace->at[i].timestamp;
	}
	EXPECT_GE(read_cntvct(), time);
}

/* The decoder cannot read the kernel's code, and says where it would have. */
TEST_F(etm, traces_the_modes_asked_for)
{
	for (int modes = PFM_TRACE_USER; modes <= (PFM_TRACE_USER | PFM_TRACE_KERNEL); modes++) {
		int seen = 0;

		ASSERT_EQ(0, write_control(self->fd, ETM, modes));
		forget(&self->tracer);
		start_on_self(self->fd);
		wl_syscall(__NR_getppid);
		finish(&self->tracer);
		ASSERT_EQ(0, detach(self->fd));

		for (size_t i = 0; i < self->trace->count; i++) {
			const struct ete_element *e = &self->trace->at[i];

			if (e->kind == ETE_RANGE || e->kind == ETE_NO_CODE)
				seen |= e->start >> 63 ? PFM_TRACE_KERNEL : PFM_TRACE_USER;
		}
		EXPECT_EQ(modes, seen);
	}
}

TEST_F(etm, announces_the_trace_id_of_each_cpu)
{
	struct record record;

	pin(0, 0);
	start_on_self(self->fd);
	for (int round = 0; round < 2 * nr_cpus(); round++)
		pin(0, round % nr_cpus());
	ASSERT_EQ(0, stop(self->fd));

	for (int cpu = 0; cpu < nr_cpus(); cpu++) {
		ASSERT_TRUE(ring_find(&self->tracer.ring, PERF_RECORD_AUX_OUTPUT_HW_ID, &record));
		EXPECT_EQ(cpu, record.cpu);
		EXPECT_BETWEEN(1, record.hw_id & 0xff, 0x6f);
	}
	EXPECT_EQ(0, ring_count(&self->tracer.ring, PERF_RECORD_AUX_OUTPUT_HW_ID));
}

TEST_HARNESS_MAIN

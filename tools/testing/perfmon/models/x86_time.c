// SPDX-License-Identifier: GPL-2.0
/*
 * Check that the model's reference cycles follow the TSC.
 *
 * $TICKS is the number of TSC ticks in a reference cycle of a general counter.
 * The host may stop the guest at any time, and the TSC then runs on, so no test
 * depends on how long anything takes.
 */
#define _GNU_SOURCE
#include <sched.h>
#include <x86intrin.h>

#include "x86_proof.h"

#define INTEL_FIXED	0x0300
#define INTEL_GENERAL	0x013c
#define AMD_GENERAL	0x100000120ULL

FIXTURE(reference) {
	__u64 event, ticks;
};

FIXTURE_VARIANT(reference) {
	bool fixed;
};

FIXTURE_VARIANT_ADD(reference, fixed) { true };
FIXTURE_VARIANT_ADD(reference, general) { false };

FIXTURE_SETUP(reference)
{
	self->event = variant->fixed ? INTEL_FIXED : is_intel() ? INTEL_GENERAL : AMD_GENERAL;
	self->ticks = variant->fixed ? 1 : expected(_metadata, "TICKS");
	run_on(_metadata, sched_getcpu());

	/* perf stops all counters while it handles the watchdog's interrupt. */
	set_file(_metadata, WATCHDOG, "0");
}

FIXTURE_TEARDOWN(reference)
{
	set_file(_metadata, WATCHDOG, "1");
}

/* Count whatever runs on this CPU. */
static int open_on_cpu(struct __test_metadata *_metadata, __u64 event)
{
	struct perf_event_attr attr = raw_event(event, USER | KERNEL);
	int fd = syscall(SYS_perf_event_open, &attr, -1, sched_getcpu(), -1, 0);

	ASSERT_LE(0, fd);
	return fd;
}

/* A reading of a counter, and the TSC on either side of it. */
struct reading {
	__u64 before, count, after;
};

static struct reading read_timed(struct __test_metadata *_metadata, int fd)
{
	struct reading reading = { .before = __rdtsc() };

	ASSERT_EQ(sizeof(reading.count), read(fd, &reading.count, sizeof(reading.count)));
	reading.after = __rdtsc();
	return reading;
}

TEST_F(reference, keeps_step_with_the_tsc)
{
	/* Some CPUs have two counters for the event, and the second is a general one. */
	int first = open_on_cpu(_metadata, self->event);
	int fd = variant->fixed ? first : open_on_cpu(_metadata, self->event);
	struct reading start = read_timed(_metadata, fd), end;
	__u64 cycles;

	run_loop(-1, 5 * LOOPS, NULL);
	end = read_timed(_metadata, fd);
	cycles = end.count - start.count;
	EXPECT_LE((end.before - start.after) / self->ticks, cycles);
	EXPECT_GE((end.after - start.before) / self->ticks + 1, cycles);
}

TEST_F(reference, stops_in_a_halt)
{
	int fd = open_on_cpu(_metadata, self->event);
	bool stopped = false;

	/* A counter that ran on would fail each time. */
	for (int tries = 0; tries < 20 && !stopped; tries++) {
		struct reading start = read_timed(_metadata, fd), end;

		usleep(50000);
		end = read_timed(_metadata, fd);
		ASSERT_LT(start.count, end.count);
		stopped = (end.count - start.count) * self->ticks < (end.before - start.after) / 4;
	}
	EXPECT_TRUE(stopped);
}

TEST_F(reference, interrupts_in_each_period)
{
	const __u64 period = 1000000 / self->ticks, samples = 100;
	struct perf_event_mmap_page *page;
	int fd = open_sampler(_metadata, raw_event(self->event, USER), period, &page);
	__u64 last = 0, prompt = 0;

	/* Nothing here enters the kernel. The test's time limit ends a vain wait. */
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
	while (nr_samples(page) < samples)
		;
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));

	for (__u64 i = 0; i < samples; i++) {
		__u64 count = nth_sample(_metadata, page, i)->count;

		ASSERT_LE((i + 1) * period, count);
		prompt += llabs((long long)(count - last - period)) < period / 20;
		last = count;
	}
	EXPECT_LT(samples / 4, prompt);
}

/* The counters of a group start and stop together, so the parts add up exactly. */
TEST(modes_divide_the_time)
{
	__u64 event = is_intel() ? INTEL_GENERAL : AMD_GENERAL;
	__u64 in_user, in_kernel;
	int user, kernel, both;

	run_on(_metadata, sched_getcpu());
	user = open_raw(_metadata, event, USER, -1);
	kernel = open_raw(_metadata, event, KERNEL, user);
	both = open_raw(_metadata, event, USER | KERNEL, user);
	run_loop(user, LOOPS, NULL);
	in_user = take(_metadata, user);
	in_kernel = take(_metadata, kernel);
	EXPECT_LT(0, in_user);
	EXPECT_LT(0, in_kernel);
	EXPECT_EQ(in_user + in_kernel, take(_metadata, both));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* PMDs and precise events whose period the kernel adapts to a frequency. */

#include <pthread.h>

#include "driven.h"

#define HERTZ		1000
#define FIRST_PERIOD	10007
#define PHASE		(100 * MSEC)

static struct pfarg_pmd_attr at_frequency(int pmd, uint64_t frequency)
{
	struct pfarg_pmd_attr attr = every(pmd, FIRST_PERIOD);

	attr.reg_flags = PFM_REGFL_FREQUENCY;
	attr.reg_frequency = frequency;
	return attr;
}

/* It samples the instructions of user mode. */
static struct ring sampling_ring(int flags)
{
	struct ring ring = roomy_ring(flags, 0);

	arm_event(ring.fd, at_frequency(0, HERTZ), INSTRUCTIONS, USER);
	return ring;
}

/* Spends its time in the kernel, and so runs few instructions of user mode. */
static void clear_memory(void)
{
	static char memory[128 * 1024];
	static int zero;

	zero = zero ?: must(open("/dev/zero", O_RDONLY));
	must(read(zero, memory, sizeof(memory)));
}

static void compute(void)
{
	loop(200000);
}

struct phase {
	uint64_t time, count, samples, events;
};

static struct phase run_phase(struct ring *ring, void (*work)(void))
{
	struct pfarg_pmd_timed before = read_timed(ring->fd, 0, 0, 0), now;
	struct phase phase = {};
	struct record record;

	must(start(ring->fd));
	do {
		work();
		now = read_timed(ring->fd, 0, 0, 0);
	} while (now.reg_time_enabled - before.reg_time_enabled < PHASE);
	must(stop(ring->fd));

	now = read_timed(ring->fd, 0, 0, 0);
	phase.time = now.reg_time_enabled - before.reg_time_enabled;
	phase.count = now.reg_count - before.reg_count;
	for (; ring_find(ring, PERF_RECORD_SAMPLE, &record); phase.samples++)
		phase.events += record.sample.period;
	return phase;
}

#define EXPECT_FREQUENCY(samples, time) \
	EXPECT_BETWEEN(HERTZ * 9 / 10, (samples) * 1000 * MSEC / (time), HERTZ * 11 / 10)

TEST_F(exact, the_frequency_holds_as_the_rate_changes_a_hundredfold)
{
	struct ring ring = sampling_ring(0);
	uint64_t events = 0;

	must(pfm_attach(ring.fd, 0, gettid()));
	for (int round = 0; round < 2; round++) {
		struct phase fast = run_phase(&ring, compute);
		struct phase slow = run_phase(&ring, clear_memory);

		EXPECT_GE(fast.count / 100, slow.count);
		EXPECT_FREQUENCY(fast.samples, fast.time);
		EXPECT_FREQUENCY(slow.samples, slow.time);
		events += fast.events + slow.events;
	}
	/* Every event is in the period of one sample, or of the one that is under way. */
	EXPECT_EQ(read_timed(ring.fd, 0, 0, 0).reg_count, events + since_reset(ring.fd, 0));
	EXPECT_EQ(0, read_status(ring.fd).throttles);
}

FIXTURE_NEEDING(precise, read_number("/sys/bus/event_source/devices/cpu/caps/max_precise") ||
		!access("/sys/bus/event_source/devices/ibs_op", F_OK), "no PEBS or IBS")

/* IBS cannot leave out the kernel, so there the rate stays much the same. */
TEST_F(precise, the_frequency_holds_for_precise_samples_too)
{
	bool amd = !strcmp(read_text(SYSFS "pmu_desc/backend"), "amd");
	int modes = amd ? BOTH_MODES | PFM_DRIVEN_GUEST : PFM_DRIVEN_USER;
	struct ring ring = roomy_ring(0, 0);
	uint64_t events = 0, count;

	program(ring.fd, 0, 0, INSTRUCTIONS);
	must(drive(ring.fd, (struct pfarg_driven) {
		PFM_DRIVEN_HARDWARE, 0, modes | PFM_DRIVEN_FREQUENCY, amd ? 0xc1 : 0xc0,
		.period = HERTZ, .precise = 2,
	}));
	must(pfm_attach(ring.fd, 0, gettid()));
	for (int round = 0; round < 4; round++) {
		struct phase phase = run_phase(&ring, round % 2 ? clear_memory : compute);

		EXPECT_FREQUENCY(phase.samples, phase.time);
		events += phase.events;
	}
	count = read_driven(ring.fd, 0, 0).reg_count;
	EXPECT_BETWEEN(count * 99 / 100, events, count);
}

static void *compute_briefly(void *unused)
{
	loop(300000);
	return NULL;
}

/* Were each to begin with the first period, it would have a sample at once, and no other. */
TEST_F(exact, short_threads_begin_with_the_period_that_others_have_found)
{
	struct ring ring = sampling_ring(PFM_FL_FOLLOW);
	uint64_t events = 0;
	struct record record;
	pthread_t thread;

	start_on_self(ring.fd);
	spin_for(20 * MSEC);
	for (int i = 0; i < 300; i++) {
		must(-pthread_create(&thread, NULL, compute_briefly, NULL));
		pthread_join(thread, NULL);
	}
	while (ring_find(&ring, PERF_RECORD_SAMPLE, &record))
		events += record.tid == gettid() ? 0 : record.sample.period;
	EXPECT_BETWEEN(300 * 300000 * 6 / 10, events, 300 * 300000 * 14 / 10);
}

TEST_F(exact, a_write_without_the_flag_makes_the_period_fixed_again)
{
	struct ring ring = sampling_ring(0);

	start_on_self(ring.fd);
	spin_for(10 * MSEC);
	EXPECT_NE(-FIRST_PERIOD, read_attr(ring.fd, 0, 0).reg_short_reset);
	must(write_attr(ring.fd, every(0, 10 * PERIOD)));
	spin_for(20 * MSEC);
	EXPECT_EQ(-10 * PERIOD, read_attr(ring.fd, 0, 0).reg_short_reset);
}

TEST_F(pmu, a_frequency_needs_a_hardware_pmd_with_a_period)
{
	struct pfarg_pmd_attr no_period = at_frequency(0, HERTZ);
	struct pfarg_pmr plain = { .reg_flags = PFM_REGFL_FREQUENCY };
	int fd = new_context(0);

	no_period.reg_short_reset = 0;
	EXPECT_EQ(-EINVAL, write_attr(fd, no_period));
	EXPECT_EQ(-EINVAL, write_attr(fd, at_frequency(0, 0)));
	EXPECT_EQ(-EINVAL, write_attr(fd, at_frequency(0, 100001)));
	EXPECT_EQ(-EINVAL, write_attr(fd, at_frequency(CLOCK, HERTZ)));
	EXPECT_EQ(-EINVAL, pfm_write(fd, 0, PFM_RW_PMD, &plain, sizeof(plain)));
	EXPECT_EQ(0, write_attr(fd, at_frequency(0, 100000)));
}

TEST_HARNESS_MAIN

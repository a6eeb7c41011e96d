// SPDX-License-Identifier: GPL-2.0
/* SPE's registers. Run as root. The counts and latencies are those of our QEMU model. */

#include <sys/syscall.h>

#include "kselftest_harness.h"
#include "tracer.h"

#define LAPS		100
#define INSN(name)	(1U << WL_LOOP_##name)
#define ALL_INSNS	(INSN(INSNS) - 1)

FIXTURE(spe) {
	struct tracer tracer;
	struct spe_samples *samples;
	__u64 *data;
	int fd;
};

FIXTURE_SETUP(spe)
{
	self->tracer = tracer_open(SPE, PFM_TRACE_USER, LARGE);
	self->samples = &self->tracer.decoded.samples;
	self->fd = self->tracer.ring.fd;
	warm_up();
}

FIXTURE_TEARDOWN(spe)
{
}

static void profile(FIXTURE_DATA(spe) * self, uint64_t control)
{
	must(write_pmc(self->fd, 0, PFM_PMC_SPE_CONTROL, PFM_TRACE_USER | control));
	forget(&self->tracer);
	start_on_self(self->fd);
	self->data = run_laps(LAPS);
	finish(&self->tracer);
	must(detach(self->fd));
}

/* Exactly the instructions in @mask must be sampled, each once a lap. */
static void expect_insns(struct __test_metadata *_metadata, FIXTURE_DATA(spe) * self,
			 uint64_t control, unsigned int mask)
{
	profile(self, control);
	EXPECT_EQ(0, self->tracer.flags);
	for (int insn = 0; insn < WL_LOOP_INSNS; insn++) {
		EXPECT_EQ(mask & 1U << insn ? LAPS : 0, count_insn(self->samples, insn))
			TH_LOG("instruction %d", insn);
	}
}

TEST_F(spe, samples_the_loop_at_each_interval)
{
	for (int interval = 256; interval <= 4096; interval *= 4) {
		ASSERT_EQ(0, write_pmc(self->fd, 0, PFM_PMC_SPE_INTERVAL, interval));
		profile(self, 0);
		EXPECT_EQ(LAPS * INTERVAL * WL_LOOP_INSNS / interval, count_loop(self->samples));
		EXPECT_EQ(0, count_slips(self->samples, 0, interval));
		EXPECT_GE(1, count_insn(self->samples, -1));
	}
}

TEST_F(spe, keeps_the_interval_across_wraps)
{
	struct tracer tracer = tracer_open(SPE, PFM_TRACE_USER, SMALL);
	struct spe_samples *samples = &tracer.decoded.samples;
	const size_t laps = 20, rounds = SMALL / 160, expected = rounds * laps * WL_LOOP_INSNS;

	ASSERT_EQ(0, pfm_attach(tracer.ring.fd, 0, gettid()));
	for (size_t round = 0; round < rounds; round++) {
		pin(0, round % nr_cpus());
		ASSERT_EQ(0, start(tracer.ring.fd));
		run_laps(laps);
		ASSERT_EQ(0, stop(tracer.ring.fd));
		for (size_t first = samples->count; next_chunk(&tracer); first = samples->count)
			ASSERT_EQ(0, count_slips(samples, first, INTERVAL));
	}

	EXPECT_EQ(0, tracer.flags);
	EXPECT_LT(10 * SMALL, aux_head(&tracer));
	EXPECT_GE(rounds, count_insn(samples, -1));
	/* Nothing is counted between the end of a buffer and its interrupt. */
	EXPECT_BETWEEN(expected - (tracer.chunks - rounds), count_loop(samples), expected);
	TH_LOG("%zu of %zu samples in %zu chunks, %llu wraps", count_loop(samples), expected,
	       tracer.chunks, (__u64)aux_head(&tracer) / SMALL);
}

TEST_F(spe, jitter_lengthens_intervals_at_random)
{
	size_t mean = LAPS * INTERVAL * WL_LOOP_INSNS / (INTERVAL + 128);

	profile(self, PFM_SPE_JITTER);
	EXPECT_BETWEEN(mean - mean / 50, count_loop(self->samples), mean + mean / 50);
	EXPECT_LT(mean / 2, count_slips(self->samples, 0, INTERVAL));
}

TEST_F(spe, filters_by_operation)
{
	expect_insns(_metadata, self, PFM_SPE_LOADS, INSN(LOAD));
	expect_insns(_metadata, self, PFM_SPE_STORES, INSN(STORE));
	expect_insns(_metadata, self, PFM_SPE_BRANCHES, INSN(NEVER_TAKEN) | INSN(BRANCH));
	expect_insns(_metadata, self, PFM_SPE_LOADS | PFM_SPE_STORES, INSN(LOAD) | INSN(STORE));
}

TEST_F(spe, filters_by_latency)
{
	ASSERT_EQ(0, write_pmc(self->fd, 0, PFM_PMC_SPE_MIN_LATENCY, 6));
	expect_insns(_metadata, self, 0, INSN(LOAD) | INSN(DIVIDE));
}

TEST_F(spe, has_timestamps_if_asked)
{
	__u64 time = read_cntvct();

	expect_insns(_metadata, self, 0, ALL_INSNS);
	EXPECT_EQ(0, self->samples->at[0].timestamp);
	expect_insns(_metadata, self, PFM_TRACE_TIMESTAMP, ALL_INSNS);
	for (size_t i = 0; i < self->samples->count; i++) {
		ASSERT_LE(time, self->samples->at[i].timestamp);
		time = self->samples->at[i].timestamp;
	}
	EXPECT_GE(read_cntvct(), time);
}

TEST_F(spe, has_physical_addresses_for_the_privileged_if_asked)
{
	const struct spe_sample *sample;

	expect_insns(_metadata, self, PFM_SPE_LOADS, INSN(LOAD));
	sample = &self->samples->at[LAPS / 2];
	EXPECT_EQ(WL_ADDR(self->data), sample->virt);
	EXPECT_EQ(0, sample->phys);

	expect_insns(_metadata, self, PFM_SPE_LOADS | PFM_SPE_PHYSICAL, INSN(LOAD));
	sample = &self->samples->at[LAPS / 2];
	EXPECT_LE(getpagesize(), sample->phys);
	EXPECT_EQ(sample->virt % getpagesize(), sample->phys % getpagesize());

	become_nobody();
	EXPECT_EQ(-EACCES, pfm_attach(self->fd, 0, gettid()));
	EXPECT_EQ(-EACCES, write_control(trace_context(SMALL), SPE,
					 PFM_TRACE_USER | PFM_SPE_PHYSICAL));
}

TEST_F(spe, samples_the_modes_asked_for)
{
	for (int modes = PFM_TRACE_USER; modes <= (PFM_TRACE_USER | PFM_TRACE_KERNEL); modes++) {
		int seen = 0;

		ASSERT_EQ(0, write_control(self->fd, SPE, modes));
		forget(&self->tracer);
		start_on_self(self->fd);
		for (int i = 0; i < 1000; i++)
			wl_syscall(__NR_getppid);
		run_laps(1);
		finish(&self->tracer);
		ASSERT_EQ(0, detach(self->fd));

		for (size_t i = 0; i < self->samples->count; i++)
			seen |= self->samples->at[i].pc >> 63 ? PFM_TRACE_KERNEL : PFM_TRACE_USER;
		EXPECT_EQ(modes, seen);
	}
}

TEST_F(spe, flags_a_collision_in_its_own_chunk)
{
	ASSERT_EQ(0, write_pmc(self->fd, 0, PFM_PMC_SPE_INTERVAL, 256));
	start_on_self(self->fd);
	wl_barriers(10 * INTERVAL);
	finish(&self->tracer);
	EXPECT_EQ(PERF_AUX_FLAG_COLLISION, self->tracer.flags);
	EXPECT_TRUE(read_status(self->fd).flags & PFM_STATUS_TRACE_GAP);

	ASSERT_EQ(0, detach(self->fd));
	profile(self, 0);
	EXPECT_EQ(0, self->tracer.flags);
}

TEST_F(spe, refuses_what_the_hardware_would_round)
{
	EXPECT_EQ(-EINVAL, write_pmc(self->fd, 0, PFM_PMC_SPE_INTERVAL, 0));
	EXPECT_EQ(-EINVAL, write_pmc(self->fd, 0, PFM_PMC_SPE_INTERVAL, 1000));
	EXPECT_EQ(-EINVAL, write_pmc(self->fd, 0, PFM_PMC_SPE_INTERVAL, 1ULL << 32));
	EXPECT_EQ(-EINVAL, write_pmc(self->fd, 0, PFM_PMC_SPE_MIN_LATENCY,
				     PFM_SPE_MAX_LATENCY + 1));
	expect_insns(_metadata, self, 0, ALL_INSNS);
}

TEST_HARNESS_MAIN

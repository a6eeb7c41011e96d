// SPDX-License-Identifier: GPL-2.0
/* The records of context switches, and the samples of waits. */

#include "sampling.h"

#define WAITS		(PFM_RING_SWITCH | PFM_RING_WAITS)
#define SLEEPS		5
#define RING_ID		77

static struct pfm_ring_arg with_chains(int flags)
{
	return (struct pfm_ring_arg) {
		.data_size = RING_SIZE,
		.sample_type = ALL_WORDS | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_READ,
		.id = RING_ID,
		.flags = flags,
	};
}

struct switches {
	uint64_t slept, preempted, returned, waits;
	uint64_t time_off;
	/* Records that were not in the order: out, perhaps a wait, in. */
	uint64_t misplaced;
};

static struct switches read_switches(struct ring *ring, pid_t tid)
{
	struct switches seen = {};
	struct record record;
	uint64_t left_at = 0;

	while (ring_next(ring, &record)) {
		if (record.tid != tid)
			continue;
		if (record.type == PERF_RECORD_SAMPLE) {
			seen.waits += !!(record.misc & PFM_RECORD_MISC_WAIT);
			seen.misplaced += !left_at;
		} else if (record.misc & PERF_RECORD_MISC_SWITCH_OUT) {
			seen.preempted += !!(record.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
			seen.slept += !(record.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
			seen.misplaced += !!left_at;
			left_at = record.time;
		} else {
			seen.returned++;
			seen.time_off += left_at ? record.time - left_at : 0;
			left_at = 0;
		}
	}
	return seen;
}

TEST(every_switch_is_recorded_and_the_times_add_up)
{
	struct ring ring = ring_open(0, with_chains(WAITS));
	uint64_t before, inside, after, on_cpu;
	struct switches seen;

	must(write_pmd(ring.fd, 0, PFM_PMD_CONTEXT_SWITCHES, 0));
	before = now_ns();
	start_on_self(ring.fd);
	inside = now_ns();
	for (int i = 0; i < SLEEPS; i++) {
		usleep(20000);
		spin_for(2 * MSEC);
	}
	inside = now_ns() - inside;
	must(stop(ring.fd));
	after = now_ns();
	leave_cpu();

	seen = read_switches(&ring, gettid());
	on_cpu = read_status(ring.fd).time_enabled;
	EXPECT_GE(seen.slept, 1);
	EXPECT_EQ(read_pmd(ring.fd, PFM_PMD_CONTEXT_SWITCHES), seen.slept + seen.preempted);
	EXPECT_EQ(seen.slept + seen.preempted, seen.returned);
	EXPECT_EQ(seen.returned, seen.waits);
	EXPECT_EQ(0, seen.misplaced);
	EXPECT_BETWEEN(inside, on_cpu + seen.time_off, after - before);
	EXPECT_GE(seen.time_off, SLEEPS * MSEC);
}

TEST(a_thread_that_loses_its_cpu_is_told_from_one_that_sleeps)
{
	struct ring ring = roomy_ring(0, PFM_RING_SWITCH);
	struct switches seen;
	pid_t rival;

	pin(0, 0);
	rival = spawn(spin_forever, NULL);
	start_on_self(ring.fd);
	spin_until(ring_head(ring.page));
	must(stop(ring.fd));
	kill_and_reap(rival);
	seen = read_switches(&ring, gettid());
	EXPECT_GE(seen.preempted, 1);
	EXPECT_EQ(0, seen.slept + seen.waits);
}

static void stop_twice(void *unused)
{
	stop_here();
	stop_here();
}

TEST(the_records_are_final_at_a_ptrace_stop)
{
	struct ring ring = ring_open(0, with_chains(WAITS));
	pid_t tracee = spawn_monitored(ring.fd, stop_twice, NULL);

	for (int i = 0; i < 2; i++) {
		struct switches seen;

		run_to_stop(tracee);
		seen = read_switches(&ring, tracee);
		EXPECT_EQ(1, seen.slept);
		EXPECT_EQ(seen.slept + seen.preempted, seen.returned);
		EXPECT_EQ(seen.returned, seen.waits);
		usleep(10000);
		EXPECT_EQ(ring.page->data_tail, ring_head(ring.page));
	}
	kill_and_reap(tracee);
}

static void sleep_once(void *unused)
{
	leave_cpu();
}

TEST(followed_threads_and_cpus_have_them_too)
{
	const int kinds[] = { PFM_FL_FOLLOW, PFM_FL_SYSTEM_WIDE };

	pin(0, 0);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct ring ring = ring_open(kinds[i], with_chains(WAITS));
		struct switches seen;
		pid_t child;

		must(pfm_attach(ring.fd, 0, kinds[i] == PFM_FL_FOLLOW ? gettid() : 0));
		must(start(ring.fd));
		child = spawn(sleep_once, NULL);
		reap(child);
		must(stop(ring.fd));
		seen = read_switches(&ring, child);
		EXPECT_GE(seen.slept, 1);
		EXPECT_GE(seen.waits, 1);
		EXPECT_GE(seen.returned, 2);
		ring_close(&ring);
	}
}

static void first_wait(int flags, struct record *record)
{
	struct ring ring = ring_open(0, with_chains(flags));

	start_on_self(ring.fd);
	leave_cpu();
	must(ring_find(&ring, PERF_RECORD_SAMPLE, record) ? 0 : -ENOENT);
	ring_close(&ring);
}

static bool has_context(const struct record *record, uint64_t context)
{
	for (size_t i = 0; i < record->sample.nr_chain; i++)
		if (record->sample.chain[i] == context)
			return true;
	return false;
}

TEST(a_wait_shows_the_kernel_only_to_those_who_may_see_it)
{
	struct pfm_ring_arg arg = with_chains(WAITS | PFM_RING_WAITS_KERNEL);
	int made_by_root = must(create_ring(0, &arg));
	struct record record;

	first_wait(WAITS | PFM_RING_WAITS_KERNEL, &record);
	EXPECT_TRUE(is_kernel_address(record.sample.ip));
	EXPECT_EQ(record.sample.ip, record.sample.chain[1]);
	EXPECT_TRUE(has_context(&record, PERF_CONTEXT_USER));
	first_wait(WAITS | PFM_RING_WAITS_KERNEL | PFM_RING_NO_USER_CHAIN, &record);
	EXPECT_FALSE(has_context(&record, PERF_CONTEXT_USER));

	become_nobody();
	EXPECT_EQ(-EACCES, create_ring(0, &arg));
	EXPECT_EQ(-EACCES, pfm_attach(made_by_root, 0, gettid()));
	first_wait(WAITS, &record);
	EXPECT_EQ(RING_ID, record.id);
	EXPECT_EQ(0, record.sample.period + record.counts.nr);
	EXPECT_FALSE(is_kernel_address(record.sample.ip));
	EXPECT_FALSE(has_context(&record, PERF_CONTEXT_KERNEL));
	EXPECT_EQ(record.sample.ip, record.sample.chain[1]);
}

TEST(flags_that_lack_what_they_need_are_refused)
{
	struct pfm_ring_arg arg = with_chains(PFM_RING_WAITS);

	EXPECT_EQ(-EINVAL, create_ring(0, &arg));
	arg.flags = PFM_RING_SWITCH | PFM_RING_WAITS_KERNEL;
	EXPECT_EQ(-EINVAL, create_ring(0, &arg));
	arg.flags = WAITS | PFM_RING_WAITS_KERNEL;
	arg.sample_type = ALL_WORDS;
	EXPECT_EQ(-EINVAL, create_ring(0, &arg));
	arg.flags = PFM_RING_SWITCH;
	arg.sample_type = PERF_SAMPLE_TID;
	EXPECT_EQ(-EINVAL, create_ring(0, &arg));
}

TEST_HARNESS_MAIN

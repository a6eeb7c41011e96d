// SPDX-License-Identifier: GPL-2.0
/* Event sets: making them, and their turns by time and by overflow. */

#include "sampling.h"

#define BY_TIME		PFM_SETFL_TIME_SWITCH
#define BY_OVERFLOW	PFM_SETFL_OVFL_SWITCH
#define MAX_SETS	128

static int create_set(int fd, int id, int flags, uint64_t timeout)
{
	struct pfarg_set_desc desc = { .set_id = id, .set_flags = flags, .set_timeout = timeout };

	return pfm_create_sets(fd, 0, &desc, sizeof(desc));
}

static struct pfarg_set_info set_info(int fd, int id)
{
	struct pfarg_set_info info = { .set_id = id };

	must(pfm_getinfo_sets(fd, 0, &info, sizeof(info)));
	return info;
}

static struct pfarg_pmd_attr in_set(int id, struct pfarg_pmd_attr attr)
{
	attr.reg_set = id;
	return attr;
}

/* Sets from 0 to @count - 1, in each of which @pmd counts from zero. */
static int timed_sets(int count, uint64_t timeout, int pmd, enum event event)
{
	int fd = new_context(0);

	for (int id = 0; id < count; id++) {
		must(create_set(fd, id, BY_TIME, timeout));
		arm_event(fd, in_set(id, every(pmd, 0)), event, USER);
	}
	return fd;
}

TEST(bad_sets_are_refused)
{
	struct pfarg_set_desc descs[3] = { { 1 }, { 2, .set_flags = 0x4 }, { 3 } };
	struct pfarg_set_info info = { .set_id = 3 };
	int fd = new_context(0);

	EXPECT_EQ(-EINVAL, create_set(fd, 1, BY_TIME, 0));
	EXPECT_EQ(-EINVAL, create_set(fd, 1, BY_TIME | BY_OVERFLOW, MSEC));
	EXPECT_EQ(-EINVAL, write_pmd(fd, 1, CLOCK, 0));
	EXPECT_EQ(-EINVAL, pfm_create_sets(fd, 0, descs, 1));

	EXPECT_EQ(-EINVAL, pfm_create_sets(fd, 0, descs, sizeof(descs)));
	EXPECT_EQ(0, write_pmd(fd, 1, CLOCK, 0));
	EXPECT_EQ(-EINVAL, pfm_getinfo_sets(fd, 0, &info, sizeof(info)));

	for (int id = 2; id < MAX_SETS; id++)
		ASSERT_EQ(0, create_set(fd, id, 0, 0));
	EXPECT_EQ(-ENOSPC, create_set(fd, MAX_SETS, 0, 0));
	must(pfm_attach(fd, 0, gettid()));
	EXPECT_EQ(-EBUSY, create_set(fd, 1, 0, 0));
}

TEST(any_timeout_is_accepted_and_clamped)
{
	int fd = new_context(0);

	ASSERT_EQ(0, create_set(fd, 0, BY_TIME, 1));
	ASSERT_EQ(0, create_set(fd, 1, BY_TIME, 10 * MSEC + 1));
	ASSERT_EQ(0, create_set(fd, 2, BY_TIME, UINT64_MAX));
	EXPECT_EQ(MSEC, set_info(fd, 0).set_timeout);
	EXPECT_EQ(10 * MSEC + 1, set_info(fd, 1).set_timeout);

	start_on_self(fd);
	spin_until(set_info(fd, 2).set_duration > 5 * MSEC);
	EXPECT_EQ(1, set_info(fd, 0).set_runs);
}

TEST_F(source, creating_a_set_again_renews_it)
{
	int fd = timed_sets(2, MSEC, variant->pmd, CYCLES);
	struct pfarg_pmr pmc = { .reg_num = variant->pmd }, fresh = pmc;
	uint64_t value;

	arm_event(fd, every(variant->pmd, 0), CYCLES, USER | KERNEL);
	start_on_self(fd);
	spin_until(set_info(fd, 0).set_runs > 1);
	must(detach(fd));
	value = read_pmd(fd, variant->pmd);

	ASSERT_EQ(0, create_set(fd, 0, 0, 0));
	EXPECT_EQ(0, set_info(fd, 0).set_runs | set_info(fd, 0).set_duration);
	EXPECT_GT(set_info(fd, 1).set_runs, 0);
	EXPECT_EQ(value, read_pmd(fd, variant->pmd));
	must(pfm_read(fd, 0, PFM_RW_PMC, &pmc, sizeof(pmc)));
	must(pfm_read(new_context(0), 0, PFM_RW_PMC, &fresh, sizeof(fresh)));
	EXPECT_EQ(fresh.reg_value, pmc.reg_value);

	/* With neither flag, it keeps its turn. */
	start_on_self(fd);
	spin_for(5 * MSEC);
	EXPECT_EQ(1, set_info(fd, 0).set_runs);
	EXPECT_GE(set_info(fd, 0).set_duration, 4 * MSEC);
}

TEST(turn_passes_only_while_the_thread_is_monitored)
{
	int fd = timed_sets(2, 1000 * MSEC, CLOCK, CYCLES);
	struct pfarg_set_info info;
	pid_t tracee = spawn_stopped(spin_forever, NULL);

	must(pfm_attach(fd, 0, tracee));
	must(start(fd));
	usleep(5000);
	info = set_info(fd, 0);
	EXPECT_EQ(1, info.set_runs);
	EXPECT_EQ(0, info.set_duration);
	EXPECT_EQ(1000 * MSEC, info.set_timeout);

	/* Statistics need no stop. */
	let_go(tracee);
	sleep_until((info = set_info(fd, 0)).set_duration);
	if (info.set_duration < 1000 * MSEC)
		EXPECT_EQ(1000 * MSEC, info.set_duration + info.set_timeout);
	kill_and_reap(tracee);
}

static void reset_sets(int fd, int count, int pmd)
{
	for (int id = 0; id < count; id++)
		must(write_pmd(fd, id, pmd, 0));
}

TEST_F(source, times_of_the_sets_add_up_across_a_reset)
{
	int fd = timed_sets(3, MSEC, variant->pmd, CYCLES);
	uint64_t first_half, counted = 0, duration = 0, total;

	start_on_self(fd);
	spin_until(set_info(fd, 2).set_runs >= 5);
	stop(fd);
	first_half = read_status(fd).time_enabled;
	reset_sets(fd, 3, variant->pmd);
	start(fd);
	spin_until(set_info(fd, 2).set_runs >= 10);
	stop(fd);

	total = read_status(fd).time_enabled;
	for (int id = 0; id < 3; id++) {
		struct pfarg_pmd_timed timed = read_timed(fd, 0, id, variant->pmd);

		EXPECT_EQ(PFM_REGFL_MULTIPLEXED, timed.reg_flags);
		EXPECT_EQ(total - first_half, timed.reg_time_enabled);
		EXPECT_GT(timed.reg_count, 0);
		if (variant->pmd == CLOCK)
			EXPECT_EQ(timed.reg_time_counted, timed.reg_count);
		EXPECT_BETWEEN(set_info(fd, 2).set_runs, set_info(fd, id).set_runs,
			       set_info(fd, 2).set_runs + 1);
		counted += timed.reg_time_counted;
		duration += set_info(fd, id).set_duration;
	}
	EXPECT_EQ(total - first_half, counted);
	EXPECT_EQ(total, duration);
}

TEST_F(exact, estimates_of_steady_work_are_within_two_percent)
{
	int fd = timed_sets(3, MSEC, 0, INSTRUCTIONS);
	uint64_t length = 60 * MILLION, sum = 0;

	start_on_self(fd);
	loop(length / 2);
	reset_sets(fd, 3, 0);
	loop(length);
	stop(fd);

	for (int id = 0; id < 3; id++) {
		struct pfarg_pmd_timed timed = read_timed(fd, 0, id, 0);
		double scale = (double)timed.reg_time_enabled / timed.reg_time_counted;

		EXPECT_BETWEEN(length * 0.98, timed.reg_count * scale, length * 1.02);
		sum += timed.reg_count;
	}
	/* No instruction falls between two sets. */
	EXPECT_BETWEEN(length - slack(length), sum, length + 500 + slack(length));
}

TEST_F(source, set_that_never_ran_says_so)
{
	struct pfarg_pmd_timed first, second;
	int fd;

	/* A busy host can stretch the region past the turn. */
	for (int tries = 0; tries < 100; tries++) {
		fd = timed_sets(2, 10 * MSEC, variant->pmd, CYCLES);
		start_on_self(fd);
		loop(50000);
		must(detach(fd));
		if (read_status(fd).time_enabled < 10 * MSEC)
			break;
	}
	first = read_timed(fd, 0, 0, variant->pmd);
	second = read_timed(fd, 0, 1, variant->pmd);
	EXPECT_EQ(0, first.reg_flags);
	EXPECT_GT(first.reg_count, 0);
	EXPECT_EQ(PFM_REGFL_NOT_COUNTED | PFM_REGFL_MULTIPLEXED, second.reg_flags);
	EXPECT_EQ(0, second.reg_time_counted);
	EXPECT_EQ(0, set_info(fd, 1).set_runs);
}

static void add_switching_set(int fd, int id, struct pfarg_pmd_attr attr, int overflows)
{
	attr.reg_ovfl_swcnt = overflows;
	attr.reg_smpl_eventid = id;
	must(create_set(fd, id, BY_OVERFLOW, 0));
	arm(fd, in_set(id, attr));
}

TEST_F(source, sparse_sets_take_turns_by_overflow_in_ascending_order)
{
	static const int order[] = { 0, 0, 7, 65535, 65535, 65535 };
	struct ring ring = roomy_ring(0, 0);
	struct record record;

	add_switching_set(ring.fd, 65535, every(variant->pmd, PERIOD), 3);
	add_switching_set(ring.fd, 7, every(variant->pmd, PERIOD), 1);
	add_switching_set(ring.fd, 0, every(variant->pmd, PERIOD), 2);
	start_on_self(ring.fd);
	for (size_t i = 0; i < 3 * ARRAY_SIZE(order); i++) {
		spin_until(ring_find(&ring, PERF_RECORD_SAMPLE, &record));
		ASSERT_EQ(order[i % ARRAY_SIZE(order)], record.id);
		EXPECT_EQ(PERIOD, record.sample.period - record.sample.weight);
	}
}

TEST_F(source, overflow_that_only_switches_does_not_mask)
{
	int fd = new_context(0);

	add_switching_set(fd, 0, every(variant->pmd, PERIOD), 2);
	add_switching_set(fd, 1, every(variant->pmd, PERIOD), 1);
	start_on_self(fd);
	spin_until(set_info(fd, 0).set_runs >= 4);
	EXPECT_FALSE(is_masked(fd));
	EXPECT_FALSE(is_readable(fd, 0));
}

TEST_F(source, switch_count_of_zero_never_switches)
{
	struct ring ring = roomy_ring(0, 0);

	add_switching_set(ring.fd, 0, every(variant->pmd, PERIOD), 0);
	must(create_set(ring.fd, 1, 0, 0));
	start_on_self(ring.fd);
	spin_until(ring_head(ring.page) > 500);
	EXPECT_EQ(0, set_info(ring.fd, 1).set_runs);
}

/* As the set_notify example of libpfm does it: timed sets, then one with a period of 1. */
TEST_F(source, switch_waits_for_the_restart_of_a_masking_overflow)
{
	int fd = timed_sets(2, MSEC, variant->pmd, CYCLES);
	struct pfarg_msg msg;

	add_switching_set(fd, 2, notifying(variant->pmd, 1), 1);
	start_on_self(fd);
	for (int round = 1; round <= 3; round++) {
		spin_until(next_message(fd, 0, &msg));
		EXPECT_EQ(2, msg.msg_active_set);
		EXPECT_TRUE(is_only_bit(set_info(fd, 2).set_ovfl_pmds, variant->pmd));
		spin_for(2 * MSEC);
		EXPECT_EQ(round, set_info(fd, 0).set_runs);
		must(stop(fd));
		ASSERT_EQ(0, restart(fd));
		EXPECT_EQ(round + 1, set_info(fd, 0).set_runs);
		must(start(fd));
	}
}

TEST(attach_begins_with_set_zero)
{
	int fd = timed_sets(2, MSEC, CLOCK, CYCLES);
	uint64_t duration;

	must(create_set(fd, 1, 0, 0));
	start_on_self(fd);
	spin_until(set_info(fd, 1).set_runs);
	must(detach(fd));
	duration = set_info(fd, 0).set_duration;
	start_on_self(fd);
	spin_until(set_info(fd, 1).set_runs == 2);
	EXPECT_EQ(2, set_info(fd, 0).set_runs);
	EXPECT_GE(set_info(fd, 0).set_duration, duration + MSEC);
}

TEST_F(source, cpu_takes_turns_while_it_is_idle)
{
	int fd = new_context(PFM_FL_SYSTEM_WIDE);

	for (int id = 0; id < 2; id++) {
		must(create_set(fd, id, BY_TIME, MSEC));
		arm_event(fd, in_set(id, every(variant->pmd, 0)), CYCLES, USER | KERNEL);
	}
	must(pfm_attach(fd, 0, nr_cpus() - 1));
	must(start(fd));
	sleep_until(set_info(fd, 1).set_runs >= 5);
	EXPECT_EQ(PFM_REGFL_MULTIPLEXED, read_timed(fd, 0, 1, variant->pmd).reg_flags);
}

TEST_HARNESS_MAIN

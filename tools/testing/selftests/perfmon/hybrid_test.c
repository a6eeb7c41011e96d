// SPDX-License-Identifier: GPL-2.0
/* A machine on which some CPUs have no PMU. */

#include <sys/mman.h>

#include "fixtures.h"

/* Return: the CPU after the first range of those that have the PMU. */
static int other_cpu(void)
{
	int first = 0, last;

	if (sscanf(read_text(SYSFS "pmu_desc/cpus"), "%d-%d", &first, &last) < 2)
		last = first;
	return last + 1;
}

FIXTURE_NEEDING(hybrid, have_pmu() && other_cpu() < nr_cpus(), "every CPU has a PMU")

static int cycles_and_clock(void)
{
	int fd = counting_context(0, 1, CYCLES);

	must(write_pmd(fd, 0, PFM_PMD_TASK_CLOCK, 0));
	start_on_self(fd);
	return fd;
}

TEST_F(hybrid, time_on_a_cpu_without_a_pmu_is_missed)
{
	struct pfarg_pmd_timed before, away, after, clock;
	int fd;

	pin(0, 0);
	fd = cycles_and_clock();
	spin_for(5 * MSEC);
	before = read_timed(fd, 0, 0, 0);
	EXPECT_EQ(0, before.reg_flags);
	EXPECT_GT(before.reg_count, 0);

	pin(0, other_cpu());
	before = read_timed(fd, 0, 0, 0);
	spin_for(20 * MSEC);
	away = read_timed(fd, 0, 0, 0);
	EXPECT_EQ(PFM_REGFL_INCOMPLETE, away.reg_flags);
	EXPECT_EQ(before.reg_count, away.reg_count);
	EXPECT_EQ(before.reg_time_counted, away.reg_time_counted);
	EXPECT_GE(away.reg_time_missed, 15 * MSEC);

	pin(0, 0);
	spin_for(5 * MSEC);
	stop(fd);
	after = read_timed(fd, 0, 0, 0);
	EXPECT_EQ(PFM_REGFL_INCOMPLETE, after.reg_flags);
	EXPECT_GT(after.reg_count, away.reg_count);
	EXPECT_EQ(after.reg_time_enabled, after.reg_time_counted + after.reg_time_missed);

	clock = read_timed(fd, 0, 0, PFM_PMD_TASK_CLOCK);
	EXPECT_EQ(0, clock.reg_flags);
	EXPECT_EQ(after.reg_time_enabled, clock.reg_count);
}

TEST_F(hybrid, a_count_that_never_ran_is_not_a_plain_zero)
{
	struct pfarg_pmr pmr = {};
	int fd;

	pin(0, other_cpu());
	fd = cycles_and_clock();
	spin_for(MSEC);
	ASSERT_EQ(0, pfm_read(fd, 0, PFM_RW_PMD, &pmr, sizeof(pmr)));
	EXPECT_EQ(PFM_REGFL_NOT_COUNTED | PFM_REGFL_INCOMPLETE, pmr.reg_flags);
}

TEST_F(hybrid, such_a_cpu_takes_only_software_counters)
{
	EXPECT_EQ(0, pfm_attach(counting_context(PFM_FL_SYSTEM_WIDE, 1, CYCLES), 0, 0));
	EXPECT_EQ(-ENODEV,
		  pfm_attach(counting_context(PFM_FL_SYSTEM_WIDE, 1, CYCLES), 0, other_cpu()));
	EXPECT_EQ(0, pfm_attach(clock_context(PFM_FL_SYSTEM_WIDE), 0, other_cpu()));
}

TEST_F(hybrid, a_reader_is_sent_to_the_system_call_there)
{
	const struct pfm_user_page *page;
	int fd;

	pin(0, 0);
	fd = cycles_and_clock();
	write_text("/proc/sys/kernel/perf_user_access", "1");
	page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, PFM_USER_PAGE_OFFSET);
	ASSERT_NE(MAP_FAILED, page);
	EXPECT_EQ(1, page->live_set);
	pin(0, other_cpu());
	EXPECT_EQ(0, page->live_set);
}

TEST_HARNESS_MAIN

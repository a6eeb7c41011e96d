// SPDX-License-Identifier: GPL-2.0
/* A machine whose idle CPUs go into a state that loses their registers. */

#include "fixtures.h"
#include "sw_incr.h"

#define DEEP_SLEEPS	"/sys/devices/system/cpu/cpu1/cpuidle/state1/usage"

FIXTURE_NEEDING(deep_idle, have_pmu() && *read_text(DEEP_SLEEPS), "no deep idle state")

TEST_F(deep_idle, a_sleeping_cpus_clock_is_current)
{
	int fd = counting_context(PFM_FL_SYSTEM_WIDE, 1, CYCLES);
	long sleeps = read_number(DEEP_SLEEPS);
	uint64_t began;

	pin(0, 0);
	must(write_pmd(fd, 0, PFM_PMD_TASK_CLOCK, 0));
	must(pfm_attach(fd, 0, 1));
	must(start(fd));
	began = now_ns();
	for (int i = 0; i < 20; i++) {
		struct pfarg_set_info set = {};
		uint64_t least;

		usleep(20000);
		least = now_ns() - began;
		if (i % 2) {
			EXPECT_GE(read_pmd(fd, PFM_PMD_TASK_CLOCK), least);
		} else {
			must(pfm_getinfo_sets(fd, 0, &set, sizeof(set)));
			EXPECT_GE(set.set_duration, least);
		}
	}
	EXPECT_GT(read_number(DEEP_SLEEPS), sleeps);
}

TEST_F(deep_idle, no_count_is_lost_with_the_registers)
{
	if (!have_sw_incr())
		SKIP(return, "user mode cannot raise SW_INCR");

	pin(0, 1);
	for (int on_cpu = 0; on_cpu < 2; on_cpu++) {
		int fd = must(pfm_create(on_cpu ? PFM_FL_SYSTEM_WIDE : 0, NULL, NULL, NULL, 0));

		must(write_pmc(fd, 0, 0, SW_INCR_USER));
		must(write_pmd(fd, 0, 0, 0));
		must(pfm_attach(fd, 0, on_cpu ? 1 : gettid()));
		must(start(fd));
		for (int i = 0; i < 20; i++) {
			long sleeps = read_number(DEEP_SLEEPS);

			sw_incr(777);
			while (read_number(DEEP_SLEEPS) == sleeps && within(MANY))
				usleep(10000);
		}
		EXPECT_EQ(20 * 777, read_pmd(fd, 0));
		close(fd);
	}
}

TEST_HARNESS_MAIN

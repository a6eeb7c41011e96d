// SPDX-License-Identifier: GPL-2.0
/* libperfmon on a machine whose CPUs 0 and 1 have two PMUs that count instructions. */
#include <dlfcn.h>
#include <errno.h>
#include <perfmon/attach.h>
#include <perfmon/context.h>
#include <perfmon/syscalls.h>
#include <perfmon/system.h>
#include <sched.h>
#include <stdarg.h>

#include "../loop.h"
#include "kselftest_harness.h"

#define ON_FIRST	1000000
#define ON_SECOND	3000000
/* More than it takes to start, move and stop. */
#define OVERHEAD	20000
#define MAX_ARGUMENTS	6

static bool kernel_is_old;
/* The flags of the PMC that was written last. */
static __u32 pmc_flags;

/* The library's calls come here first, so a test can play a kernel without PFM_RW_FIT. */
long syscall(long number, ...)
{
	long (*real)(long number, ...) = dlsym(RTLD_NEXT, "syscall");
	static long base;
	long arg[MAX_ARGUMENTS];
	va_list args;

	va_start(args, number);
	for (int i = 0; i < MAX_ARGUMENTS; i++)
		arg[i] = va_arg(args, long);
	va_end(args);
	base = base ?: perfmon_sysfs_number("syscall");
	if (number == base + PFM_SYS_WRITE && (int)arg[2] == PFM_RW_PMC)
		pmc_flags = ((struct pfarg_pmr *)arg[3])->reg_flags;
	if (kernel_is_old && number == base + PFM_SYS_READ && (int)arg[2] == PFM_RW_FIT) {
		errno = EINVAL;
		return -1;
	}
	return real(number, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
}

static void move_to(int cpu)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	sched_setaffinity(0, sizeof(only), &only);
}

static int count_on_both(struct perfmon_events *events, struct perfmon_count *counts)
{
	int fd = perfmon_context_create(0, NULL, NULL), ret;

	move_to(0);
	ret = perfmon_events_assign(events, 1, NULL) ?: perfmon_context_program(fd, events, NULL) ?:
	      perfmon_attach_self(fd, NULL) ?: perfmon_sys_set_state(fd, 0, PFM_ST_START);
	loop(ON_FIRST);
	move_to(1);
	loop(ON_SECOND);
	return ret ?: perfmon_sys_set_state(fd, 0, PFM_ST_STOP) ?:
	       perfmon_context_read(fd, 0, events, counts, NULL);
}

static bool is_exactly(const struct perfmon_count *count, __u64 length)
{
	return !count->flags && count->value >= length && count->value < length + OVERHEAD;
}

/* The ID of the PMU of CPU 0 or 1. */
static int pmu_of(int cpu)
{
	char name[PERFMON_PMU_NAME_SIZE], cpus[16];

	perfmon_pmu_name(0, name, sizeof(name));
	perfmon_read_line(cpus, sizeof(cpus), PERFMON_SYSFS "/pmus/%s/cpus", name);
	return atoi(cpus) != cpu;
}

static int parse_copies(struct perfmon_events *events, long long copies)
{
	int ret = 0;

	while (copies-- && !ret)
		ret = perfmon_events_parse(events, "instructions:u", NULL);
	return ret;
}

TEST(the_pmus_are_named)
{
	char first[PERFMON_PMU_NAME_SIZE], second[PERFMON_PMU_NAME_SIZE];

	EXPECT_EQ(2, perfmon_pmu_name(0, first, sizeof(first)));
	EXPECT_EQ(2, perfmon_pmu_name(1, second, sizeof(second)));
	EXPECT_STRNE(first, second);
	EXPECT_EQ(-ENOENT, perfmon_pmu_name(2, first, sizeof(first)));
	EXPECT_EQ(-ERANGE, perfmon_pmu_name(1, first, strlen(second)));
}

TEST(the_first_releases_calls_count_a_portable_event_everywhere)
{
	struct perfmon_events events = {};
	struct perfmon_count counts[2];

	ASSERT_EQ(0, perfmon_events_parse(&events, "instructions:u,task-clock", NULL));
	ASSERT_EQ(2, events.nr);
	ASSERT_EQ(0, count_on_both(&events, counts));
	EXPECT_EQ(1, events.nr_sets);
	EXPECT_EQ(PERFMON_ANY_PMU, perfmon_event_pmu(events.event));
	EXPECT_TRUE(is_exactly(counts, ON_FIRST + ON_SECOND));
}

TEST(each_pmu_counts_its_part_and_the_clock_all)
{
	struct perfmon_events events = {};
	struct perfmon_count counts[3];

	ASSERT_EQ(0, perfmon_events_parse_per_pmu(&events, "instructions:u,task-clock", NULL));
	ASSERT_EQ(3, events.nr);
	ASSERT_EQ(0, count_on_both(&events, counts));
	for (int id = 0; id < 2; id++) {
		EXPECT_EQ(id, perfmon_event_pmu(&events.event[id]));
		EXPECT_EQ(PERFMON_EVENT_PART, perfmon_event_flags(&events.event[id]));
	}
	EXPECT_TRUE(is_exactly(&counts[pmu_of(0)], ON_FIRST));
	EXPECT_TRUE(is_exactly(&counts[pmu_of(1)], ON_SECOND));
	EXPECT_EQ(0, counts[2].flags);
	EXPECT_EQ(counts[0].time_enabled + counts[1].time_enabled, counts[2].time_enabled);
	EXPECT_EQ(counts[2].time_enabled, counts[2].value);
}

TEST(an_event_of_one_pmu_misses_no_time_on_the_other)
{
	for (int cpu = 0; cpu < 2; cpu++) {
		char name[PERFMON_PMU_NAME_SIZE], text[128];
		struct perfmon_events events = {};
		struct perfmon_count counts[2];

		perfmon_pmu_name(pmu_of(cpu), name, sizeof(name));
		snprintf(text, sizeof(text), "%s/instructions/u,task-clock", name);
		ASSERT_EQ(0, perfmon_events_parse(&events, text, NULL));
		ASSERT_EQ(0, count_on_both(&events, counts));
		EXPECT_TRUE(is_exactly(counts, cpu ? ON_SECOND : ON_FIRST));
		EXPECT_EQ(0, counts[1].flags);
		EXPECT_GT(counts[1].value, counts[0].time_enabled);
		EXPECT_EQ(counts[1].time_enabled, counts[1].value);
	}
}

TEST(events_with_and_without_a_pmu_do_not_mix)
{
	struct perfmon_events events = {};
	struct perfmon_error err;

	ASSERT_EQ(0, perfmon_events_parse_per_pmu(&events, "cycles:u", NULL));
	ASSERT_EQ(0, perfmon_events_parse(&events, "instructions:u", NULL));
	EXPECT_EQ(-EINVAL, perfmon_events_assign(&events, PERFMON_MAX_SETS, &err));
	EXPECT_NE(NULL, strstr(err.remedy, "perfmon_events_parse_per_pmu"));
}

TEST(guests_are_asked_for_only_with_gh)
{
	static const char * const lists[] = {
		"cycles:u", "cycles:uH", "cycles:uGH", "{cycles:u}:HG",
	};

	for (int i = 0; i < 4; i++) {
		int fd = perfmon_context_create(0, NULL, NULL);
		struct perfmon_events events = {};

		ASSERT_EQ(0, perfmon_events_parse_per_pmu(&events, lists[i], NULL));
		ASSERT_EQ(0, perfmon_events_assign(&events, 1, NULL));
		pmc_flags = ~0;
		ASSERT_EQ(0, perfmon_context_program(fd, &events, NULL));
		EXPECT_EQ(i < 2 ? 0 : PFM_REGFL_GUEST, pmc_flags);
	}
}

TEST(an_older_kernel_is_planned_for_by_its_free_counters)
{
	long long available = perfmon_sysfs_number("pmu_desc/counters_free");
	struct perfmon_events events = {};
	struct perfmon_error err;

	kernel_is_old = true;
	ASSERT_EQ(0, parse_copies(&events, available));
	EXPECT_EQ(0, perfmon_events_assign(&events, 1, NULL));
	ASSERT_EQ(0, parse_copies(&events, 1));
	EXPECT_EQ(-EBUSY, perfmon_events_assign(&events, 1, &err));
	EXPECT_NE(NULL, strstr(err.cause, "are free"));
	EXPECT_EQ(0, perfmon_events_assign(&events, 2, NULL));
	EXPECT_EQ(2, events.nr_sets);
	EXPECT_EQ(available, events.nr_counters);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/*
 * Intel's second registers. The known counts are those of our QEMU model, in which the
 * offset in its page says where a load is served from.
 */

#include <stdalign.h>

#include "beside_perf.h"
#include "sampling.h"

#define COUNTING	0x510000
#define FRONT_END	0x01c6
#define LOAD_LATENCY	0x01cd
/* In the front end's register: what has waited 32 cycles, which in the model is a return. */
#define LONG_WAITS	0x402006

#define FROM_L3		30000
#define FROM_DRAM	10000
#define STORES		20000
/* The stack is somewhere in a page too. */
#define NOISE		1500

enum offcore { LOADS, LOAD_MISSES, ALL_STORES };

static const uint64_t truth[] = { FROM_L3 + FROM_DRAM, FROM_DRAM, STORES };

FIXTURE(model) {};
FIXTURE_TEARDOWN(model) {}
FIXTURE_SETUP(model)
{
	if (access(SYSFS "pmu_desc/pmc32", F_OK) || !getenv("PERFMON_TEST_EXACT"))
		SKIP(break, "no model of second registers");
	/* On a hybrid machine, this has PMU 0. */
	pin(0, 0);
}

struct encoding {
	unsigned long long code, second;
};

/* Asks the kernel what its driver takes for one of perf's events of the last-level cache. */
static struct encoding encoding_of(enum offcore event)
{
	static const uint64_t configs[] = { 0x2, 0x10002, 0x102 };
	struct encoding found = {};
	unsigned long long type, config;
	FILE *list = fopen(SYSFS "pmus/cpu/generic_events", "r") ?:
		     fopen(SYSFS "pmus/cpu_core/generic_events", "r");

	must(list ? 0 : -errno);
	do {
		must(fscanf(list, "%llx %llx %llx %llx", &type, &config, &found.code,
			    &found.second) == 4 ? 0 : -ENOENT);
	} while (type != PERF_TYPE_HW_CACHE || config != configs[event]);
	fclose(list);
	return found;
}

static int select_event(int fd, int set, int num, struct encoding event)
{
	return write_pmc(fd, set, num, 0) ?:
	       write_pmc(fd, set, PFM_PMC_SECOND(num), event.second) ?:
	       write_pmc(fd, set, num, COUNTING | event.code) ?: write_pmd(fd, set, num, 0);
}

static int context_of(enum offcore first, enum offcore second)
{
	int fd = new_context(0);

	must(select_event(fd, 0, 0, encoding_of(first)));
	must(select_event(fd, 0, 1, encoding_of(second)));
	return fd;
}

static int perf_offcore(enum offcore event, bool pinned)
{
	struct encoding encoding = encoding_of(event);

	return perf_open((struct perf_event_attr) {
		PERF_TYPE_RAW, .config = encoding.code, .config1 = encoding.second, .pinned = pinned
	}, -1);
}

static void work(void)
{
	static alignas(4096) char page[4096];

	for (int round = 0; round < 10; round++) {
		for (int i = 0; i < FROM_L3 / 10; i++)
			peek(page[0xf00]);
		for (int i = 0; i < FROM_DRAM / 10; i++)
			peek(page[0xfc0]);
		for (int i = 0; i < STORES / 10; i++)
			poke(page[0xf00], 0);
		sched_yield();
	}
}

/* A count below the truth wraps, and so fails too. */
#define EXPECT_TRUE_COUNT(event, count) EXPECT_LE((count) - truth[event], NOISE)

#define EXPECT_EXACT(fd, num, event) do {					\
	struct pfarg_pmd_timed __timed = read_timed(fd, 0, 0, num);		\
										\
	EXPECT_EQ(0, __timed.reg_flags);					\
	EXPECT_TRUE_COUNT(event, __timed.reg_count);				\
} while (0)

static void work_forever(void *unused)
{
	start_on_self(context_of(ALL_STORES, LOADS));
	for (;;)
		work();
}

TEST_F(model, each_thread_has_its_own_values_in_both_offcore_registers)
{
	int fd = context_of(LOADS, LOAD_MISSES);
	pid_t rival = spawn(work_forever, NULL);

	leave_cpu();
	must(write_pmd(fd, 0, PFM_PMD_CONTEXT_SWITCHES, 0));
	start_on_self(fd);
	work();
	leave_cpu();
	must(stop(fd));
	EXPECT_EXACT(fd, 0, LOADS);
	EXPECT_EXACT(fd, 1, LOAD_MISSES);
	EXPECT_GT(read_pmd(fd, PFM_PMD_CONTEXT_SWITCHES), 0);
	kill_and_reap(rival);
}

static __attribute__((__noipa__)) void only_return(void)
{
}

TEST_F(model, the_front_end_has_a_register_of_its_own)
{
	int fd = context_of(LOADS, LOAD_MISSES);

	must(select_event(fd, 0, 2, (struct encoding) { FRONT_END, LONG_WAITS }));
	start_on_self(fd);
	work();
	for (int i = 0; i < 5000; i++)
		only_return();
	must(stop(fd));
	EXPECT_BETWEEN(5000, read_pmd(fd, 2), 5100);
}

TEST_F(model, a_third_offcore_event_needs_another_set)
{
	struct pfarg_set_desc sets[] = { { 0, 0, PFM_SETFL_OVFL_SWITCH }, { 1 } };
	struct pfarg_pmd_attr half = every(1, FROM_DRAM / 2);
	int fd = context_of(LOADS, LOAD_MISSES);
	struct pfarg_fit fit = {};

	must(select_event(fd, 0, 2, encoding_of(ALL_STORES)));
	must(pfm_read(fd, 0, PFM_RW_FIT, &fit, sizeof(fit)));
	EXPECT_EQ(0, fit.ever);
	EXPECT_EQ(-EBUSY, pfm_attach(fd, 0, gettid()));

	/* The turn ends in an NMI, half way through. */
	must(pfm_create_sets(fd, 0, sets, sizeof(sets)));
	must(select_event(fd, 0, 0, encoding_of(LOADS)));
	must(select_event(fd, 0, 1, encoding_of(LOAD_MISSES)));
	must(select_event(fd, 1, 0, encoding_of(ALL_STORES)));
	half.reg_ovfl_swcnt = 1;
	must(write_attr(fd, half));
	start_on_self(fd);
	work();
	must(stop(fd));
	EXPECT_BETWEEN(truth[LOADS] * 4 / 10, read_timed(fd, 0, 0, 0).reg_count,
		       truth[LOADS] * 6 / 10);
	EXPECT_BETWEEN(STORES / 2, read_timed(fd, 0, 1, 0).reg_count, STORES * 7 / 10);
}

TEST_F(model, a_context_and_a_perf_event_have_one_register_each)
{
	int event = perf_offcore(LOAD_MISSES, true), fd = new_context(0);
	uint64_t before;

	must(select_event(fd, 0, 0, encoding_of(ALL_STORES)));
	start_on_self(fd);
	before = perf_read(event).count;
	work();
	EXPECT_TRUE_COUNT(LOAD_MISSES, perf_read(event).count - before);
	must(stop(fd));
	EXPECT_EXACT(fd, 0, ALL_STORES);
}

TEST_F(model, flexible_events_that_share_a_register_all_make_way_and_come_back)
{
	int events[] = { perf_offcore(ALL_STORES, false), perf_offcore(ALL_STORES, false) };
	int fd = context_of(LOADS, LOAD_MISSES);
	uint64_t before[2];

	start_on_self(fd);
	for (int i = 0; i < 2; i++)
		before[i] = perf_read(events[i]).count;
	work();
	for (int i = 0; i < 2; i++)
		EXPECT_LE(perf_read(events[i]).count - before[i], NOISE);
	must(stop(fd));
	EXPECT_EXACT(fd, 0, LOADS);
	EXPECT_EXACT(fd, 1, LOAD_MISSES);

	for (int i = 0; i < 2; i++)
		before[i] = perf_read(events[i]).count;
	work();
	for (int i = 0; i < 2; i++)
		EXPECT_TRUE_COUNT(ALL_STORES, perf_read(events[i]).count - before[i]);
}

TEST_F(model, pinned_events_get_idle_registers_at_once_and_keep_them)
{
	int fd = context_of(LOADS, LOAD_MISSES), events[2];

	start_on_self(fd);
	must(stop(fd));
	events[0] = perf_offcore(ALL_STORES, true);
	events[1] = perf_offcore(LOAD_MISSES, true);
	must(start(fd));
	work();
	must(stop(fd));
	EXPECT_TRUE_COUNT(ALL_STORES, perf_read(events[0]).count);
	EXPECT_TRUE_COUNT(LOAD_MISSES, perf_read(events[1]).count);
	EXPECT_EQ(PFM_REGFL_INCOMPLETE, read_timed(fd, 0, 0, 0).reg_flags & PFM_REGFL_INCOMPLETE);
}

TEST_F(model, roots_pinned_event_takes_a_register_from_a_running_context_of_a_user)
{
	int fd, event;

	must(seteuid(NOBODY));
	fd = context_of(LOADS, LOAD_MISSES);
	must(seteuid(0));
	start_on_self(fd);
	event = perf_offcore(ALL_STORES, true);
	work();
	EXPECT_TRUE_COUNT(ALL_STORES, perf_read(event).count);
	EXPECT_EQ(PFM_REGFL_INCOMPLETE, read_timed(fd, 0, 0, 0).reg_flags & PFM_REGFL_INCOMPLETE);
}

TEST_F(model, what_would_not_be_counted_rightly_is_refused)
{
	struct encoding loads = encoding_of(LOADS);
	int fd = new_context(0);

	EXPECT_EQ(-EOPNOTSUPP, select_event(fd, 0, 0, (struct encoding) { loads.code, 0 }));
	EXPECT_EQ(-EOPNOTSUPP, select_event(fd, 0, 0, (struct encoding) { loads.code, -1 }));
	EXPECT_EQ(-EOPNOTSUPP, select_event(fd, 0, 0, (struct encoding) { LOAD_LATENCY, 3 }));
	EXPECT_EQ(-EINVAL, select_event(fd, 0, 0, (struct encoding) { 0xc0, loads.second }));
	must(select_event(fd, 0, 0, loads));
	EXPECT_EQ(-EBUSY, write_pmc(fd, 0, PFM_PMC_SECOND(0), 1));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/*
 * A stop or a switch may leave counts in the hardware, for the next start to go on
 * from. Whatever comes between the two, no count or time shows it.
 */

#include <pthread.h>
#include <sys/mman.h>

#include "beside_perf.h"
#include "fixtures.h"

#define LENGTH		100000
#define REGIONS		10

static __attribute_noinline__ void region(int fd)
{
	start(fd);
	loop(LENGTH);
	stop(fd);
}

/* A context on the caller, at zero, and what each region() will add to it. */
static int own_counter(uint64_t *each)
{
	int fd = counting_context(0, 1, INSTRUCTIONS);

	pin(0, 0);
	must(pfm_attach(fd, 0, gettid()));
	/* The first round takes the page faults. */
	for (int round = 0; round < 2; round++) {
		region(fd);
		*each = read_pmd(fd, 0);
		must(write_pmd(fd, 0, 0, 0));
	}
	must(*each >= LENGTH - slack(LENGTH) ? 0 : -ERANGE);
	return fd;
}

/* Return: the count of REGIONS regions, with @between after each. */
static uint64_t count_regions(int fd, void (*between)(void))
{
	for (int i = 0; i < REGIONS; i++) {
		region(fd);
		between();
	}
	return read_pmd(fd, 0);
}

static void be_busy(void)
{
	loop(20 * LENGTH);
}

TEST_F(exact, what_lies_between_regions_adds_no_count_and_no_time)
{
	struct pfarg_set_info before = {}, after = {};
	uint64_t each, began, took;
	int fd = own_counter(&each);

	began = now_ns();
	EXPECT_COUNT(REGIONS * each, count_regions(fd, be_busy));
	took = now_ns() - began;
	EXPECT_BETWEEN(1, read_timed(fd, 0, 0, 0).reg_time_enabled, took / 4);

	region(fd);
	must(pfm_getinfo_sets(fd, 0, &before, sizeof(before)));
	be_busy();
	must(pfm_getinfo_sets(fd, 0, &after, sizeof(after)));
	EXPECT_EQ(before.set_duration, after.set_duration);
}

TEST_F(exact, sleeping_between_regions_changes_nothing)
{
	uint64_t each;
	int fd = own_counter(&each);

	EXPECT_COUNT(REGIONS * each, count_regions(fd, leave_cpu));
}

static int other;

static void use_other_context(void)
{
	region(other);
	region(other);
}

TEST_F(exact, two_contexts_take_turns_on_one_counter)
{
	uint64_t each;
	int fd = own_counter(&each);

	other = own_counter(&each);
	EXPECT_COUNT(REGIONS * each, count_regions(fd, use_other_context));
	EXPECT_COUNT(2 * REGIONS * each, read_pmd(other, 0));
}

static void move_and_count(void)
{
	pin(0, 1);
	region(other);
	pin(0, 0);
}

TEST_F(exact_smp, a_count_that_was_left_on_a_cpu_is_out_of_date_after_a_move)
{
	uint64_t each;

	other = own_counter(&each);
	EXPECT_COUNT(2 * REGIONS * each, count_regions(other, move_and_count));
}

static int events[MAX_EVENTS], nr_events, starved;

static void tell_events(unsigned long request)
{
	for (int i = 0; i < nr_events; i++)
		must(ioctl(events[i], request, 0));
}

static void let_perf_have_all(void)
{
	tell_events(PERF_EVENT_IOC_ENABLE);
	for (int i = 0; i < nr_events; i++)
		starved += !perf_is_counting(events[i]);
	tell_events(PERF_EVENT_IOC_DISABLE);
}

/* Opens as many disabled events as can count together, for the caller or for @cpu. */
static void open_events(int cpu)
{
	const struct perf_event_attr attr = { .config = PERF_COUNT_HW_INSTRUCTIONS, .pinned = 1 };

	pin(0, 0);
	do {
		events[nr_events] = perf_open(attr, cpu);
	} while (perf_is_counting(events[nr_events]) && ++nr_events < MAX_EVENTS - 1);
	close(events[nr_events]);
	must(nr_events ? 0 : -ENODEV);
	tell_events(PERF_EVENT_IOC_DISABLE);
}

TEST_F(exact, perf_gets_the_counters_of_a_stopped_context_at_once)
{
	uint64_t each;
	int fd;

	open_events(-1);
	fd = own_counter(&each);
	EXPECT_COUNT(REGIONS * each, count_regions(fd, let_perf_have_all));
	EXPECT_EQ(0, starved);
}

TEST_F(exact, a_context_that_slept_without_its_counters_asks_for_them_again)
{
	uint64_t each, before;
	int fd;

	open_events(0);
	/* Nothing can recall a privileged context's counters. */
	become_nobody();
	fd = own_counter(&each);
	start(fd);
	tell_events(PERF_EVENT_IOC_ENABLE);
	leave_cpu();
	ASSERT_TRUE(read_timed(fd, 0, 0, 0).reg_flags & PFM_REGFL_INCOMPLETE);
	leave_cpu();
	tell_events(PERF_EVENT_IOC_DISABLE);
	leave_cpu();

	before = read_timed(fd, 0, 0, 0).reg_count;
	loop(LENGTH);
	EXPECT_GE(read_timed(fd, 0, 0, 0).reg_count - before, LENGTH - slack(LENGTH));
}

struct onlooker {
	int fd;
	int turn;
	struct pfarg_pmd_timed seen;
};

static void wait_for_turn(struct onlooker *onlooker, int turn)
{
	while (__atomic_load_n(&onlooker->turn, __ATOMIC_ACQUIRE) != turn)
		;
}

static void *look_on(void *arg)
{
	struct onlooker *onlooker = arg;

	pin(0, 1);
	for (int turn = 0; turn < 2 * REGIONS; turn += 2) {
		__atomic_store_n(&onlooker->turn, turn, __ATOMIC_RELEASE);
		wait_for_turn(onlooker, turn + 1);
		onlooker->seen = read_timed(onlooker->fd, PFM_READ_SNAPSHOT, 0, 0);
	}
	__atomic_store_n(&onlooker->turn, 2 * REGIONS, __ATOMIC_RELEASE);
	return NULL;
}

/* The counting thread makes no call while it is looked at, so nothing of its own publishes. */
TEST_F(exact_smp, another_thread_sees_the_final_count_after_a_stop)
{
	struct onlooker onlooker = { .turn = -1 };
	pthread_t thread;
	uint64_t each;

	onlooker.fd = own_counter(&each);
	must(-pthread_create(&thread, NULL, look_on, &onlooker));
	wait_for_turn(&onlooker, 0);
	for (int done = 1; done <= REGIONS; done++) {
		region(onlooker.fd);
		__atomic_store_n(&onlooker.turn, 2 * done - 1, __ATOMIC_RELEASE);
		wait_for_turn(&onlooker, 2 * done);
		EXPECT_COUNT(done * each, onlooker.seen.reg_count);
		EXPECT_EQ(0, onlooker.seen.reg_flags);
	}
	must(-pthread_join(thread, NULL));
}

TEST_F(pmu, a_stopped_context_stands_still)
{
	int fd = counting_context(0, 1, CYCLES);
	uint64_t count;

	must(pfm_attach(fd, 0, gettid()));
	region(fd);
	count = read_pmd(fd, 0);
	EXPECT_GT(count, 0);
	be_busy();
	leave_cpu();
	EXPECT_EQ(count, read_pmd(fd, 0));
}

TEST_F(exact, records_may_lie_anywhere_and_have_an_old_status)
{
	size_t page = getpagesize();
	char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			   0);
	struct pfarg_pmr pmr[2] = { { .reg_flags = PFM_REGFL_STALE | PFM_REGFL_RANDOM } };
	uint64_t each;
	int fd = own_counter(&each);

	region(fd);
	/* An untouched page has records for PMD 0. The second is unaligned. */
	for (size_t at = 0; at <= 20; at += 20) {
		ASSERT_EQ(0, pfm_read(fd, 0, PFM_RW_PMD, pages + at, sizeof(*pmr)));
		memcpy(&pmr[1], pages + at, sizeof(*pmr));
		EXPECT_COUNT(each, pmr[1].reg_value);
	}
	ASSERT_EQ(0, pfm_read(fd, 0, PFM_RW_PMD, pmr, sizeof(pmr)));
	EXPECT_EQ(PFM_REGFL_RANDOM, pmr[0].reg_flags);

	/* This is PMD 0 too, but for its upper byte. */
	pmr[1].reg_num = 512;
	EXPECT_EQ(-EINVAL, pfm_read(fd, 0, PFM_RW_PMD, pmr, sizeof(pmr)));
	must(mprotect(pages + page, page, PROT_READ));
	EXPECT_EQ(-EFAULT, pfm_read(fd, 0, PFM_RW_PMD, pages + page - sizeof(*pmr), sizeof(pmr)));
}

TEST_HARNESS_MAIN

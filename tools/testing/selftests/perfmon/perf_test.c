// SPDX-License-Identifier: GPL-2.0
/* Living beside perf_event: sharing the counters, and giving them back. */

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "fixtures.h"
#include "ring_reader.h"

#define FREE	SYSFS "pmu_desc/counters_free"
#define TOTAL	SYSFS "pmu_desc/counters"
#define LIMIT	SYSFS "max_counters"

/* An event that every PMU has, and that none has a counter of its own for. */
static int perf_general_in(int group, bool pinned, pid_t pid, int cpu)
{
	bool arm = !strcmp(read_text(SYSFS "pmu_desc/backend"), "pmuv3");
	struct perf_event_attr attr = {
		.size = sizeof(attr), .pinned = pinned, .exclude_kernel = 1, .exclude_hv = 1,
		.type = arm ? PERF_TYPE_RAW : PERF_TYPE_HARDWARE,
		.config = arm ? 0 : PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
		.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
	};

	return must(syscall(SYS_perf_event_open, &attr, pid, cpu, group, 0));
}

static int perf_general(bool pinned, pid_t pid, int cpu)
{
	return perf_general_in(-1, pinned, pid, cpu);
}

/* A pinned event that has lost its counter reads as the end of the file. */
static uint64_t time_running(int event)
{
	uint64_t values[2] = {};

	must(read(event, values, sizeof(values)));
	return values[1];
}

static bool is_counting(int event)
{
	uint64_t before = time_running(event);

	spin_for(MSEC);
	return time_running(event) > before;
}

static int perf_instructions(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .type = PERF_TYPE_HARDWARE, .disabled = 1,
		.config = PERF_COUNT_HW_INSTRUCTIONS, .exclude_kernel = 1, .exclude_hv = 1,
	};

	return must(syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0));
}

static __attribute_noinline__ void count_with_both(bool perf_first, uint64_t length,
						   uint64_t *by_perf, uint64_t *by_perfmon)
{
	int event = perf_instructions(), fd = counting_context(0, 1, INSTRUCTIONS);

	if (perf_first)
		ioctl(event, PERF_EVENT_IOC_ENABLE, 0);
	start_on_self(fd);
	if (!perf_first)
		ioctl(event, PERF_EVENT_IOC_ENABLE, 0);
	loop(length);
	stop(fd);
	ioctl(event, PERF_EVENT_IOC_DISABLE, 0);

	*by_perfmon = read_pmd(fd, 0);
	must(read(event, by_perf, sizeof(*by_perf)));
	close(event);
	close(fd);
}

TEST_F(exact, both_count_the_same_loop_in_either_order)
{
	for (int perf_first = 0; perf_first <= 1; perf_first++) {
		uint64_t perf, perfmon, perf_extra, perfmon_extra;

		count_with_both(perf_first, 1000, &perf, &perfmon);
		count_with_both(perf_first, 1000, &perf, &perfmon);
		perf_extra = perf - 1000;
		perfmon_extra = perfmon - 1000;
		EXPECT_LE(perf_extra, 500);
		EXPECT_LE(perfmon_extra, 500);

		count_with_both(perf_first, 20 * MILLION, &perf, &perfmon);
		EXPECT_COUNT(20 * MILLION + perf_extra, perf);
		EXPECT_COUNT(20 * MILLION + perfmon_extra, perfmon);
	}
}

TEST_F(exact, perf_multiplexes_around_a_loan_and_gets_it_back)
{
	int total = read_number(TOTAL), events[32];
	int fd = counting_context(0, read_number(FREE), INSTRUCTIONS);
	uint64_t before;

	pin(0, 0);
	for (int i = 0; i < total; i++)
		events[i] = perf_general(false, 0, -1);
	start_on_self(fd);
	loop(100 * MILLION);
	stop(fd);
	EXPECT_BETWEEN(100 * MILLION, read_pmd(fd, 0), 100 * MILLION + 200 + slack(100 * MILLION));
	EXPECT_EQ(0, read_timed(fd, 0, 0, 0).reg_flags);

	close(fd);
	before = time_running(events[0]);
	spin_for(50 * MSEC);
	EXPECT_GE(time_running(events[0]) - before, 25 * MSEC);
}

TEST_F(pmu, one_counter_stays_with_perf)
{
	int total = read_number(TOTAL), free = read_number(FREE);
	int fd = counting_context(0, free, CYCLES);

	EXPECT_BETWEEN(total - 2, free, total - 1);
	EXPECT_EQ(-EBUSY, pfm_attach(counting_context(0, total, CYCLES), 0, gettid()));
	start_on_self(fd);
	EXPECT_EQ(-EBUSY, pfm_attach(counting_context(0, 1, CYCLES), 0, gettid()));
	EXPECT_EQ(-EBUSY, pfm_attach(counting_context(PFM_FL_SYSTEM_WIDE, 1, CYCLES), 0, 0));

	/* A PMC that is first written now cannot grow the loan, and changes nothing. */
	EXPECT_EQ(-EBUSY, write_pmc(fd, 0, free, event_code(CYCLES, USER)));
	EXPECT_EQ(0, write_pmc(fd, 0, 0, event_code(CYCLES, USER)));
	loop(MILLION);
	EXPECT_EQ(0, read_timed(fd, 0, 0, 0).reg_flags);
}

TEST_F(pmu, threads_share_one_loan)
{
	int free = read_number(FREE);
	pid_t threads[4];

	for (int i = 0; i < 4; i++) {
		threads[i] = spawn_stopped(sleep_forever, NULL);
		EXPECT_EQ(0, pfm_attach(counting_context(0, free, CYCLES), 0, threads[i]));
	}
	EXPECT_EQ(free, read_number(FREE));
	for (int i = 0; i < 4; i++)
		kill_and_reap(threads[i]);
}

TEST_F(pmu, pinned_events_keep_their_counters)
{
	int before = read_number(FREE), free;
	int first = perf_general(true, -1, 0), second = perf_general(true, -1, 0);

	pin(0, 0);
	free = read_number(FREE);
	EXPECT_BETWEEN(before - 2, free, before - 1);
	EXPECT_EQ(-EBUSY, pfm_attach(counting_context(0, free + 1, CYCLES), 0, gettid()));
	EXPECT_EQ(0, pfm_attach(counting_context(0, free, CYCLES), 0, gettid()));
	EXPECT_TRUE(is_counting(first));
	EXPECT_TRUE(is_counting(second));
}

/* An ordinary user's context with every counter, on a thread that spins on CPU 0. */
struct hog {
	int fd;
	pid_t target;
};

static struct hog start_hog(void)
{
	struct hog hog;

	pin(0, 0);
	must(seteuid(NOBODY));
	hog.fd = counting_context(PFM_FL_PUBLISH, read_number(FREE), CYCLES);
	must(seteuid(0));
	must(write_pmd(hog.fd, 0, PFM_PMD_TASK_CLOCK, 0));
	hog.target = spawn_stopped(spin_forever, NULL);
	must(pfm_attach(hog.fd, 0, hog.target));
	must(start(hog.fd));
	return hog;
}

/* Lets it run until it has been enabled for @ns longer. */
static struct pfarg_pmd_timed run_hog(struct hog *hog, uint64_t ns)
{
	uint64_t until = read_status(hog->fd).time_enabled + ns;

	for (resume(hog->target); read_status(hog->fd).time_enabled < until;)
		usleep(5000);
	interrupt(hog->target);
	return read_timed(hog->fd, 0, 0, 0);
}

static void expect_recall(struct __test_metadata *_metadata, int (*take)(int *fds))
{
	struct hog hog = start_hog();
	struct pfarg_pmd_timed before = run_hog(&hog, 20 * MSEC), during, after;
	int fds[3], count = take(fds);

	EXPECT_EQ(0, before.reg_flags);
	during = run_hog(&hog, 20 * MSEC);
	EXPECT_EQ(before.reg_value, during.reg_value);
	EXPECT_EQ(PFM_REGFL_INCOMPLETE, during.reg_flags);
	EXPECT_EQ(during.reg_time_enabled - before.reg_time_enabled, during.reg_time_missed);
	EXPECT_EQ(before.reg_time_counted, during.reg_time_counted);
	EXPECT_EQ(during.reg_time_missed, read_status(hog.fd).time_missed);
	/* Software counters borrow nothing, and miss nothing. */
	EXPECT_EQ(0, read_timed(hog.fd, 0, 0, PFM_PMD_TASK_CLOCK).reg_flags);

	while (count--)
		close(fds[count]);
	do {
		after = run_hog(&hog, 20 * MSEC);
	} while (after.reg_value == during.reg_value && within(500));
	EXPECT_EQ(after.reg_time_missed, run_hog(&hog, 20 * MSEC).reg_time_missed);
	kill_and_reap(hog.target);
}

static int take_by_pinned_events(int *fds)
{
	for (int i = 0; i < 2; i++)
		fds[i] = perf_general(true, -1, 0);
	must(is_counting(fds[0]) && is_counting(fds[1]) ? 0 : -EBUSY);
	return 2;
}

TEST_F(pmu, roots_pinned_events_recall_a_users_loan)
{
	expect_recall(_metadata, take_by_pinned_events);
}

static int take_by_pinned_group(int *fds)
{
	struct perf_event_attr clock = {
		.size = sizeof(clock), .type = PERF_TYPE_SOFTWARE, .pinned = 1, .disabled = 1,
	};

	fds[0] = must(syscall(SYS_perf_event_open, &clock, -1, 0, -1, 0));
	for (int i = 1; i <= 2; i++)
		fds[i] = perf_general_in(fds[0], false, -1, 0);
	must(ioctl(fds[0], PERF_EVENT_IOC_ENABLE, 0));
	must(is_counting(fds[2]) ? 0 : -EBUSY);
	return 3;
}

TEST_F(pmu, so_does_a_pinned_group_with_a_software_leader)
{
	expect_recall(_metadata, take_by_pinned_group);
}

TEST_F(pmu, a_starved_cpu_context_gets_the_counters_that_another_leaves)
{
	int first = counting_context(PFM_FL_SYSTEM_WIDE, 1, CYCLES);
	int second = counting_context(PFM_FL_SYSTEM_WIDE, 1, CYCLES), starved;
	uint64_t missed, later;
	char usual[16];

	snprintf(usual, sizeof(usual), "%ld", read_number(LIMIT));
	must(pfm_attach(first, 0, 0) ?: pfm_attach(second, 0, 0) ?: start(first) ?: start(second));
	ASSERT_EQ(0, write_text(LIMIT, "1"));
	usleep(1000);
	starved = read_status(first).time_missed ? first : second;
	close(starved == first ? second : first);
	missed = read_status(starved).time_missed;
	usleep(1000);
	later = read_status(starved).time_missed;
	ASSERT_EQ(0, write_text(LIMIT, usual));

	EXPECT_GT(missed, 0);
	EXPECT_EQ(missed, later);
}

static int take_by_cpu_context(int *fds)
{
	fds[0] = counting_context(PFM_FL_SYSTEM_WIDE, 2, CYCLES);
	must(pfm_attach(fds[0], 0, 0));
	must(start(fds[0]));
	loop(MILLION);
	must(read_timed(fds[0], 0, 0, 1).reg_flags ? -EBUSY : 0);
	return 1;
}

TEST_F(pmu, roots_cpu_context_recalls_a_users_loan)
{
	expect_recall(_metadata, take_by_cpu_context);
}

TEST_F(pmu, a_refused_attach_disturbs_nobody)
{
	int greedy = counting_context(PFM_FL_SYSTEM_WIDE, read_number(TOTAL), CYCLES);
	struct hog hog = start_hog();

	resume(hog.target);
	for (int i = 0; i < 20; i++, usleep(1000))
		EXPECT_EQ(-EBUSY, pfm_attach(greedy, 0, 0));
	interrupt(hog.target);
	EXPECT_EQ(0, read_status(hog.fd).time_missed);
	kill_and_reap(hog.target);
}

static void expect_no_recall(struct __test_metadata *_metadata, int fd)
{
	int first = perf_general(true, 0, -1), second = perf_general(true, 0, -1);

	EXPECT_FALSE(is_counting(first) && is_counting(second));
	EXPECT_EQ(0, read_timed(fd, 0, 0, 0).reg_flags);
}

TEST_F(pmu, roots_loan_is_not_recalled)
{
	int fd = counting_context(0, read_number(FREE), CYCLES);

	start_on_self(fd);
	expect_no_recall(_metadata, fd);
}

TEST_F(pmu, a_users_pinned_event_recalls_nothing)
{
	int fd;

	become_nobody();
	fd = counting_context(0, read_number(FREE), CYCLES);
	start_on_self(fd);
	expect_no_recall(_metadata, fd);
}

TEST_F(pmu, the_administrator_caps_the_loan)
{
	int fd = counting_context(0, 2, CYCLES), busy;
	uint64_t missed;
	char usual[16];

	snprintf(usual, sizeof(usual), "%ld", read_number(LIMIT));
	EXPECT_EQ(-EINVAL, write_text(LIMIT, "99"));
	EXPECT_EQ(-EINVAL, write_text(LIMIT, "many"));
	start_on_self(fd);

	ASSERT_EQ(0, write_text(LIMIT, "1\n"));
	busy = pfm_attach(counting_context(0, 1, CYCLES), 0, gettid());
	ASSERT_EQ(0, write_text(LIMIT, usual));

	EXPECT_EQ(-EBUSY, busy);
	missed = read_status(fd).time_missed;
	EXPECT_GT(missed, 0);
	loop(MILLION);
	EXPECT_EQ(missed, read_status(fd).time_missed);
}

static bool perf_can_map(size_t pages)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1,
	};
	int event = must(syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0));
	void *ring = mmap(NULL, pages * getpagesize(), PROT_READ, MAP_SHARED, event, 0);

	close(event);
	return ring != MAP_FAILED && !munmap(ring, pages * getpagesize());
}

/* It grows with the CPUs, as the rings of a following context do. */
TEST(rings_draw_on_perfs_allowance_of_locked_memory)
{
	struct pfm_ring_arg arg = { .data_size = 128 * getpagesize() };
	char kib[16];
	int fd;

	limit_locked_memory(0);
	snprintf(kib, sizeof(kib), "%d", 129 * getpagesize() / 1024);
	must(write_text(ALLOWANCE, kib));
	become_nobody();

	fd = create_ring(PFM_FL_FOLLOW, &arg);
	ASSERT_GE(fd, 0);
	EXPECT_EQ(-ENOMEM, create_ring(0, &arg));
	EXPECT_FALSE(perf_can_map(2));
	close(fd);
	EXPECT_TRUE(perf_can_map(129));
	EXPECT_GE(create_ring(PFM_FL_FOLLOW, &arg), 0);
}

TEST_HARNESS_MAIN

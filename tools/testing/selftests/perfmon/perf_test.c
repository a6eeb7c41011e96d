// SPDX-License-Identifier: GPL-2.0
/* Living beside perf_event: counting the same work, and sharing its allowance. */

#include "beside_perf.h"
#include "fixtures.h"
#include "ring_reader.h"

static __attribute_noinline__ void count_with_both(bool perf_first, uint64_t length,
						   uint64_t *by_perf, uint64_t *by_perfmon)
{
	struct perf_event_attr attr = { .config = PERF_COUNT_HW_INSTRUCTIONS, .disabled = 1 };
	int event = perf_open(attr, -1), fd = counting_context(0, 1, INSTRUCTIONS);

	if (perf_first)
		ioctl(event, PERF_EVENT_IOC_ENABLE, 0);
	start_on_self(fd);
	if (!perf_first)
		ioctl(event, PERF_EVENT_IOC_ENABLE, 0);
	loop(length);
	stop(fd);
	ioctl(event, PERF_EVENT_IOC_DISABLE, 0);

	*by_perfmon = read_pmd(fd, 0);
	*by_perf = perf_read(event).count;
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

/* Its events go on and off around the context's counters, and move between the others. */
TEST_F(exact, perf_multiplexes_around_a_context_that_stays_exact)
{
	struct perf_event_attr attr = { .config = PERF_COUNT_HW_INSTRUCTIONS };
	int total = read_number(SYSFS "pmu_desc/counters") + 2, events[MAX_EVENTS];
	int fd = counting_context(0, 2, INSTRUCTIONS);

	for (int i = 0; i < total; i++)
		events[i] = perf_open(attr, -1);
	start_on_self(fd);
	loop(200 * MILLION);
	stop(fd);
	EXPECT_BETWEEN(200 * MILLION, read_pmd(fd, 0), 200 * MILLION + 200 + slack(200 * MILLION));
	EXPECT_EQ(0, read_timed(fd, 0, 0, 0).reg_flags);
	for (int i = 0; i < total; i++)
		EXPECT_BETWEEN(1, perf_read(events[i]).count, 200 * MILLION);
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

/* Otherwise closing the leader leaves the new member with a pointer to freed memory. */
TEST_F(smp, no_event_joins_a_group_that_has_lost_its_cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK,
	};
	int leader = must(syscall(SYS_perf_event_open, &attr, -1, 1, -1, 0));

	must(syscall(SYS_perf_event_open, &attr, -1, 1, leader, 0));
	unplug_and_plug_cpu1();
	EXPECT_EQ(-1, syscall(SYS_perf_event_open, &attr, -1, 1, leader, 0));
	EXPECT_EQ(ENODEV, errno);
}

TEST_HARNESS_MAIN

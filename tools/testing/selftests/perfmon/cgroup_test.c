// SPDX-License-Identifier: GPL-2.0
/* Contexts of a CPU that are limited to a cgroup. */

#include <stdio.h>
#include <sys/stat.h>

#include "sampling.h"

#define ROOT		"/sys/fs/cgroup"
#define OURS		ROOT "/perfmon-test"
#define BELOW		OURS "/below"
#define WORK		(10 * MILLION)

static int open_ours(void)
{
	mkdir(OURS, 0755);
	mkdir(BELOW, 0755);
	return must(open(OURS, O_RDONLY | O_DIRECTORY));
}

static int limit(int fd, int cgroup)
{
	return pfm_write(fd, 0, PFM_RW_CGROUP, &cgroup, sizeof(cgroup));
}

static int limited(int fd)
{
	int cgroup = open_ours();

	must(limit(fd, cgroup));
	close(cgroup);
	return fd;
}

static void start_on_cpu(int fd, int cpu)
{
	must(pfm_attach(fd, 0, cpu));
	must(start(fd));
}

static void join(const char *cgroup)
{
	char path[64];

	snprintf(path, sizeof(path), "%s/cgroup.procs", cgroup);
	must(write_text(path, "0"));
}

static void work_below(void *unused)
{
	join(BELOW);
	for (int i = 0; i < 40; i++) {
		loop(WORK / 40);
		leave_cpu();
	}
}

TEST_F(exact, only_the_threads_of_the_cgroup_are_counted)
{
	int fd = limited(new_context(PFM_FL_SYSTEM_WIDE));
	struct pfarg_pmd_timed timed;
	pid_t rival;

	pin(0, 0);
	program(fd, 0, 0, INSTRUCTIONS);
	start_on_cpu(fd, 0);
	rival = spawn(spin_forever, NULL);
	reap(spawn(work_below, NULL));
	loop(WORK);
	kill_and_reap(rival);

	timed = read_timed(fd, 0, 0, 0);
	EXPECT_BETWEEN(WORK - slack(WORK), timed.reg_value, WORK + slack(WORK) + 50000);
	EXPECT_EQ(0, timed.reg_flags & PFM_REGFL_STATUS);
	EXPECT_EQ(timed.reg_time_enabled, timed.reg_time_counted);
}

/* The thread makes no switch between a move and its work. */
TEST_F(exact, a_running_thread_is_counted_from_its_move_and_until_the_next)
{
	int fd = limited(new_context(PFM_FL_SYSTEM_WIDE));

	pin(0, 0);
	program(fd, 0, 0, INSTRUCTIONS);
	start_on_cpu(fd, 0);
	loop(WORK);
	EXPECT_EQ(PFM_REGFL_NOT_COUNTED, read_timed(fd, 0, 0, 0).reg_flags & PFM_REGFL_STATUS);
	join(OURS);
	loop(WORK / 100);
	join(ROOT);
	loop(WORK);
	EXPECT_BETWEEN(WORK / 100 - slack(WORK), read_pmd(fd, 0), WORK / 100 + slack(WORK) + 50000);
}

TEST_F(source, only_its_threads_are_sampled)
{
	struct ring ring = roomy_ring(PFM_FL_SYSTEM_WIDE, PFM_RING_SWITCH);
	uint64_t samples = 0;
	struct record record;
	pid_t child;

	pin(0, 0);
	start_on_cpu(arm(limited(ring.fd), every(variant->pmd, PERIOD / 5)), 0);
	child = spawn(work_below, NULL);
	spin_for(10 * MSEC);
	reap(child);
	while (ring_next(&ring, &record)) {
		samples += record.type == PERF_RECORD_SAMPLE;
		/* A thread that has been reaped has no number. */
		if (record.tid && record.tid != -1)
			ASSERT_EQ(child, record.tid);
	}
	EXPECT_GE(samples, 1);
}

static void move_about(void *monitored)
{
	int fd = new_context(0);

	join(OURS);
	must(write_pmd(fd, 0, PFM_PMD_MIGRATIONS, 0));
	if (monitored)
		start_on_self(fd);
	for (int i = 0; i < 3; i++) {
		pin(0, 1);
		pin(0, 0);
	}
	join(ROOT);
}

/* Whether or not the thread has a context of its own. */
TEST_F(smp, a_migration_counts_where_its_thread_arrives)
{
	int fd = limited(new_context(PFM_FL_SYSTEM_WIDE));

	pin(0, 0);
	must(write_pmd(fd, 0, PFM_PMD_MIGRATIONS, 0));
	start_on_cpu(fd, 1);
	reap(spawn(move_about, NULL));
	reap(spawn(move_about, &fd));
	pin(0, 1);
	EXPECT_EQ(6, read_pmd(fd, PFM_PMD_MIGRATIONS));
}

TEST(a_cgroup_is_given_once_and_before_all_else)
{
	int cgroup = open_ours(), fd = new_context(PFM_FL_SYSTEM_WIDE), two[] = { cgroup, cgroup };

	EXPECT_EQ(-EINVAL, limit(new_context(0), cgroup));
	EXPECT_EQ(-EBUSY, limit(clock_context(PFM_FL_SYSTEM_WIDE), cgroup));
	EXPECT_EQ(-EBADF, limit(fd, fd));
	EXPECT_EQ(-EBADF, limit(fd, -1));
	EXPECT_EQ(-EINVAL, pfm_write(fd, 0, PFM_RW_CGROUP, two, sizeof(two)));
	EXPECT_EQ(-EINVAL, pfm_read(fd, 0, PFM_RW_CGROUP, two, sizeof(*two)));
	must(pfm_attach(fd, 0, 0));
	EXPECT_EQ(-EBUSY, limit(fd, cgroup));
	must(detach(fd));
	EXPECT_EQ(0, limit(fd, cgroup));
	EXPECT_EQ(-EBUSY, limit(fd, cgroup));
}

TEST(a_cgroup_can_be_removed_while_it_is_monitored)
{
	int fd = limited(new_context(PFM_FL_SYSTEM_WIDE));

	must(write_pmd(fd, 0, CLOCK, 0));
	start_on_cpu(fd, 0);
	sleep_until((!rmdir(BELOW) || errno == ENOENT) && !rmdir(OURS));
	leave_cpu();
	EXPECT_EQ(0, read_pmd(fd, CLOCK));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* libperfmon, called as its manual's example does not. */
#include <errno.h>
#include <perfmon/attach.h>
#include <perfmon/context.h>
#include <perfmon/ring.h>
#include <perfmon/syscalls.h>
#include <perfmon/system.h>
#include <sys/resource.h>

#include "../loop.h"
#include "kselftest_harness.h"

static int create_nothing(pid_t tid, void *data, struct perfmon_error *err)
{
	/* A callback may take it for granted that there is one. */
	err->code = ENOTTY;
	return -ENOTTY;
}

TEST(a_failure_needs_nowhere_to_be_described)
{
	struct perfmon_attach_request request = { .create = create_nothing };
	char program[] = "/no/such", *argv[] = { program, NULL };
	struct perfmon_events events = {};
	struct perfmon_threads threads;
	struct perfmon_child child;
	struct perfmon_rings rings;

	EXPECT_EQ(-EIO, perfmon_fail(NULL, EIO, "unheard"));
	EXPECT_EQ(-ENOENT, perfmon_events_parse(&events, "cycels", NULL));
	EXPECT_EQ(-EINVAL, perfmon_context_create(~0, NULL, NULL));
	EXPECT_EQ(-EBADF, perfmon_attach_self(-1, NULL));
	EXPECT_EQ(-EBADF, perfmon_rings_map(&rings, -1, NULL));

	ASSERT_EQ(0, perfmon_child_fork(&child, argv, NULL, NULL));
	perfmon_ids_add(&request.pids, child.pid);
	EXPECT_EQ(-ENOTTY, perfmon_attach_threads(&request, &threads, NULL));
	EXPECT_EQ(-EBADF, perfmon_child_attach(&child, -1, NULL));
	EXPECT_EQ(-ENOENT, perfmon_child_exec(&child, NULL));

	setrlimit(RLIMIT_NOFILE, &(struct rlimit) { 0, 0 });
	EXPECT_EQ(-EMFILE, perfmon_child_fork(&child, argv, NULL, NULL));
}

static int count_a_loop(struct perfmon_events *events, struct perfmon_count *counts,
			struct perfmon_error *err)
{
	int fd = perfmon_context_create(0, NULL, err);
	int ret = perfmon_context_program(fd, events, err) ?: perfmon_attach_self(fd, err);

	if (ret)
		return ret;
	perfmon_sys_set_state(fd, 0, PFM_ST_START);
	loop(1000000);
	perfmon_sys_set_state(fd, 0, PFM_ST_STOP);
	return perfmon_context_read(fd, 0, events, counts, err);
}

TEST(events_that_share_a_counter_are_an_error)
{
	struct perfmon_events events = {};
	struct perfmon_count counts[3];
	struct perfmon_error err;

	ASSERT_EQ(0, perfmon_events_parse(&events, "instructions:u,instructions:k", &err));
	ASSERT_EQ(-EINVAL, count_a_loop(&events, counts, &err));
	EXPECT_NE(NULL, strstr(err.remedy, "perfmon_events_assign"));

	ASSERT_EQ(0, perfmon_events_assign(&events, 1, &err));
	ASSERT_EQ(0, perfmon_events_parse(&events, "cycles:k", &err));
	EXPECT_EQ(-EINVAL, count_a_loop(&events, counts, &err));
}

TEST(events_that_need_no_dealing_out_work_without_it)
{
	struct perfmon_events events = {};
	struct perfmon_count counts[3];
	struct perfmon_error err;

	ASSERT_EQ(0, perfmon_events_parse(&events, "migrations,instructions:u,task-clock", &err));
	ASSERT_EQ(0, count_a_loop(&events, counts, &err));
	EXPECT_EQ(0, counts[0].value);
	EXPECT_TRUE(counts[1].value >= 1000000 && counts[1].value < 1010000);
	EXPECT_EQ(counts[2].time_enabled, counts[2].value);
}

static int create_clock(pid_t tid, void *data, struct perfmon_error *err)
{
	return perfmon_context_create(PFM_FL_FOLLOW, NULL, err);
}

/* The parent of a vfork() takes no ptrace stop until its child has gone. */
static void get_stuck(void)
{
	if (!vfork()) {
		sleep(12);
		_exit(0);
	}
	_exit(0);
}

static void expect_left_alone(struct __test_metadata *_metadata, pid_t pid)
{
	int status;

	ASSERT_EQ(pid, waitpid(pid, &status, 0));
	EXPECT_EQ(0, status);
}

TEST(a_thread_that_does_not_stop_in_time_is_let_go)
{
	struct perfmon_attach_request request = { .create = create_clock };
	char program[] = "true", *argv[] = { program, NULL };
	struct perfmon_threads threads;
	struct perfmon_child child;
	struct perfmon_error err;

	ASSERT_EQ(0, perfmon_child_fork(&child, argv, get_stuck, &err));
	usleep(10000);
	EXPECT_EQ(-ETIMEDOUT, perfmon_child_attach(&child, -1, &err));
	expect_left_alone(_metadata, child.pid);

	ASSERT_EQ(0, perfmon_child_fork(&child, argv, get_stuck, &err));
	usleep(10000);
	perfmon_ids_add(&request.pids, child.pid);
	EXPECT_EQ(-ETIMEDOUT, perfmon_attach_threads(&request, &threads, &err));
	expect_left_alone(_metadata, child.pid);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/*
 * A caller whose structures are larger than the library's, in the calls that need
 * a kernel with perfmon. The library's own growth_test.c has the others.
 */
#include <perfmon/attach.h>
#include <perfmon/context.h>
#include <string.h>

#include "tap.h"

static struct perfmon_events events;

static int create(pid_t tid, void *data, struct perfmon_error *err)
{
	int fd = perfmon_context_create(PFM_FL_FOLLOW, NULL, err);

	return fd < 0 ? fd : perfmon_context_program(fd, &events, err) ?: fd;
}

TEST(a_larger_request_attaches_and_larger_counts_are_read)
{
	struct { struct perfmon_attach_request known; __u64 added; } request = {};
	struct { struct perfmon_count known; __u64 added; } counts[3];
	char program[] = "true", *argv[] = { program, NULL };
	struct perfmon_threads threads;
	struct perfmon_count usual[2];
	struct perfmon_child child;
	int fd;

	REQUIRE(!perfmon_events_parse(&events, "task-clock,page-faults", NULL));
	REQUIRE(!perfmon_child_fork(&child, argv, NULL, NULL));
	request.known.create = create;
	perfmon_ids_add(&request.known.pids, child.pid);
	REQUIRE(!perfmon_attach_threads_sized(&request.known, sizeof(request), &threads, NULL));
	REQUIRE(threads.nr == 1 && !perfmon_child_exec(&child, NULL));
	REQUIRE(waitpid(child.pid, NULL, 0) > 0);
	fd = threads.thread->fd;

	memset(counts, 0xff, sizeof(counts));
	REQUIRE(!perfmon_context_read(fd, PFM_READ_SNAPSHOT, &events, usual, NULL));
	REQUIRE(!perfmon_context_read_sized(fd, PFM_READ_SNAPSHOT, &events, counts, sizeof(*counts),
					    NULL));
	for (size_t i = 0; i < events.nr; i++) {
		CHECK(usual[i].value && counts[i].known.value == usual[i].value);
		CHECK(!counts[i].added);
	}
	CHECK(counts[2].known.value == ~0ULL);
}

int main(void)
{
	return tap_run();
}

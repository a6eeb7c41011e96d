// SPDX-License-Identifier: GPL-2.0
/*
 * A program as it was written for the first release, whose headers are in include/.
 * It passes each structure of that release through the library, with a guard behind
 * it that the library must neither change nor take for a field.
 */
#include <err.h>
#include <perfmon/attach.h>
#include <perfmon/context.h>
#include <perfmon/ring.h>
#include <perfmon/syscalls.h>
#include <perfmon/user_read.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define GUARD		0xa5
#define GUARD_SIZE	64
#define NR_EVENTS	2

static struct perfmon_error *error;
static struct perfmon_events *events;
static const unsigned char *guards[16];
static size_t nr_guards;

/* Returns @size bytes of zeros. */
static void *guarded(size_t size)
{
	unsigned char *bytes = calloc(1, size + GUARD_SIZE);

	guards[nr_guards++] = memset(bytes + size, GUARD, GUARD_SIZE);
	return bytes;
}

static bool guards_are_whole(void)
{
	for (size_t i = 0; i < nr_guards * GUARD_SIZE; i++)
		if (guards[i / GUARD_SIZE][i % GUARD_SIZE] != GUARD)
			return false;
	return true;
}

static int must(int ret)
{
	if (ret < 0)
		errx(1, "%s: %s", strerror(-ret), error->cause);
	return ret;
}

static void report(const char *name, bool holds)
{
	static int number;

	printf("%s %d %s\n", holds ? "ok" : "not ok", ++number, name);
}

static int create(pid_t tid, void *ring, struct perfmon_error *failure)
{
	int fd = must(perfmon_context_create(ring ? PFM_FL_USER_EVENTS : PFM_FL_FOLLOW, ring,
					     failure));

	return perfmon_context_program(fd, events, failure) ?: fd;
}

static bool has_counted(int fd)
{
	struct perfmon_count *counts = guarded(NR_EVENTS * sizeof(*counts));

	must(perfmon_context_read(fd, PFM_READ_SNAPSHOT, events, counts, error));
	return counts[0].value > 100 && !counts[0].flags && counts[1].value &&
	       counts[1].value == counts[1].time_enabled && !counts[1].flags;
}

static bool counts_a_command(bool as_running_thread)
{
	struct perfmon_attach_request *request = guarded(sizeof(*request));
	struct perfmon_threads *threads = guarded(sizeof(*threads));
	struct perfmon_child *child = guarded(sizeof(*child));
	char program[] = "true", *argv[] = { program, NULL };
	int fd;

	must(perfmon_child_fork(child, argv, NULL, error));
	if (as_running_thread) {
		request->create = create;
		must(perfmon_ids_add(&request->pids, child->pid));
		must(perfmon_attach_threads(request, threads, error));
		if (threads->nr != 1 || threads->thread->tid != child->pid)
			errx(1, "the wrong threads were attached to");
		fd = threads->thread->fd;
	} else {
		fd = must(create(0, NULL, error));
		must(perfmon_child_attach(child, fd, error));
	}
	must(perfmon_child_exec(child, error));
	return waitpid(child->pid, NULL, 0) > 0 && has_counted(fd);
}

static int count_event(const struct perf_event_header *record, void *found)
{
	*(int *)found += record->type == PFM_RECORD_USER_EVENT;
	return 0;
}

static bool reads_itself(void)
{
	struct pfm_ring_arg ring = {
		.data_size = getpagesize(),
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
	};
	struct perfmon_reader *reader = guarded(sizeof(*reader));
	struct perfmon_rings *rings = guarded(sizeof(*rings));
	int fd = must(create(0, &ring, error)), found = 0;
	uint64_t instructions = 0;

	must(perfmon_rings_map(rings, fd, error));
	must(perfmon_attach_self(fd, error));
	must(perfmon_sys_set_state(fd, 0, PFM_ST_START));
	must(perfmon_sys_event(0, PFM_EVENT_MARK, "here", 4));
	perfmon_reader_open(reader, fd);
	must(perfmon_reader_read(reader, 0, events->event[0].pmd.reg_num, 1, &instructions));
	must(perfmon_rings_drain(rings, count_event, &found));
	perfmon_rings_unmap(rings);
	return found == 1 && instructions;
}

int main(void)
{
	error = guarded(sizeof(*error));
	events = guarded(sizeof(*events));
	puts("1..6");
	report("an error is described", perfmon_events_parse(events, "cycels", error) == -ENOENT &&
	       error->code == ENOENT && strstr(error->remedy, "cycles"));
	must(perfmon_events_parse(events, "instructions:u,task-clock", error));
	must(perfmon_events_assign(events, 1, error));
	report("events are listed", events->nr == NR_EVENTS &&
	       !strcmp(events->event[1].name, "task-clock"));
	report("a command is counted", counts_a_command(false));
	report("a running process is counted", counts_a_command(true));
	report("its own ring and counter are read", reads_itself());
	perfmon_events_free(events);
	report("nothing is written behind a structure", guards_are_whole());
	return 0;
}

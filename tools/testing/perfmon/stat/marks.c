// SPDX-License-Identifier: GPL-2.0
/*
 * <perfmon/mark.h> and pfm mark, as a listener sees them.
 *
 *	marks idle		prints the instructions of a call that nobody hears
 *	marks listen COMMAND	prints the events of this process and of COMMAND
 */
#include <assert.h>
#include <err.h>
#include <perfmon/attach.h>
#include <perfmon/context.h>
#include <perfmon/mark.h>
#include <perfmon/record.h>
#include <perfmon/ring.h>
#include <perfmon/syscalls.h>
#include <pthread.h>
#include <stdio.h>

#define CALLS		100000
#define RING_SIZE	4096
#define SAMPLE_TYPE	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
/* Enough to take the ring round several times. */
#define NUMBERED	1000

#define SAME(ours, kernel) static_assert((ours) == (kernel), #ours)
SAME(PFM_MARK_SYS_EVENT, PFM_SYS_EVENT);
SAME(PFM_MARK_SYS_EVENT_WORD, PFM_SYS_EVENT_WORD);
SAME(PFM_MARK_TYPE_MARK, PFM_EVENT_MARK);
SAME(PFM_MARK_TYPE_BEGIN, PFM_EVENT_REGION_BEGIN);
SAME(PFM_MARK_TYPE_END, PFM_EVENT_REGION_END);
SAME(PFM_MARK_MAX_SIZE, PFM_EVENT_MAX_SIZE);

static struct perfmon_events events;
static struct perfmon_error error;

static int check(int ret)
{
	if (ret < 0)
		errx(1, "%s", error.cause);
	return ret;
}

static int watch_self(const char *event, int flags, const struct pfm_ring_arg *ring)
{
	int fd = check(perfmon_context_create(flags, ring, &error));

	check(perfmon_events_parse(&events, event, &error));
	check(perfmon_events_assign(&events, 1, &error));
	check(perfmon_context_program(fd, &events, &error));
	check(perfmon_attach_self(fd, &error));
	check(perfmon_sys_set_state(fd, 0, PFM_ST_START));
	return fd;
}

/* Called through a pointer, so that nothing is hoisted out of the loop. */
static void with_mark(void)
{
	pfm_mark("idle");
}

static void without_mark(void)
{
}

static long cost(int fd, void (*function)(void))
{
	struct perfmon_count before, after;

	asm("" : "+r"(function));
	check(perfmon_context_read(fd, 0, &events, &before, &error));
	for (int i = 0; i < CALLS; i++)
		function();
	check(perfmon_context_read(fd, 0, &events, &after, &error));
	return (after.value - before.value) / CALLS;
}

static void idle(void)
{
	int fd = watch_self("instructions", 0, NULL);

	with_mark();
	printf("%ld\n", cost(fd, with_mark) - cost(fd, without_mark));
}

static int print_event(const struct perf_event_header *header, void *unused)
{
	const struct perfmon_layout layout = { .sz = sizeof(layout), .sample_type = SAMPLE_TYPE };
	struct perfmon_record record = { .sz = sizeof(record) };

	check(perfmon_record_decode(&layout, header, header->size, &record));
	if (record.type == PFM_RECORD_USER_EVENT)
		printf("%u %.*s\n", record.payload.type, record.payload.size, record.payload.bytes);
	return 0;
}

static void *second_thread(void *unused)
{
	pfm_mark("thread");
	return NULL;
}

static void listen(const char *command)
{
	const struct pfm_ring_arg ring = {
		.data_size = RING_SIZE,
		.sample_type = SAMPLE_TYPE,
	};
	char text[2 * PFM_MARK_MAX_SIZE] = "";
	struct perfmon_rings rings;
	pthread_t thread;
	int fd;

	pfm_mark("before the listener");
	fd = watch_self("task-clock", PFM_FL_USER_EVENTS | PFM_FL_FOLLOW, &ring);
	check(perfmon_rings_map(&rings, fd, &error));

	errno = EDOM;
	pfm_region_begin("region");
	pfm_mark(memset(text, 'x', sizeof(text) - 1));
	pfm_region_end("region");
	if (errno != EDOM)
		errx(1, "errno changed");
	pthread_create(&thread, NULL, second_thread, NULL);
	pthread_join(thread, NULL);
	if (system(command))
		errx(1, "'%s' failed", command);

	for (int i = 0; i < NUMBERED; i++) {
		snprintf(text, sizeof(text), "number %d", i);
		pfm_mark(text);
		check(perfmon_rings_drain(&rings, print_event, NULL));
	}
}

int main(int argc, char **argv)
{
	if (argc == 3)
		listen(argv[2]);
	else
		idle();
	return 0;
}

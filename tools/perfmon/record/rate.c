// SPDX-License-Identifier: GPL-2.0
/*
 * A period can be changed only while the target is stopped, and a profiler
 * should not keep stopping it. So a frequency is turned into one fixed period
 * beforehand, from the event's rate in a little work of our own.
 */
#include <perfmon/attach.h>
#include <perfmon/context.h>
#include <perfmon/syscalls.h>
#include <stdlib.h>
#include <unistd.h>

#include "plan.h"
#include "util.h"

#define WORK_NS		(2 * NSEC_PER_MSEC)
#define WORK_ITEMS	1024

static int int_compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/* Sorting has loads, stores, calls and branches in everyday measure. */
static void work(void)
{
	__u64 until = now_ns() + WORK_NS;
	int items[WORK_ITEMS];

	do {
		for (size_t i = 0; i < ARRAY_SIZE(items); i++)
			items[i] = random();
		qsort(items, ARRAY_SIZE(items), sizeof(*items), int_compare);
	} while (now_ns() < until);
}

double measure_rate(const struct perfmon_event *event)
{
	char *name = xasprintf("r%llx:u", event->code);
	struct perfmon_events list = {};
	struct perfmon_count count;
	struct perfmon_error err;
	int fd = perfmon_context_create(0, NULL, &err);

	if (fd < 0 || perfmon_events_parse(&list, name, &err) ||
	    perfmon_events_assign(&list, 1, &err) || perfmon_context_program(fd, &list, &err) ||
	    perfmon_attach_self(fd, &err))
		die_error(&err);
	perfmon_sys_set_state(fd, 0, PFM_ST_START);
	work();
	if (perfmon_context_read(fd, 0, &list, &count, &err))
		die_error(&err);
	/* Unlike a close, this gives the counter back at once. */
	perfmon_sys_attach(fd, 0, PFM_NO_TARGET);
	close(fd);
	perfmon_events_free(&list);
	free(name);
	return count.time_counted ? (double)count.value * NSEC_PER_SEC / count.time_counted : 0;
}

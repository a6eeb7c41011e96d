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
#include "pmus.h"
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

static double rate_here(const char *name)
{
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
	return count.time_counted ? (double)count.value * NSEC_PER_SEC / count.time_counted : -1;
}

double measure_rate(const struct perfmon_event *event)
{
	int id = perfmon_event_pmu(event);
	char *name = id == PERFMON_ANY_PMU ? xasprintf("r%llx:u", event->code) :
		     xasprintf("%s/r%llx/u", pmu_get(id)->name, event->code);
	struct affinity before;
	double rate = -1;

	if (id == PERFMON_ANY_PMU)
		rate = rate_here(name);
	/* The CPU that pfm happens to be on may have another PMU, or none. */
	if (rate < 0) {
		affinity_save(&before);
		if (move_to_pmu(pmu_get(id == PERFMON_ANY_PMU ? 0 : id), &before) >= 0)
			rate = rate_here(name);
		affinity_restore(&before);
	}
	free(name);
	return rate;
}

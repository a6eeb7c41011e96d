// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/perf_event.h>
#include <perfmon/attach.h>
#include <perfmon/context.h>
#include <perfmon/syscalls.h>
#include <stdlib.h>
#include <unistd.h>

#include "pmus.h"
#include "probe.h"
#include "util.h"

static bool counts_here(const char *name)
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
	if (perfmon_context_read(fd, 0, &list, &count, &err))
		die_error(&err);
	/* Unlike a close, this gives the counter back at once. */
	perfmon_sys_attach(fd, 0, PFM_NO_TARGET);
	close(fd);
	perfmon_events_free(&list);
	return count.time_counted;
}

/* sysfs cannot say this of the fixed counters. */
bool probe_gets_counter(const struct perfmon_event *event)
{
	int id = perfmon_event_pmu(event);
	char *name = id == PERFMON_ANY_PMU ? xasprintf("r%llx:u", event->code) :
		     xasprintf("%s/r%llx/u", pmu_get(id)->name, event->code);
	bool counts = id == PERFMON_ANY_PMU && counts_here(name);
	struct affinity before;

	/* The CPU that pfm happens to be on may have another PMU, or none. */
	if (!counts) {
		affinity_save(&before);
		counts = move_to_pmu(pmu_get(id == PERFMON_ANY_PMU ? 0 : id), &before) >= 0 &&
			 counts_here(name);
		affinity_restore(&before);
	}
	free(name);
	return counts;
}

/* Golden Cove needs a second event in a group with the load's, and a driven event has no group. */
bool probe_refuses_data_source(const struct perfmon_event *event)
{
	const struct pfm_ring_arg ring = {
		.data_size = getpagesize(),
		.sample_type = PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_BRANCH_STACK,
	};
	int fd = perfmon_context_create(0, &ring, NULL), ret;
	struct pfarg_driven driven;

	if (fd < 0)
		return false;
	perfmon_event_describe(event, &driven);
	ret = perfmon_sys_write(fd, 0, PFM_RW_DRIVEN, &driven, sizeof(driven));
	close(fd);
	return ret == -ENODATA;
}

// SPDX-License-Identifier: GPL-2.0
/* Tries whether an event gets a counter, which sysfs cannot say of the fixed ones. */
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

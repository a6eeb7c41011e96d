// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Deals hardware events out to counters and sets, in the order of the list. */
#include <errno.h>
#include <perfmon/event.h>
#include <perfmon/system.h>
#include <stdio.h>

#include "internal.h"

/* The counters that the group which starts at @first needs. */
static unsigned int group_size(const struct perfmon_events *list, size_t first)
{
	unsigned int size = 0;

	for (size_t i = first; i < list->nr && (i == first || list->event[i].grouped); i++)
		size += list->event[i].kind == PERFMON_HARDWARE;
	return size;
}

static int fail_too_many(const struct perfmon_events *list, unsigned int max_sets,
			 struct perfmon_error *err)
{
	unsigned int needed = 0;
	char what[128];

	for (size_t i = 0; i < list->nr; i++)
		needed += list->event[i].kind == PERFMON_HARDWARE;
	if (max_sets == 1)
		snprintf(what, sizeof(what), "the events need %u", needed);
	else
		snprintf(what, sizeof(what), "%u events must fit in %u sets", needed, max_sets);
	return perfmon_fail_busy(err, what);
}

static int fail_group(const struct perfmon_event *first, unsigned int size,
		      struct perfmon_error *err)
{
	char what[256];

	snprintf(what, sizeof(what), "%s'%s' needs %u", size > 1 ? "the group of " : "",
		 first->name, size);
	return perfmon_fail_busy(err, what);
}

static void share_register(struct perfmon_events *list, struct perfmon_event *event)
{
	struct perfmon_event *first = list->event;

	while (first->kind != PERFMON_SOFTWARE || first->pmd.reg_num != event->pmd.reg_num)
		first++;
	event->pmd.reg_smpl_eventid = first->pmd.reg_smpl_eventid;
}

int perfmon_events_assign(struct perfmon_events *list, unsigned int max_sets,
			  struct perfmon_error *err)
{
	long long available = perfmon_sysfs_number("pmu_desc/counters_free");
	unsigned int used = 0;

	list->nr_sets = 1;
	list->nr_counters = 0;
	for (size_t i = 0; i < list->nr; i++) {
		struct perfmon_event *event = &list->event[i];
		unsigned int size = event->grouped ? 0 : group_size(list, i);

		if (size && size > available)
			return fail_group(event, size, err);
		if (size && used + size > available) {
			if (list->nr_sets++ >= max_sets)
				return fail_too_many(list, max_sets, err);
			used = 0;
		}
		if (event->kind == PERFMON_SOFTWARE) {
			share_register(list, event);
			continue;
		}
		event->pmd.reg_set = list->nr_sets - 1;
		event->pmd.reg_num = used++;
		if (used > list->nr_counters)
			list->nr_counters = used;
	}
	return 0;
}

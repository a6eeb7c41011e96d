// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Undoes the split of portable events into one part for each PMU. */
#include <stdlib.h>
#include <string.h>

#include "pmus.h"

static bool is_confined(const struct perfmon_event *event)
{
	return event->kind == PERFMON_HARDWARE && perfmon_event_pmu(event) != PERFMON_ANY_PMU;
}

static bool is_joinable(const struct perfmon_events *list, size_t index)
{
	const struct perfmon_event *event = &list->event[index], *first;
	size_t pmu = perfmon_event_pmu(event);

	if (!(WORD(event, FLAGS) & PERFMON_EVENT_PART) || pmu > index)
		return false;
	first = event - pmu;
	/* ":P" can make a driven event of one part, and not of the next. */
	if (event + 1 < list->event + list->nr && perfmon_event_pmu(event + 1) == (int)pmu + 1 &&
	    event[1].kind != event->kind)
		return false;
	return first->kind == event->kind && !perfmon_event_pmu(first) &&
	       first->pmc == event->pmc && !WORD(event, SECOND);
}

/* "cpu_core/cycles/u" becomes "cycles:u". */
static void drop_pmu(char *name)
{
	char *start = strchr(name, '/') + 1, *end = strrchr(name, '/');

	*end = end[1] ? ':' : '\0';
	memmove(name, start, strlen(start) + 1);
}

bool perfmon_events_join(struct perfmon_events *list)
{
	size_t kept = 0;

	for (size_t i = 0; i < list->nr; i++)
		if (is_confined(&list->event[i]) && !is_joinable(list, i))
			return false;
	for (size_t i = 0; i < list->nr; i++) {
		struct perfmon_event event = list->event[i];

		if (is_confined(&event) && perfmon_event_pmu(&event)) {
			free(event.name);
			continue;
		}
		if (is_confined(&event)) {
			drop_pmu(event.name);
			WORD(&event, PMU) = 0;
			WORD(&event, FLAGS) &= ~PERFMON_EVENT_PART;
		}
		event.pmd.reg_smpl_eventid = kept + 1;
		list->event[kept++] = event;
	}
	list->nr = kept;
	return true;
}

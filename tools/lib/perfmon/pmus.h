/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
/* The machine's PMUs, and what the library keeps about an event and its PMU. */
#ifndef PERFMON_PMUS_H
#define PERFMON_PMUS_H

#include <perfmon/event.h>
#include <perfmon/system.h>

#include "internal.h"

#define PERF_DEVICES	"/sys/bus/event_source/devices"

/* The words of an event's pmd.reg_reserved. */
enum {
	/* One more than the ID of its PMU, or 0 if it names none. */
	EVENT_WORD_PMU,
	/* Its PERFMON_EVENT_* flags. */
	EVENT_WORD_FLAGS,
	/* These four are as in struct pfarg_driven. An event that is not driven has them too. */
	EVENT_WORD_SOURCE,
	EVENT_WORD_SECOND,
	EVENT_WORD_PRECISE,
	EVENT_WORD_BRANCHES,
	/* It is precise only because of ":P". */
	EVENT_WORD_MAY_BE_IMPRECISE,
	/* The next is reg_frequency. */
};

#define WORD(event, name)	((event)->pmd.reg_reserved[EVENT_WORD_##name])

/* Indexed by ID. There are none without a PMU, or on a kernel that predates the list. */
struct pmu_list {
	unsigned int nr;
	char name[PFM_MAX_PMUS][PERFMON_PMU_NAME_SIZE];
};

__hidden void perfmon_pmus_read(struct pmu_list *pmus);
/* A number from the folder of the PMU @id, or of the first for PERFMON_ANY_PMU. */
__hidden long long perfmon_pmu_number(const struct pmu_list *pmus, int id, const char *file);

#endif /* PERFMON_PMUS_H */

// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* The events that the kernel counts by itself. */
#include <linux/perf_event.h>
#include <strings.h>

#include "driven.h"
#include "encoding.h"

static const struct software_event software[] = {
	{ "task-clock", "cpu-clock", "Time on a CPU",
	  PERF_COUNT_SW_TASK_CLOCK, PFM_PMD_TASK_CLOCK, PRIVILEGE_MODES },
	{ "context-switches", "cs", "Times switched out",
	  PERF_COUNT_SW_CONTEXT_SWITCHES, PFM_PMD_CONTEXT_SWITCHES, MODE_KERNEL },
	{ "cpu-migrations", "migrations", "Moves to another CPU",
	  PERF_COUNT_SW_CPU_MIGRATIONS, PFM_PMD_MIGRATIONS, MODE_KERNEL },
	{ "page-faults", "faults", "Page faults, minor and major",
	  PERF_COUNT_SW_PAGE_FAULTS, PFM_PMD_PAGE_FAULTS, PRIVILEGE_MODES },
	{ "minor-faults", NULL, "Page faults that read nothing from storage",
	  PERF_COUNT_SW_PAGE_FAULTS_MIN, 0, PRIVILEGE_MODES },
	{ "major-faults", NULL, "Page faults that waited for storage",
	  PERF_COUNT_SW_PAGE_FAULTS_MAJ, 0, PRIVILEGE_MODES },
	{ "alignment-faults", NULL, "Unaligned accesses that the kernel completed",
	  PERF_COUNT_SW_ALIGNMENT_FAULTS, 0, MODE_USER },
	{ "emulation-faults", NULL, "Instructions that the kernel emulated",
	  PERF_COUNT_SW_EMULATION_FAULTS, 0, MODE_USER },
	{ "cgroup-switches", NULL, "Switches to a thread of another cgroup",
	  PERF_COUNT_SW_CGROUP_SWITCHES, 0, MODE_KERNEL },
};

const struct software_event *perfmon_software_find(const char *name)
{
	for (const struct software_event *e = software; e < software + ARRAY_SIZE(software); e++)
		if (!strcasecmp(name, e->name) || (e->synonym && !strcasecmp(name, e->synonym)))
			return e;
	return NULL;
}

void perfmon_software_each(perfmon_name_fn fn, void *data)
{
	for (const struct software_event *e = software; e < software + ARRAY_SIZE(software); e++) {
		const struct perfmon_name name = {
			e->name, e->synonym, e->description, PERFMON_NAME_SOFTWARE,
		};

		fn(&name, data);
	}
}

// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "pmus.h"
#include "util.h"

static struct pmu pmus[PFM_MAX_PMUS];
static unsigned int nr_pmus;

static void add_pmu(char *folder)
{
	struct pmu *pmu = &pmus[nr_pmus++];
	char list[4096];

	pmu->folder = folder;
	perfmon_ids_parse(&pmu->cpus, pmu_line(pmu, "cpus", list, sizeof(list)), true);
}

unsigned int pmu_count(void)
{
	static bool known;

	if (known)
		return nr_pmus;
	known = true;
	while (nr_pmus < PFM_MAX_PMUS &&
	       perfmon_pmu_name(nr_pmus, pmus[nr_pmus].name, PERFMON_PMU_NAME_SIZE) > 0)
		add_pmu(xasprintf("pmus/%s", pmus[nr_pmus].name));
	/* An older kernel drives one PMU, and does not name it. */
	if (!nr_pmus && perfmon_has_pmu()) {
		snprintf(pmus->name, sizeof(pmus->name), "cpu");
		add_pmu(xstrdup("pmu_desc"));
	}
	return nr_pmus;
}

const struct pmu *pmu_get(unsigned int id)
{
	if (id >= pmu_count())
		die("cannot read " PERFMON_SYSFS "/pmus");
	return &pmus[id];
}

char *pmu_line(const struct pmu *pmu, const char *file, char *text, size_t size)
{
	perfmon_read_line(text, size, PERFMON_SYSFS "/%s/%s", pmu->folder, file);
	return text;
}

long long pmu_number(const struct pmu *pmu, const char *file)
{
	char *name = xasprintf("%s/%s", pmu->folder, file);
	long long number = perfmon_sysfs_number(name);

	free(name);
	return number;
}

static bool is_part_of(const struct perfmon_event *event, size_t pmu)
{
	return perfmon_event_flags(event) & PERFMON_EVENT_PART &&
	       perfmon_event_pmu(event) == (int)pmu;
}

size_t event_parts(const struct perfmon_events *list, size_t index)
{
	size_t nr = 0;

	while (index + nr < list->nr && is_part_of(&list->event[index + nr], nr))
		nr++;
	return nr ?: 1;
}

char *event_total_name(const struct perfmon_event *part)
{
	const char *name = strchr(part->name, '/') + 1, *end = strrchr(part->name, '/');

	return xasprintf("%.*s%s%s", (int)(end - name), name, end[1] ? ":" : "", end + 1);
}

void affinity_save(struct affinity *affinity)
{
	if (sched_getaffinity(0, sizeof(affinity->mask), affinity->mask))
		die("cannot tell which CPUs pfm may use: %m");
}

void affinity_restore(const struct affinity *affinity)
{
	if (sched_setaffinity(0, sizeof(affinity->mask), affinity->mask))
		die("cannot go back to the CPUs that pfm was given: %m");
}

bool affinity_has(const struct affinity *affinity, int cpu)
{
	return CPU_ISSET_S(cpu, sizeof(affinity->mask), affinity->mask);
}

bool move_to_cpu(int cpu)
{
	struct affinity only = {};

	CPU_SET_S(cpu, sizeof(only.mask), only.mask);
	return !sched_setaffinity(0, sizeof(only.mask), only.mask);
}

int move_to_pmu(const struct pmu *pmu, const struct affinity *preferred)
{
	for (size_t i = 0; i < 2 * pmu->cpus.nr; i++) {
		int cpu = pmu->cpus.id[i % pmu->cpus.nr];

		if ((i >= pmu->cpus.nr || affinity_has(preferred, cpu)) && move_to_cpu(cpu))
			return cpu;
	}
	return -1;
}

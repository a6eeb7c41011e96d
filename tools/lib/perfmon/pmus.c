// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Finds the machine's PMUs: one for each type of core. */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "pmus.h"

static long long number_of(const char *pmu, const char *file)
{
	char path[PERFMON_PMU_NAME_SIZE + 64];

	snprintf(path, sizeof(path), "pmus/%s/%s", pmu, file);
	return perfmon_sysfs_number(path);
}

void perfmon_pmus_read(struct pmu_list *pmus)
{
	DIR *folder = opendir(PERFMON_SYSFS "/pmus");
	struct pmu_list found = {};
	struct dirent *entry;

	while (folder && found.nr < PFM_MAX_PMUS && (entry = readdir(folder))) {
		size_t length = strlen(entry->d_name);

		if (*entry->d_name != '.' && length < PERFMON_PMU_NAME_SIZE)
			memcpy(found.name[found.nr++], entry->d_name, length);
	}
	if (folder)
		closedir(folder);

	/* A lone PMU can only have the ID 0, which saves most machines a read. */
	*pmus = found;
	for (unsigned int i = 0; i < found.nr && found.nr > 1; i++) {
		long long id = number_of(found.name[i], "id");

		if (id >= 0 && id < found.nr)
			memcpy(pmus->name[id], found.name[i], PERFMON_PMU_NAME_SIZE);
	}
}

long long perfmon_pmu_number(const struct pmu_list *pmus, int id, const char *file)
{
	char path[64];

	if (pmus->nr)
		return number_of(pmus->name[MAX(id, 0)], file);
	snprintf(path, sizeof(path), "pmu_desc/%s", file);
	return perfmon_sysfs_number(path);
}

int perfmon_pmu_name(unsigned int id, char *name, size_t size)
{
	struct pmu_list pmus;

	perfmon_pmus_read(&pmus);
	if (id >= pmus.nr)
		return -ENOENT;
	if ((size_t)snprintf(name, size, "%s", pmus.name[id]) >= size)
		return -ERANGE;
	return pmus.nr;
}

int perfmon_event_pmu(const struct perfmon_event *event)
{
	__u64 word = event->pmd.reg_reserved[EVENT_WORD_PMU];

	return word && word <= PFM_MAX_PMUS ? (int)word - 1 : PERFMON_ANY_PMU;
}

unsigned int perfmon_event_flags(const struct perfmon_event *event)
{
	return event->pmd.reg_reserved[EVENT_WORD_FLAGS];
}

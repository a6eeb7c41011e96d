/* SPDX-License-Identifier: GPL-2.0 */
/* The machine's PMUs, one for each type of core, and the events that are split over them. */
#ifndef PFM_PMUS_H
#define PFM_PMUS_H

#include <perfmon/attach.h>
#include <perfmon/event.h>
#include <perfmon/system.h>
#include <sched.h>

/* As many CPUs as Linux can have. */
#define MAX_CPUS	8192

struct pmu {
	char name[PERFMON_PMU_NAME_SIZE];
	/* Under PERFMON_SYSFS. */
	char *folder;
	/* Those that were online when pfm first asked. */
	struct perfmon_ids cpus;
};

/* 0 on a machine without hardware counters. */
unsigned int pmu_count(void);
const struct pmu *pmu_get(unsigned int id);
/* A line or a number from the PMU's folder. The line is empty on failure, the number negative. */
char *pmu_line(const struct pmu *pmu, const char *file, char *text, size_t size);
long long pmu_number(const struct pmu *pmu, const char *file);

/* The events from @index on whose counts add up to one total: 1 unless they are parts. */
size_t event_parts(const struct perfmon_events *list, size_t index);
/* The name of a part without its PMU: "cycles:u" for "cpu_core/cycles/u". */
char *event_total_name(const struct perfmon_event *part);

struct affinity {
	cpu_set_t mask[MAX_CPUS / CPU_SETSIZE];
};

void affinity_save(struct affinity *affinity);
void affinity_restore(const struct affinity *affinity);
bool affinity_has(const struct affinity *affinity, int cpu);
/* Confines pfm to one CPU. False if it may not run there. */
bool move_to_cpu(int cpu);
/* Confines pfm to a CPU of @pmu, of @preferred if it can. Returns the CPU, or -1. */
int move_to_pmu(const struct pmu *pmu, const struct affinity *preferred);

#endif /* PFM_PMUS_H */

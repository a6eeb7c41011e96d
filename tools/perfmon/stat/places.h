/* SPDX-License-Identifier: GPL-2.0 */
/* The CPUs, cores, dies, sockets or nodes that each get a row of counts. */
#ifndef PFM_STAT_PLACES_H
#define PFM_STAT_PLACES_H

#include <perfmon/attach.h>

enum place_level {
	PLACE_NONE,
	PLACE_CPU,
	PLACE_CORE,
	PLACE_DIE,
	PLACE_SOCKET,
	PLACE_NODE,
};

#define PLACE_KEY_SIZE	4

struct place {
	/* As perf has it: "CPU3", "S0-D0-C1", "S0-D0", "S0" or "N0". */
	char *label;
	struct perfmon_ids cpus;
	/* What tells it from the others, and orders them. */
	int key[PLACE_KEY_SIZE];
};

struct places {
	enum place_level level;
	struct place *place;
	size_t nr;
};

/* Groups @cpus, which must be online. */
struct places places_of(enum place_level level, const struct perfmon_ids *cpus);
void places_free(struct places *places);
/* The position of the place that has @cpu. */
size_t places_find(const struct places *places, int cpu);
/* perf's word for a level, in headings and as a JSON key. */
const char *place_word(enum place_level level);
/* The room that its labels get in a table. */
int place_width(enum place_level level);
/* How many of the CPUs have @pmu. For PERFMON_ANY_PMU that is all. */
size_t place_cpus_with(const struct place *place, int pmu);

#endif /* PFM_STAT_PLACES_H */

// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "places.h"
#include "pmus.h"
#include "util.h"

#define CPU_FOLDER	"/sys/devices/system/cpu/cpu%d"

static const struct {
	const char *word;
	int width;
} levels[] = {
	[PLACE_CPU] = { "cpu", 7 },
	[PLACE_CORE] = { "core", 18 },
	[PLACE_DIE] = { "die", 12 },
	[PLACE_SOCKET] = { "socket", 6 },
	[PLACE_NODE] = { "node", 6 },
};

/* Only some architectures have dies, and the others have no such file or -1. */
static int topology_id(int cpu, const char *file, bool needed)
{
	char text[16];

	if (perfmon_read_line(text, sizeof(text), CPU_FOLDER "/topology/%s", cpu, file) && needed)
		die("cannot tell where CPU %d is: sysfs has no topology/%s for it\n"
		    "-A prints each CPU's counts.", cpu, file);
	return atoi(text) < 0 ? 0 : atoi(text);
}

/* A kernel without NUMA has no links to nodes. */
static int node_of(int cpu)
{
	char *pattern = xasprintf(CPU_FOLDER "/node[0-9]*", cpu);
	glob_t links;
	int node = 0;

	if (!glob(pattern, 0, NULL, &links)) {
		node = atoi(basename(links.gl_pathv[0]) + strlen("node"));
		globfree(&links);
	}
	free(pattern);
	return node;
}

static struct place locate(enum place_level level, int cpu)
{
	struct place place = {};
	int *key = place.key;

	if (level == PLACE_CPU || level == PLACE_NODE) {
		key[0] = level == PLACE_CPU ? cpu : node_of(cpu);
		place.label = xasprintf("%s%d", level == PLACE_CPU ? "CPU" : "N", key[0]);
		return place;
	}
	key[0] = topology_id(cpu, "physical_package_id", true);
	if (level == PLACE_SOCKET) {
		place.label = xasprintf("S%d", key[0]);
		return place;
	}
	key[1] = topology_id(cpu, "die_id", false);
	if (level == PLACE_DIE) {
		place.label = xasprintf("S%d-D%d", key[0], key[1]);
		return place;
	}
	key[2] = topology_id(cpu, "core_id", true);
	/* A device tree may number each cluster's cores from 0. Their first CPUs differ. */
	key[3] = topology_id(cpu, "thread_siblings_list", false);
	place.label = xasprintf("S%d-D%d-C%d", key[0], key[1], key[2]);
	return place;
}

static int by_key(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	for (size_t i = 0; i < PLACE_KEY_SIZE; i++)
		if (a->key[i] != b->key[i])
			return a->key[i] < b->key[i] ? -1 : 1;
	return 0;
}

struct places places_of(enum place_level level, const struct perfmon_ids *cpus)
{
	struct places places = { level, xcalloc(cpus->nr, sizeof(struct place)), 0 };

	for (size_t i = 0; i < cpus->nr && level != PLACE_NONE; i++) {
		struct place found = locate(level, cpus->id[i]), *place = places.place;

		while (place < places.place + places.nr && by_key(place, &found))
			place++;
		if (place < places.place + places.nr)
			free(found.label);
		else
			places.place[places.nr++] = found;
		if (perfmon_ids_add(&place->cpus, cpus->id[i]) < 0)
			must(NULL);
	}
	qsort(places.place, places.nr, sizeof(struct place), by_key);
	return places;
}

void places_free(struct places *places)
{
	for (size_t i = 0; i < places->nr; i++) {
		free(places->place[i].label);
		free(places->place[i].cpus.id);
	}
	free(places->place);
}

size_t places_find(const struct places *places, int cpu)
{
	size_t i = 0;

	while (i + 1 < places->nr && !perfmon_ids_has(&places->place[i].cpus, cpu))
		i++;
	return i;
}

const char *place_word(enum place_level level)
{
	return levels[level].word;
}

int place_width(enum place_level level)
{
	return levels[level].width;
}

size_t place_cpus_with(const struct place *place, int pmu)
{
	size_t nr = 0;

	if (pmu == PERFMON_ANY_PMU)
		return place->cpus.nr;
	for (size_t i = 0; i < place->cpus.nr; i++)
		nr += perfmon_ids_has(&pmu_get(pmu)->cpus, place->cpus.id[i]);
	return nr;
}

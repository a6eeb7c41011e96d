// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "constants.h"
#include "places.h"
#include "pmus.h"
#include "util.h"

#define CPUID_TSC	0x15
#define CPUID_BRAND	0x80000002
#define BRAND_LEAVES	3

/* @list is a file such as "online". */
static double count_places(const char *list, enum place_level level)
{
	struct perfmon_ids cpus = {};
	struct places places;
	char text[4096];
	double nr;

	if (perfmon_read_line(text, sizeof(text), "/sys/devices/system/cpu/%s", list) ||
	    perfmon_ids_parse(&cpus, text, true))
		return NAN;
	places = places_of(level, &cpus);
	nr = level ? places.nr : cpus.nr;
	places_free(&places);
	free(cpus.id);
	return nr;
}

static double num_cpus(int pmu)
{
	return count_places("present", PLACE_NONE);
}

static double num_cpus_online(int pmu)
{
	return count_places("online", PLACE_NONE);
}

static double num_cores(int pmu)
{
	return count_places("online", PLACE_CORE);
}

static double num_dies(int pmu)
{
	return count_places("online", PLACE_DIE);
}

static double num_packages(int pmu)
{
	return count_places("online", PLACE_SOCKET);
}

static double smt_on(int pmu)
{
	static double known = NAN;

	if (isnan(known))
		known = num_cores(pmu) < num_cpus_online(pmu);
	return known;
}

/*
 * Whether a count covers a whole core. With SMT, the formulas for that case need
 * events that count the sibling thread too, and perfmon has none, even for -a.
 */
static double core_wide(int pmu)
{
	return !smt_on(pmu);
}

static double has_pmem(int pmu)
{
	return !access("/sys/firmware/acpi/tables/NFIT", F_OK);
}

/* The operations that an Arm core can issue in a cycle. One that does not say has 0. */
static double issue_width(int pmu)
{
	char text[32] = "";

	if (pmu_count())
		perfmon_read_line(text, sizeof(text), "/sys/bus/event_source/devices/%s/caps/slots",
				  pmu_get(MAX(pmu, 0))->name);
	return strtod(text, NULL) ?: NAN;
}

static double system_tsc_freq(int pmu)
{
#ifdef __x86_64__
	unsigned int below, above, crystal, unused, brand[4 * BRAND_LEAVES + 1] = {};
	const char *nominal;
	double ghz;

	if (__get_cpuid(CPUID_TSC, &below, &above, &crystal, &unused) && below && above && crystal)
		return (double)crystal * above / below;
	/* Older parts tick at the rate in their name. */
	for (unsigned int i = 0, *word = brand; i < BRAND_LEAVES; i++, word += 4)
		__get_cpuid(CPUID_BRAND + i, &word[0], &word[1], &word[2], &word[3]);
	nominal = strchr((char *)brand, '@');
	if (nominal && strstr(nominal, "GHz") && sscanf(nominal, "@ %lf", &ghz) == 1)
		return ghz * NSEC_PER_SEC;
#endif
	return NAN;
}

static const struct {
	const char *name;
	/* NaN if the machine does not say. */
	double (*value)(int pmu);
} constants[] = {
	{ "core_wide", core_wide },
	{ "has_pmem", has_pmem },
	{ "num_cores", num_cores },
	{ "num_cpus", num_cpus },
	{ "num_cpus_online", num_cpus_online },
	{ "num_dies", num_dies },
	{ "num_packages", num_packages },
	{ "slots", issue_width },
	{ "smt_on", smt_on },
	{ "system_tsc_freq", system_tsc_freq },
};

int constant_find(const char *name, int pmu, double *value, struct perfmon_error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
		if (strcasecmp(name, constants[i].name))
			continue;
		*value = constants[i].value(pmu);
		if (isnan(*value))
			return perfmon_fail(err, ENODATA, "this machine does not tell #%s", name);
		return 0;
	}
	return perfmon_fail(err, ENOENT, "pfm does not know the constant #%.100s", name);
}

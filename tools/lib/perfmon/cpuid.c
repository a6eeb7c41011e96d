// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Says which processor this is, in the words of Linux's tables of events. */
#include <errno.h>
#include <perfmon/attach.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "pmus.h"
#include "tables.h"

#define MIDR_FILE	"/sys/devices/system/cpu/cpu%d/regs/identification/midr_el1"
/* The variant and, below it, the revision. */
#define MIDR_VERSION	0xf0000fULL

#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>

/* Both types of core of a hybrid processor give the same answer. */
static int read_cpu_id(int pmu, char id[PERFMON_CPU_ID_SIZE])
{
	unsigned int vendor[3], version, unused, family, model;

	if (!__get_cpuid(0, &unused, &vendor[0], &vendor[2], &vendor[1]) ||
	    !__get_cpuid(1, &version, &unused, &unused, &unused))
		return -ENOENT;
	family = version >> 8 & 0xf;
	model = (version >> 4 & 0xf) | (family >= 6 ? version >> 12 & 0xf0 : 0);
	family += family == 0xf ? version >> 20 & 0xff : 0;
	snprintf(id, PERFMON_CPU_ID_SIZE, "%.12s-%u-%X-%X", (char *)vendor, family, model,
		 version & 0xf);
	return 0;
}
#else
/* Only a CPU that is online has the file. */
static int read_cpu_id(int pmu, char id[PERFMON_CPU_ID_SIZE])
{
	struct perfmon_ids cpus = {};
	struct pmu_list pmus;
	int ret = -ENOENT;
	char list[4096];

	perfmon_pmus_read(&pmus);
	if (pmus.nr)
		perfmon_read_line(list, sizeof(list), PERFMON_SYSFS "/pmus/%s/cpus",
				  pmus.name[MAX(pmu, 0)]);
	else
		perfmon_read_line(list, sizeof(list), "/sys/devices/system/cpu/online");
	perfmon_ids_parse(&cpus, list, true);
	for (size_t i = 0; i < cpus.nr && ret; i++)
		ret = perfmon_read_line(id, PERFMON_CPU_ID_SIZE, MIDR_FILE, cpus.id[i]);
	free(cpus.id);
	return ret ? -ENOENT : 0;
}
#endif

int perfmon_cpu_id(int pmu, char *id, size_t size)
{
	const char *given = secure_getenv("PERFMON_CPUID");
	char text[PERFMON_CPU_ID_SIZE];

	if (given && *given) {
		if ((size_t)snprintf(text, sizeof(text), "%s", given) >= sizeof(text))
			return -ERANGE;
	} else if (pmu >= PFM_MAX_PMUS || read_cpu_id(pmu, text)) {
		return -ENOENT;
	}
	return (size_t)snprintf(id, size, "%s", perfmon_trim(text)) < size ? 0 : -ERANGE;
}

bool perfmon_cpu_is_arm(const char *id)
{
	return !strncasecmp(id, "0x", 2);
}

static bool midr_matches(__u64 midr, __u64 oldest)
{
	return !((midr ^ oldest) & ~MIDR_VERSION) && midr >= oldest;
}

bool perfmon_cpu_matches(const char *id, const char *pattern)
{
	char whole[256];
	regex_t regex;
	bool matches;

	if (perfmon_cpu_is_arm(id))
		return midr_matches(strtoull(id, NULL, 16), strtoull(pattern, NULL, 16));
	if (snprintf(whole, sizeof(whole), "^(%s)(-[0-9A-F])?$", pattern) >= (int)sizeof(whole) ||
	    regcomp(&regex, whole, REG_EXTENDED | REG_ICASE | REG_NOSUB))
		return false;
	matches = !regexec(&regex, id, 0, NULL, 0);
	regfree(&regex);
	return matches;
}

// SPDX-License-Identifier: GPL-2.0
#include <perfmon/system.h>
#include <unistd.h>

#include "cpu_model.h"
#include "util.h"

#ifdef __x86_64__
#include <cpuid.h>

char *cpu_model(void)
{
	unsigned int vendor[3], signature, family, model, unused;

	if (!__get_cpuid(0, &unused, &vendor[0], &vendor[2], &vendor[1]) ||
	    !__get_cpuid(1, &signature, &unused, &unused, &unused))
		return NULL;
	family = signature >> 8 & 0xf;
	model = signature >> 4 & 0xf;
	if (family == 0xf)
		family += signature >> 20 & 0xff;
	if (family >= 6)
		model |= signature >> 12 & 0xf0;
	return xasprintf("%.12s,%u,%u,%u", (char *)vendor, family, model, signature & 0xf);
}
#else
#define MIDR_PATH	"/sys/devices/system/cpu/cpu%ld/regs/identification/midr_el1"

/* A CPU that is offline has no such file. */
char *cpu_model(void)
{
	long nr = sysconf(_SC_NPROCESSORS_CONF);
	char midr[32];

	for (long cpu = 0; cpu < nr; cpu++)
		if (!perfmon_read_line(midr, sizeof(midr), MIDR_PATH, cpu))
			return xstrdup(midr);
	return NULL;
}
#endif

// SPDX-License-Identifier: GPL-2.0
/* The head of pfm check's report. It is meant to be posted, so it names no host and no user. */
#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "checks.h"
#include "text.h"
#include "util.h"

#define CPUID_HYPERVISOR_BIT	0x80000000
#define CPUID_HYPERVISOR_LEAF	0x40000000

static void __printf(2, 3) fact(const char *label, const char *format, ...)
{
	char text[1024], *printable;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	printable = text_printable(text);
	printf("%-14s %s\n", label, printable);
	free(printable);
}

static void setting(const char *label, const char *path)
{
	char text[256];

	fact(label, "%s", perfmon_read_line(text, sizeof(text), "%s", path) ? "none" : text);
}

/* The fields of /proc/cpuinfo that tell models and their errata apart, on x86, Arm and ia64. */
static bool identifies(const char *key)
{
	static const char * const keys[] = {
		"vendor_id", "cpu family", "model", "model name", "stepping", "microcode",
		"CPU implementer", "CPU variant", "CPU part", "CPU revision", "family", "revision",
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (!strcmp(key, keys[i]))
			return true;
	return false;
}

static void describe_cpu(int cpu)
{
	FILE *info = fopen("/proc/cpuinfo", "re");
	char *line = NULL, *text, key[32], value[128];
	size_t room = 0, size;
	FILE *out = must(open_memstream(&text, &size));
	int at = -1;

	while (info && getline(&line, &room, info) > 0) {
		if (sscanf(line, "%31[^:]: %127[^\n]", key, value) != 2)
			continue;
		for (char *end = strchr(key, '\0'); end > key && isspace((unsigned char)end[-1]);)
			*--end = '\0';
		if (!strcmp(key, "processor"))
			at = atoi(value);
		else if (at == cpu && identifies(key))
			fprintf(out, ", %s %s", key, value);
	}
	fclose(out);
	fact("CPU:", "%d%s", cpu, text);
	if (info)
		fclose(info);
	free(line);
	free(text);
}

static void describe_pmu(const struct pmu *pmu)
{
	long long fixed = pmu_number(pmu, "fixed_counters");
	char model[128], cpus[512];

	fact("PMU:", "%s (%s) on CPUs %s: %lld counters, %lld free, and %lld fixed", pmu->name,
	     pmu_line(pmu, "model", model, sizeof(model)),
	     pmu_line(pmu, "cpus", cpus, sizeof(cpus)),
	     pmu_number(pmu, "counters"), pmu_number(pmu, "counters_free"), fixed < 0 ? 0 : fixed);
	if (pmu->cpus.nr)
		describe_cpu(pmu->cpus.id[0]);
}

static void describe_hypervisor(void)
{
#ifdef __x86_64__
	unsigned int eax, ebx, ecx, edx, name[4] = {};

	__cpuid(1, eax, ebx, ecx, edx);
	if (!(ecx & CPUID_HYPERVISOR_BIT))
		return fact("Hypervisor:", "none");
	__cpuid(CPUID_HYPERVISOR_LEAF, eax, name[0], name[1], name[2]);
	fact("Hypervisor:", "%s", *name ? (char *)name : "one with no name");
#else
	char type[64];

	/* Here user mode cannot ask, but the platform's name usually gives one away. */
	perfmon_read_line(type, sizeof(type), "/sys/hypervisor/type");
	fact("Hypervisor:", "%s", *type ? type : "unknown; see the platform");
#endif
}

static void describe_platform(void)
{
	char vendor[128], product[128];

	perfmon_read_line(vendor, sizeof(vendor), "/sys/class/dmi/id/sys_vendor");
	if (perfmon_read_line(product, sizeof(product), "/sys/class/dmi/id/product_name"))
		perfmon_read_line(product, sizeof(product),
				  "/sys/firmware/devicetree/base/compatible");
	fact("Platform:", "%s%s%s", vendor, *vendor ? " " : "", *product ? product : "unknown");
}

void describe_machine(void)
{
	struct utsname kernel;
	char version[32];

	uname(&kernel);
	perfmon_read_line(version, sizeof(version), PERFMON_SYSFS "/version");
	fact("Versions:", "pfm " PFM_VERSION ", perfmon %s", version);
	fact("Kernel:", "%s %s %s", kernel.release, kernel.machine, kernel.version);
	describe_platform();
	describe_hypervisor();
	for (unsigned int id = 0; id < pmu_count(); id++)
		describe_pmu(pmu_get(id));
	if (!pmu_count())
		describe_cpu(0);
	setting("SMT:", "/sys/devices/system/cpu/smt/control");
	setting("NMI watchdog:", "/proc/sys/kernel/nmi_watchdog");
	setting("Paranoid:", access(PERFMON_SYSFS "/paranoid", F_OK) ?
		"/proc/sys/kernel/perf_event_paranoid" : PERFMON_SYSFS "/paranoid");
	setting("max_counters:", PERFMON_SYSFS "/max_counters");
	setting("Load:", "/proc/loadavg");
	fact("Run by:", "%s", geteuid() ? "an ordinary user" : "root");
}

// SPDX-License-Identifier: GPL-2.0
/* pfm info: what the machine has, what is free, and what this user may do. */
#include <errno.h>
#include <perfmon/context.h>
#include <perfmon/system.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "commands.h"
#include "pmus.h"
#include "trace/event.h"
#include "util.h"

static const char help[] =
	"Usage: pfm info\n"
	"Say what each PMU has, what is free, and why something is unavailable.\n";

static const struct option long_options[] = {
	{ "help", no_argument, NULL, 'h' },
	{}
};

static void item(const char *label, const char *value, const char *unit)
{
	printf("%-22s %s%s\n", label, value, unit);
}

static void sysfs_item(const char *label, const char *name, const char *unit)
{
	char value[512];

	if (!perfmon_read_line(value, sizeof(value), PERFMON_SYSFS "/%s", name))
		item(label, value, unit);
}

static void pmu_item(const struct pmu *pmu, const char *label, const char *file)
{
	char value[4096];

	if (*pmu_line(pmu, file, value, sizeof(value)))
		item(label, value, "");
}

static void explain_taken(const struct pmu *pmu)
{
	long long fixed = pmu_number(pmu, "fixed_counters");
	long long counters = pmu_number(pmu, "counters");
	long long available = pmu_number(pmu, "counters_free");
	long long cap = perfmon_sysfs_number("max_counters");
	char watchdog[8];

	if (cap >= 0 && cap < counters + MAX(fixed, 0)) {
		printf("%22s " PERFMON_SYSFS "/max_counters lets perfmon use %lld in all\n", "",
		       cap);
		counters = MIN(counters, cap);
	}
	if (available >= counters)
		return;
	perfmon_read_line(watchdog, sizeof(watchdog), "/proc/sys/kernel/nmi_watchdog");
	printf("%22s %lld held by %spinned perf events or system-wide contexts\n", "",
	       counters - available, atoi(watchdog) ? "the NMI watchdog, " : "");
}

static void print_pmu(const struct pmu *pmu)
{
	char why[256];

	item("PMU:", pmu->name, "");
	pmu_item(pmu, "Model:", "model");
	pmu_item(pmu, "CPUs:", "cpus");
	pmu_item(pmu, "Counters:", "counters");
	pmu_item(pmu, "Free counters:", "counters_free");
	explain_taken(pmu);
	pmu_item(pmu, "Fixed counters:", "fixed_counters");
	if (*pmu_line(pmu, "no_sampling", why, sizeof(why)))
		item("Sampling:", "no: ", why);
}

static void print_pmus(void)
{
	if (!pmu_count()) {
		sysfs_item("PMU:", "pmu_desc/model", "");
		sysfs_item("Why:", "pmu_desc/unavailable", "");
		return;
	}
	sysfs_item("Backend:", "pmu_desc/backend", "");
	for (unsigned int id = 0; id < pmu_count(); id++) {
		putchar('\n');
		print_pmu(pmu_get(id));
	}
	putchar('\n');
	sysfs_item("Counter width:", "pmu_desc/counter_width", " bits, extended to 64");
	sysfs_item("Shortest period:", "pmu_desc/min_period", " events");
	sysfs_item("Exact stops' margin:", "stop_margin", " events");
}

static void print_software(const struct perfmon_name *name, void *data)
{
	if (name->source == PERFMON_NAME_SOFTWARE)
		printf(" %s", name->name);
}

static void print_trace_unit(const char *label, const struct trace_unit *unit)
{
	char *reason = trace_unavailable(unit);

	item(label, reason ? "no: " : "yes", reason ?: "");
	free(reason);
}

static void verdict(const char *label, int ret, const struct perfmon_error *err)
{
	item(label, ret < 0 ? "no: " : "yes", ret < 0 ? err->cause : "");
	if (ret < 0 && *err->remedy)
		item("", err->remedy, "");
}

static void try_context(const char *label, int flags)
{
	struct perfmon_error err;
	int fd = perfmon_context_create(flags, NULL, &err);

	verdict(label, fd, &err);
	if (fd >= 0)
		close(fd);
}

static void try_kernel_mode(void)
{
	struct perfmon_events events = {};
	struct perfmon_error err;
	int ret;

	ret = perfmon_events_parse(&events, perfmon_has_pmu() ? "cycles:k" : "task-clock:uk", &err);
	if (ret == -EOPNOTSUPP)
		ret = perfmon_events_parse(&events, "task-clock:uk", &err);
	verdict("Kernel mode:", ret, &err);
	perfmon_events_free(&events);
}

int cmd_info(int argc, char **argv)
{
	struct perfmon_error err;

	next_option(argc, argv, "h", long_options, help);
	if (optind < argc)
		die_usage("unexpected argument '%s'", argv[optind]);
	if (perfmon_available(&err))
		die_error(&err);

	sysfs_item("perfmon version:", "version", "");
	sysfs_item("First system call:", "syscall", "");
	print_pmus();
	sysfs_item("Highest sample rate:", "max_sample_rate", " a second");
	printf("%-22s", "Software events:");
	perfmon_names_each(print_software, NULL);
	putchar('\n');
	item("Markers:", access(PERFMON_SYSFS "/markers", F_OK) ?
	     "no: the kernel was built without them" : "yes; see 'pfm list markers'", "");
	print_trace_unit("SPE:", &trace_units[0]);
	print_trace_unit("ETM:", &trace_units[1]);

	puts("\nThis user may monitor");
	try_context("Own threads:", 0);
	try_kernel_mode();
	try_context("Whole CPUs:", PFM_FL_SYSTEM_WIDE);
	return EXIT_SUCCESS;
}

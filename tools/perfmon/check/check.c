// SPDX-License-Identifier: GPL-2.0
/* pfm check: runs code of known length, and says whether this machine counts it correctly. */
#include "checks.h"
#include "commands.h"
#include "loop.h"
#include "verdict.h"

static const char help[] =
	"Usage: pfm check\n"
	"Count and sample loops of known length on each type of core, and say what is\n"
	"right, what is wrong and what the skid is. It takes under a minute, needs no\n"
	"privilege, and prints what a report of a bug needs.\n";

static const struct option long_options[] = {
	{ "help", no_argument, NULL, 'h' },
	{}
};

static void check_pmus(void)
{
	struct affinity allowed;
	int cpus[PFM_MAX_PMUS];
	bool reached_all = true;

	affinity_save(&allowed);
	for (unsigned int id = 0; id < pmu_count(); id++) {
		const struct pmu *pmu = pmu_get(id);

		cpus[id] = move_to_pmu(pmu, &allowed);
		if (cpus[id] < 0) {
			printf("\n%s\n", pmu->name);
			verdict(UNCHECKED, "everything",
				"its CPUs are offline, or outside pfm's cpuset");
			reached_all = false;
			continue;
		}
		printf("\n%s, on CPU %d\n", pmu->name, cpus[id]);
		check_counting(pmu);
		check_sampling(pmu);
		check_each_cpu(pmu, &allowed);
	}
	if (pmu_count() < 2)
		return;
	puts("\nMoving between the types of core");
	if (reached_all)
		check_moving(cpus);
	else
		verdict(UNCHECKED, "everything", "pfm cannot run on every type");
}

int cmd_check(int argc, char **argv)
{
	struct perfmon_error err;
	char why[256];

	next_option(argc, argv, "h", long_options, help);
	if (optind < argc)
		die_usage("unexpected argument '%s'", argv[optind]);
	if (perfmon_available(&err))
		die_error(&err);

	verdicts_begin();
	describe_machine();
	if (!pmu_count()) {
		perfmon_read_line(why, sizeof(why), PERFMON_SYSFS "/pmu_desc/unavailable");
		putchar('\n');
		verdict(UNCHECKED, "everything", "there is no PMU: %s", why);
	} else if (!have_known_loop) {
		putchar('\n');
		verdict(UNCHECKED, "everything", "pfm has no known loop for this architecture");
	} else {
		check_pmus();
	}
	return verdicts_end();
}

// SPDX-License-Identifier: GPL-2.0
/*
 * What perfmon and perf_event cost, side by side. Run it as root.
 * Documentation/dev-tools/perfmon/performance.rst has the method.
 */

#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "bench.h"

#define MAX_ROWS	64

static struct row {
	char name[32];
	bool has[2];
	bool in_bytes;
	double cost[2];
	double ipis[2];
} rows[MAX_ROWS];
static unsigned int nr_rows;

static struct row *row_named(const char *name)
{
	for (unsigned int i = 0; i < nr_rows; i++)
		if (!strcmp(rows[i].name, name))
			return &rows[i];
	if (nr_rows == MAX_ROWS)
		errx(1, "too many rows");
	snprintf(rows[nr_rows].name, sizeof(rows->name), "%s", name);
	return &rows[nr_rows++];
}

void report(const char *name, enum side side, double ns)
{
	struct row *row = row_named(name);

	row->has[side] = true;
	row->cost[side] = ns;
	row->ipis[side] = interrupts_per_run();
}

void report_bytes(const char *name, double bytes)
{
	report(name, PERFMON, bytes);
	row_named(name)->in_bytes = true;
}

static void print_row(const struct row *row, double scale)
{
	printf("%-24s", row->name);
	for (enum side side = PERF; side <= PERFMON; side++) {
		if (row->has[side])
			printf(" %10.1f", row->cost[side] * (row->in_bytes ? 1 : scale));
		else
			printf(" %10s", "-");
	}
	if (row->has[PERF] && row->has[PERFMON])
		printf(" %6.2f", row->cost[PERFMON] / row->cost[PERF]);
	else
		printf(" %6s", "-");
	printf(" %6.2f : %.2f\n", row->ipis[PERF], row->ipis[PERFMON]);
}

/* Children inherit both, so a yield is a switch and nothing else comes between. */
static void take_cpu(void)
{
	struct sched_param fifo = { .sched_priority = 1 };
	cpu_set_t here;

	CPU_ZERO(&here);
	CPU_SET(must(sched_getcpu()), &here);
	must(sched_setaffinity(0, sizeof(here), &here));
	must(sched_setscheduler(0, SCHED_FIFO, &fifo));
}

static void bench_both(void)
{
	bench_floors();
	bench_perfmon();
	let_hooks_go();
	bench_perf();
}

static void bench_crowds(void)
{
	bench_perfmon_in_crowds();
	let_hooks_go();
	bench_perf_chief_rows();
}

static const struct mode {
	const char *option;
	void (*run)(void);
	const char *what;
} modes[] = {
	{ "--trace", bench_trace, "the switches of SPE and ETM" },
	{ "--landing", bench_landing, "an exact stop, with the present stop_margin" },
	{ "--crowds", bench_crowds, "the chief rows, with 1 and 1,000 contexts on other threads" },
	{ "--unused", bench_floors, "a call, a switch, a fork and a fault, on any kernel" },
	{ NULL, bench_both }
};

static int explain(void)
{
	fputs("usage: bench [--icount] [MODE]\n"
	      "Reports cycles; or instructions, under an emulator whose clock counts them.\n"
	      "A mode measures this, and nothing else:\n", stderr);
	for (const struct mode *mode = modes; mode->option; mode++)
		fprintf(stderr, "  %-10s %s\n", mode->option, mode->what);
	return 2;
}

int main(int argc, char **argv)
{
	bool emulated = argc > 1 && !strcmp(argv[1], "--icount");
	const struct mode *mode = modes;
	double scale;

	while (mode->option && strcmp(argv[argc - 1], mode->option))
		mode++;
	if (argc > 1 + emulated + !!mode->option)
		return explain();

	take_cpu();
	let_hooks_go();
	measure_bare();
	mode->run();

	scale = emulated ? instructions_per_ns() : cycles_per_ns();
	printf("%-24s %10s %10s %6s %13s\n", emulated ? "instructions" : "cycles",
	       "perf", "perfmon", "ratio", "IPIs");
	for (unsigned int i = 0; i < nr_rows; i++)
		print_row(&rows[i], scale);
	return 0;
}

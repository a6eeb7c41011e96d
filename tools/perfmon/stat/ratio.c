// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "ratio.h"
#include "util.h"

static const struct rule {
	const char *event, *per;
	double factor;
	const char *unit;
} rules[] = {
	{ "cycles", "task-clock", 1, "GHz" },
	{ "instructions", "cycles", 1, "insn per cycle" },
	{ "branch-misses", "branches", 100, "% of all branches" },
	{ "cache-misses", "cache-references", 100, "% of all cache refs" },
	{ "L1-dcache-load-misses", "L1-dcache-loads", 100, "% of all L1-dcache accesses" },
	{ "LLC-load-misses", "LLC-loads", 100, "% of all LL-cache accesses" },
	{ "L1-icache-load-misses", "L1-icache-loads", 100, "% of all L1-icache accesses" },
	{ "dTLB-load-misses", "dTLB-loads", 100, "% of all dTLB cache accesses" },
	{ "iTLB-load-misses", "iTLB-loads", 100, "% of all iTLB cache accesses" },
	{ "L1-dcache-prefetch-misses", "L1-dcache-prefetches", 100,
	  "% of all L1-dcache prefetches" },
	{ "stalled-cycles-frontend", "cycles", 100, "% frontend cycles idle" },
	{ "stalled-cycles-backend", "cycles", 100, "% backend cycles idle" },
};

static bool is(const struct perfmon_event *event, const char *alias)
{
	return event && event->alias && !strcmp(event->alias, alias);
}

bool is_task_clock(const struct perfmon_event *event)
{
	return is(event, "task-clock");
}

/* The count of all runs, if it can go into a ratio, or -1. One with a hole in it cannot. */
static double usable(const struct column *column, const struct table *table, const struct row *row)
{
	struct reading reading = column_read(column, table, row, true);

	if (reading.count.flags & (PFM_REGFL_NOT_COUNTED | PFM_REGFL_INCOMPLETE))
		return -1;
	return reading.value * table->runs;
}

static bool count_alike(const struct column *left, const struct column *right)
{
	const struct perfmon_event *a = column_event(left), *b = column_event(right);

	return left->pmu == right->pmu && a->user == b->user && a->kernel == b->kernel &&
	       !((perfmon_event_flags(a) ^ perfmon_event_flags(b)) & PERFMON_EVENT_GUEST);
}

/* The count of @alias in the same modes and on the same cores as @like, or -1. */
static double find(const struct stat_options *options, const struct table *table,
		   const struct row *row, const char *alias, const struct column *like)
{
	for (size_t c = 0; c < options->columns.nr; c++) {
		const struct column *column = &options->columns.column[c];
		const struct perfmon_event *event = column_event(column);

		if (!is(event, alias))
			continue;
		/* The clock covers all cores, but the count knows the time on its own. */
		if (is_task_clock(event) && like->pmu != PERFMON_ANY_PMU)
			return column_read(like, table, row, true).count.time_enabled;
		if (is_task_clock(event) || count_alike(column, like))
			return usable(column, table, row);
	}
	return -1;
}

static struct ratio rate(double per_second)
{
	static const char * const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	size_t i;

	for (i = 0; i < ARRAY_SIZE(units) - 1 && per_second >= 1000; i++)
		per_second /= 1000;
	return (struct ratio){ per_second, units[i] };
}

struct ratio ratio_of(const struct stat_options *options, const struct table *table,
		      const struct row *row, const struct column *column)
{
	const struct perfmon_event *event = column_event(column);
	double value = event ? usable(column, table, row) : -1, per;

	if (value < 0 || !table->elapsed)
		return (struct ratio){};
	if (is_task_clock(event))
		return (struct ratio){ value / table->elapsed, "CPUs utilized" };
	for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
		per = is(event, rule->event) ? find(options, table, row, rule->per, column) : 0;
		if (per > 0)
			return (struct ratio){ rule->factor * value / per, rule->unit };
	}
	per = find(options, table, row, "task-clock", column);
	return per > 0 ? rate(value * NSEC_PER_SEC / per) : (struct ratio){};
}

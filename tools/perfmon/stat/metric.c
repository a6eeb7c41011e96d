// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "metric.h"
#include "util.h"

static const struct ratio {
	const char *event, *per;
	double factor;
	const char *unit;
} ratios[] = {
	{ "cycles", "task-clock", 1, "GHz" },
	{ "instructions", "cycles", 1, "insn per cycle" },
	{ "branch-misses", "branches", 100, "% of all branches" },
	{ "cache-misses", "cache-references", 100, "% of all cache refs" },
	{ "L1-dcache-load-misses", "L1-dcache-loads", 100, "% of all L1-dcache accesses" },
	{ "LLC-load-misses", "LLC-loads", 100, "% of all LL-cache accesses" },
	{ "stalled-cycles-frontend", "cycles", 100, "% frontend cycles idle" },
	{ "stalled-cycles-backend", "cycles", 100, "% backend cycles idle" },
};

static bool is(const struct perfmon_event *event, const char *alias)
{
	return event->alias && !strcmp(event->alias, alias);
}

bool is_task_clock(const struct perfmon_event *event)
{
	return is(event, "task-clock");
}

/* A count that can go into a ratio, or -1. One with a hole in it cannot. */
static double usable(const struct column *column, const struct row *row)
{
	if (column_count(column, row).flags & (PFM_REGFL_NOT_COUNTED | PFM_REGFL_INCOMPLETE))
		return -1;
	return column_value(column, row, true);
}

/* The count of @alias in the same modes and on the same cores as @like, or -1. */
static double find(const struct stat_options *options, const struct row *row, const char *alias,
		   const struct column *like)
{
	for (size_t c = 0; c < options->columns.nr; c++) {
		const struct column *column = &options->columns.column[c];
		const struct perfmon_event *event = column->event;

		if (!is(event, alias))
			continue;
		/* The clock covers all cores, but the count knows the time on its own. */
		if (is_task_clock(event) && like->pmu != PERFMON_ANY_PMU)
			return column_count(like, row).time_enabled;
		if (is_task_clock(event) ||
		    (column->pmu == like->pmu && event->user == like->event->user &&
		     event->kernel == like->event->kernel &&
		     !((perfmon_event_flags(event) ^ perfmon_event_flags(like->event)) &
		       PERFMON_EVENT_GUEST)))
			return usable(column, row);
	}
	return -1;
}

static struct metric rate(double per_second)
{
	static const char * const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	size_t i;

	for (i = 0; i < ARRAY_SIZE(units) - 1 && per_second >= 1000; i++)
		per_second /= 1000;
	return (struct metric){ per_second, units[i] };
}

struct metric metric_of(const struct stat_options *options, const struct table *table,
			const struct row *row, const struct column *column)
{
	const struct perfmon_event *event = column->event;
	double value = usable(column, row), per;

	if (value < 0 || !table->elapsed)
		return (struct metric){};
	if (is_task_clock(event))
		return (struct metric){ value / table->elapsed, "CPUs utilized" };
	for (const struct ratio *ratio = ratios; ratio < ratios + ARRAY_SIZE(ratios); ratio++) {
		per = is(event, ratio->event) ? find(options, row, ratio->per, column) : 0;
		if (per > 0)
			return (struct metric){ ratio->factor * value / per, ratio->unit };
	}
	per = find(options, row, "task-clock", column);
	return per > 0 ? rate(value * NSEC_PER_SEC / per) : (struct metric){};
}

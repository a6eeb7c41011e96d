// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "table.h"
#include "util.h"

void count_add(struct perfmon_count *sum, const struct perfmon_count *part)
{
	__u32 neither_ran = sum->flags & part->flags & PFM_REGFL_NOT_COUNTED;

	sum->value += part->value;
	sum->time_enabled += part->time_enabled;
	sum->time_counted += part->time_counted;
	sum->flags = ((sum->flags | part->flags) & ~PFM_REGFL_NOT_COUNTED) | neither_ran;
}

void count_subtract(struct perfmon_count *count, const struct perfmon_count *part)
{
	count->value -= MIN(count->value, part->value);
	count->time_enabled -= MIN(count->time_enabled, part->time_enabled);
	count->time_counted -= MIN(count->time_counted, part->time_counted);
	if (!count->value && !count->time_counted)
		count->flags |= PFM_REGFL_NOT_COUNTED;
	if (count->time_counted >= count->time_enabled)
		count->flags &= ~PFM_REGFL_MULTIPLEXED;
}

bool count_is_estimate(const struct perfmon_count *count, bool scale)
{
	return scale && (count->flags & PFM_REGFL_MULTIPLEXED) && count->time_counted;
}

long double count_value(const struct perfmon_count *count, bool scale)
{
	if (!count_is_estimate(count, scale))
		return count->value;
	return (long double)count->value * count->time_enabled / count->time_counted;
}

double count_share(const struct perfmon_count *count)
{
	if (!count->time_enabled)
		return count->flags & PFM_REGFL_NOT_COUNTED ? 0 : 100;
	return 100.0 * count->time_counted / count->time_enabled;
}

void spread_add(struct spread *spread, double value, unsigned int runs)
{
	double deviation = value - spread->mean;

	spread->mean += deviation / runs;
	spread->squares += deviation * (value - spread->mean);
}

double spread_percent(const struct spread *spread, unsigned int runs)
{
	if (runs < 2 || !spread->mean)
		return 0;
	return 100 * sqrt(spread->squares / (runs - 1) / runs) / fabs(spread->mean);
}

struct row *table_add_row(struct table *table, char *label, const struct place *place)
{
	struct perfmon_count *count = xcalloc(table->nr_events, sizeof(*count));

	for (size_t e = 0; e < table->nr_events; e++)
		count[e].flags = PFM_REGFL_NOT_COUNTED;
	table->row = xreallocarray(table->row, table->nr_rows + 1, sizeof(*table->row));
	table->row[table->nr_rows] = (struct row){ label, place, count, NULL };
	return &table->row[table->nr_rows++];
}

void table_add_run(struct table *total, const struct table *run)
{
	total->nr_events = run->nr_events;
	total->runs++;
	total->elapsed += run->elapsed;
	for (enum run_time time = 0; time < NR_TIMES; time++)
		total->time[time] += run->time[time];
	total->no_usage |= run->no_usage;
	spread_add(&total->elapsed_spread, run->elapsed, total->runs);

	for (size_t r = 0; r < run->nr_rows; r++) {
		const struct row *row = &run->row[r];

		if (r == total->nr_rows)
			table_add_row(total, row->label ? xstrdup(row->label) : NULL, row->place);
		for (size_t e = 0; e < run->nr_events; e++)
			count_add(&total->row[r].count[e], &row->count[e]);
	}
}

struct table table_since(const struct table *now, const struct table *before)
{
	struct table delta = {};

	table_add_run(&delta, now);
	delta.elapsed -= before->elapsed;
	delta.time[TIME_DURATION] -= before->time[TIME_DURATION];
	for (size_t r = 0; r < before->nr_rows; r++)
		for (size_t e = 0; e < before->nr_events; e++)
			count_subtract(&delta.row[r].count[e], &before->row[r].count[e]);
	return delta;
}

void table_rebase(struct table *table, const struct table *zero)
{
	for (size_t r = 0; r < zero->nr_rows; r++) {
		for (size_t e = 0; e < zero->nr_events; e++) {
			struct perfmon_count *count = &table->row[r].count[e];

			count_subtract(count, &zero->row[r].count[e]);
			/* A thread that has not run since has done exactly nothing. */
			if (!count->time_enabled)
				count->flags &= ~PFM_REGFL_NOT_COUNTED;
		}
	}
}

void table_free(struct table *table)
{
	for (size_t r = 0; r < table->nr_rows; r++) {
		free(table->row[r].label);
		free(table->row[r].count);
		free(table->row[r].spread);
	}
	free(table->row);
	*table = (struct table){};
}

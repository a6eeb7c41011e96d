// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>

#include "array.h"
#include "columns.h"
#include "pmus.h"
#include "util.h"

void columns_add(struct columns *columns, struct column column)
{
	columns->column = must(array_grow(columns->column, columns->nr, sizeof(column)));
	columns->column[columns->nr++] = column;
}

static void add_sum(struct columns *columns, const struct perfmon_events *events, size_t first,
		    size_t nr)
{
	const struct perfmon_event *event = &events->event[first];

	columns_add(columns, (struct column){
		.kind = COLUMN_EVENT,
		.name = nr > 1 ? event_total_name(event) : xstrdup(event->name),
		.pmu = nr > 1 ? PERFMON_ANY_PMU : perfmon_event_pmu(event),
		.events = events,
		.first = first,
		.nr = nr,
	});
}

void columns_add_events(struct columns *columns, const struct perfmon_events *events, size_t first,
			bool totals, bool parts)
{
	for (size_t nr; first < events->nr; first += nr) {
		nr = event_parts(events, first);
		if (totals || nr == 1)
			add_sum(columns, events, first, nr);
		for (size_t part = 0; part < nr && nr > 1 && parts; part++)
			add_sum(columns, events, first + part, 1);
	}
}

void columns_free(struct columns *columns)
{
	for (size_t c = 0; c < columns->nr; c++)
		free(columns->column[c].name);
	free(columns->column);
}

const struct perfmon_event *column_event(const struct column *column)
{
	return column->kind == COLUMN_EVENT ? &column->events->event[column->first] : NULL;
}

static struct perfmon_count sum_parts(const struct column *column, const struct row *row)
{
	struct perfmon_count sum = { .flags = PFM_REGFL_NOT_COUNTED };
	bool hole = false;

	if (perfmon_event_pmu(column_event(column)) == PERFMON_ANY_PMU)
		return row->count[column->first];
	for (size_t e = column->first; e < column->first + column->nr; e++) {
		const struct perfmon_count *part = &row->count[e];

		hole |= part->time_enabled && part->flags & PFM_REGFL_NOT_COUNTED;
		count_add(&sum, part);
	}
	/* Where the target never ran, exactly nothing happened. */
	if (!hole)
		sum.flags &= ~PFM_REGFL_NOT_COUNTED;
	/* It ran on a type of core without this event having a turn there. */
	else if (!(sum.flags & PFM_REGFL_NOT_COUNTED))
		sum.flags |= PFM_REGFL_INCOMPLETE;
	return sum;
}

static struct reading read_events(const struct column *column, const struct table *table,
				  const struct row *row, bool scale)
{
	struct reading reading = { .count = sum_parts(column, row), .supported = true };

	for (size_t e = column->first; e < column->first + column->nr; e++)
		reading.value += count_value(&row->count[e], scale);
	reading.value /= table->runs;
	reading.estimate = count_is_estimate(&reading.count, scale);
	return reading;
}

static struct reading read_time(enum run_time time, const struct table *table)
{
	__u64 duration = table->time[TIME_DURATION];
	bool known = time == TIME_DURATION || !table->no_usage;

	return (struct reading){
		.value = (long double)table->time[time] / table->runs,
		.count = {
			.value = table->time[time],
			.time_enabled = duration,
			.time_counted = known ? duration : 0,
			.flags = known ? 0 : PFM_REGFL_NOT_COUNTED,
		},
		.supported = true,
	};
}

/* Counts of different turns make sense together only if scaled, so they always are. */
static struct reading read_metric(const struct metric *metric, const struct table *table,
				  const struct row *row)
{
	double *values = xcalloc(metric->nr_inputs + 1, sizeof(*values));
	struct reading reading = read_time(TIME_DURATION, table);
	bool has_event = false;
	__u32 flags = 0;

	for (size_t i = 0; i < metric->nr_inputs; i++) {
		const struct metric_input *input = &metric->input[i];
		struct perfmon_count count = input->event ? row->count[input->position] :
							    read_time(input->time, table).count;

		/* Formulas have times in seconds. */
		values[i] = count_value(&count, true) / table->runs;
		values[i] /= input->event ? 1 : NSEC_PER_SEC;
		flags |= count.flags;
		if (input->event &&
		    (!has_event || count_share(&count) < count_share(&reading.count)))
			reading.count = count;
		has_event |= !!input->event;
	}
	/* Adding 0 turns a negative zero into the plain one. */
	reading.value = flags & PFM_REGFL_NOT_COUNTED ? NAN :
			metric->scale * formula_value(metric->formula, values) + 0.0;
	reading.count.flags = flags;
	reading.estimate = metric->split || flags & (PFM_REGFL_MULTIPLEXED | PFM_REGFL_INCOMPLETE);
	free(values);
	return reading;
}

struct reading column_read(const struct column *column, const struct table *table,
			   const struct row *row, bool scale)
{
	if (column->kind == COLUMN_EVENT)
		return read_events(column, table, row, scale);
	if (column->kind == COLUMN_TIME)
		return read_time(column->time, table);
	if (column->kind == COLUMN_METRIC && column->metric->formula)
		return read_metric(column->metric, table, row);
	return (struct reading){ .count.flags = PFM_REGFL_NOT_COUNTED };
}

void columns_add_run(const struct columns *columns, struct table *total, const struct table *run,
		     bool scale)
{
	for (size_t r = 0; r < run->nr_rows; r++) {
		struct row *row = &total->row[r];

		row->spread = row->spread ?: xcalloc(columns->nr, sizeof(*row->spread));
		for (size_t c = 0; c < columns->nr; c++)
			spread_add(&row->spread[c],
				   column_read(&columns->column[c], run, &run->row[r], scale).value,
				   total->runs);
	}
}

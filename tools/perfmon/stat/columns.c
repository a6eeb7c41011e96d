// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "columns.h"
#include "pmus.h"
#include "util.h"

static void add_column(struct columns *columns, const struct perfmon_events *events, size_t first,
		       size_t nr)
{
	const struct perfmon_event *event = &events->event[first];

	columns->column[columns->nr++] = (struct column){
		.name = nr > 1 ? event_total_name(event) : xstrdup(event->name),
		.event = event,
		.first = first,
		.nr = nr,
		.pmu = nr > 1 ? PERFMON_ANY_PMU : perfmon_event_pmu(event),
	};
}

struct columns columns_of(const struct perfmon_events *events, bool totals, bool parts)
{
	struct columns columns = { xcalloc(2 * events->nr, sizeof(struct column)), 0 };

	for (size_t first = 0, nr; first < events->nr; first += nr) {
		nr = event_parts(events, first);
		if (totals || nr == 1)
			add_column(&columns, events, first, nr);
		for (size_t part = 0; part < nr && nr > 1 && parts; part++)
			add_column(&columns, events, first + part, 1);
	}
	return columns;
}

void columns_free(struct columns *columns)
{
	for (size_t c = 0; c < columns->nr; c++)
		free(columns->column[c].name);
	free(columns->column);
}

struct perfmon_count column_count(const struct column *column, const struct row *row)
{
	struct perfmon_count sum = { .flags = PFM_REGFL_NOT_COUNTED };
	bool hole = false;

	if (perfmon_event_pmu(column->event) == PERFMON_ANY_PMU)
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

long double column_value(const struct column *column, const struct row *row, bool scale)
{
	long double value = 0;

	for (size_t e = column->first; e < column->first + column->nr; e++)
		value += count_value(&row->count[e], scale);
	return value;
}

void columns_add_run(const struct columns *columns, struct table *total, const struct table *run,
		     bool scale)
{
	for (size_t r = 0; r < run->nr_rows; r++) {
		struct row *row = &total->row[r];

		row->spread = row->spread ?: xcalloc(columns->nr, sizeof(*row->spread));
		for (size_t c = 0; c < columns->nr; c++)
			spread_add(&row->spread[c],
				   column_value(&columns->column[c], &run->row[r], scale),
				   total->runs);
	}
}

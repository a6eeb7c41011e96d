/* SPDX-License-Identifier: GPL-2.0 */
/* What pfm stat prints for each row of a table, and how that comes from the counts. */
#ifndef PFM_STAT_COLUMNS_H
#define PFM_STAT_COLUMNS_H

#include <perfmon/event.h>

#include "metric.h"
#include "table.h"

enum column_kind {
	/* One event, or its sum over the types of core. */
	COLUMN_EVENT,
	/* An event of -d that the PMU lacks. */
	COLUMN_LACKING,
	COLUMN_TIME,
	COLUMN_METRIC,
};

struct column {
	enum column_kind kind;
	char *name;
	/* The one PMU that it is about, or PERFMON_ANY_PMU. */
	int pmu;
	/* The list, the position of the first event whose count it adds, and their number. */
	const struct perfmon_events *events;
	size_t first, nr;
	enum run_time time;
	const struct metric *metric;
};

struct columns {
	struct column *column;
	size_t nr;
};

/* What a column has in a row. */
struct reading {
	/* The mean over the runs. A metric's may be NaN. */
	long double value;
	/* The raw sum and the flags. A metric has the times of its least counted event. */
	struct perfmon_count count;
	bool supported, estimate;
};

/* Takes the column's name. */
void columns_add(struct columns *columns, struct column column);
/*
 * Adds the events from @first on. One that every PMU counts a part of gets its
 * total if @totals, and its parts if @parts.
 */
void columns_add_events(struct columns *columns, const struct perfmon_events *events, size_t first,
			bool totals, bool parts);
void columns_free(struct columns *columns);

/* The first of a column's events, or NULL if it is of another kind. */
const struct perfmon_event *column_event(const struct column *column);
/* Each part is scaled by its own times, so no type of core stands for another. */
struct reading column_read(const struct column *column, const struct table *table,
			   const struct row *row, bool scale);
/* Notes the values of @run in the spreads of @total, to which it has just been added. */
void columns_add_run(const struct columns *columns, struct table *total, const struct table *run,
		     bool scale);

#endif /* PFM_STAT_COLUMNS_H */

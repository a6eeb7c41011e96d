/* SPDX-License-Identifier: GPL-2.0 */
/* What pfm stat prints of its events: each by itself, or summed over the types of core. */
#ifndef PFM_STAT_COLUMNS_H
#define PFM_STAT_COLUMNS_H

#include <perfmon/event.h>

#include "table.h"

struct column {
	char *name;
	/* The first of the events whose counts it adds, its position, and their number. */
	const struct perfmon_event *event;
	size_t first, nr;
	/* The one PMU that it is about, or PERFMON_ANY_PMU. */
	int pmu;
};

struct columns {
	struct column *column;
	size_t nr;
};

/* An event that every PMU counts a part of gets its total if @totals, and its parts if @parts. */
struct columns columns_of(const struct perfmon_events *events, bool totals, bool parts);
void columns_free(struct columns *columns);

/* The column's raw count and times in a row, with the flags of the whole. */
struct perfmon_count column_count(const struct column *column, const struct row *row);
/* Its value. Each part is scaled by its own times, so no type of core stands for another. */
long double column_value(const struct column *column, const struct row *row, bool scale);
/* Notes the values of @run in the spreads of @total, to which it has just been added. */
void columns_add_run(const struct columns *columns, struct table *total, const struct table *run,
		     bool scale);

#endif /* PFM_STAT_COLUMNS_H */

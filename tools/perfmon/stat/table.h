/* SPDX-License-Identifier: GPL-2.0 */
/* The counts of an interval, a run or several runs. */
#ifndef PFM_STAT_TABLE_H
#define PFM_STAT_TABLE_H

#include <perfmon/context.h>

#include "places.h"
#include "times.h"

/* The mean of a series and its squared deviations, by Welford's method. */
struct spread {
	double mean, squares;
};

/* One thread, one place or everything. */
struct row {
	/* "name-tid", the place's label or NULL. */
	char *label;
	const struct place *place;
	/* For each event, the sum over the runs. */
	struct perfmon_count *count;
	/* For each column, or NULL until columns_add_run(). */
	struct spread *spread;
};

struct table {
	struct row *row;
	size_t nr_rows, nr_events;
	unsigned int runs;
	/* Nanoseconds, summed over the runs. */
	__u64 elapsed, time[NR_TIMES];
	/* Some run's command did not end, and so its user and system times are unknown. */
	bool no_usage;
	struct spread elapsed_spread;
};

/* Adds a row in which nothing is counted, and takes @label. It moves the others. */
struct row *table_add_row(struct table *table, char *label, const struct place *place);
/* Adds one run to @total, which is empty or has the same rows. */
void table_add_run(struct table *total, const struct table *run);
/* What was counted between @before, which may be empty, and @now. */
struct table table_since(const struct table *now, const struct table *before);
/* Takes away what had been counted at @zero, which may be empty. */
void table_rebase(struct table *table, const struct table *zero);
void table_free(struct table *table);

void count_add(struct perfmon_count *sum, const struct perfmon_count *part);
void count_subtract(struct perfmon_count *count, const struct perfmon_count *part);
/* Whether the count would be scaled up to all of its time. */
bool count_is_estimate(const struct perfmon_count *count, bool scale);
long double count_value(const struct perfmon_count *count, bool scale);
/* The percentage of its time that the count covers. */
double count_share(const struct perfmon_count *count);

/* @runs includes this one. */
void spread_add(struct spread *spread, double value, unsigned int runs);
/* The standard deviation of the mean, as a percentage of the mean. */
double spread_percent(const struct spread *spread, unsigned int runs);

#endif /* PFM_STAT_TABLE_H */

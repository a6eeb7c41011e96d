/* SPDX-License-Identifier: GPL-2.0 */
/* The figure that goes beside a count, such as instructions per cycle. */
#ifndef PFM_STAT_RATIO_H
#define PFM_STAT_RATIO_H

#include "options.h"
#include "table.h"

struct ratio {
	double value;
	/* NULL if there is no such figure. */
	const char *unit;
};

/* @event may be NULL. */
bool is_task_clock(const struct perfmon_event *event);
struct ratio ratio_of(const struct stat_options *options, const struct table *table,
		      const struct row *row, const struct column *column);

#endif /* PFM_STAT_RATIO_H */

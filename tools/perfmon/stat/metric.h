/* SPDX-License-Identifier: GPL-2.0 */
/* A metric of the tables, worked out for this machine down to the counts that it needs. */
#ifndef PFM_STAT_METRIC_H
#define PFM_STAT_METRIC_H

#include <perfmon/event.h>

#include "formula.h"
#include "times.h"

struct metric_input {
	/* An event as the library parsed it by itself, or NULL for a time. */
	const struct perfmon_event *event;
	/* From metrics_place() on, where the list that is counted has it. */
	size_t position;
	enum run_time time;
};

struct metric {
	/* As it is printed, with its PMU and modes. */
	char *name;
	char *unit;
	/* From the formula's value to that unit. */
	double scale;
	/* The one PMU that it is about, or PERFMON_ANY_PMU. */
	int pmu;
	/* NULL if the metric cannot be had. */
	struct formula *formula;
	struct metric_input *input;
	size_t nr_inputs;
	/* Its events do not fit one set, so they count at different times. */
	bool split;
};

#endif /* PFM_STAT_METRIC_H */

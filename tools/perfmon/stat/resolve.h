/* SPDX-License-Identifier: GPL-2.0 */
/* From a metric as the tables define it to the events that this machine must count for it. */
#ifndef PFM_STAT_RESOLVE_H
#define PFM_STAT_RESOLVE_H

#include <perfmon/metric.h>

#include "metric.h"

/* The metrics of one PMU. */
struct catalog {
	/* PERFMON_ANY_PMU if it is the only one. */
	int pmu;
	struct perfmon_metric *definition;
	size_t nr;
	/* What the library has said of each event so far. Metrics' inputs point into these. */
	struct probe **probe;
	size_t nr_probes;
};

int catalog_read(struct catalog *catalog, int pmu, struct perfmon_error *err);
void catalog_free(struct catalog *catalog);

/*
 * Fills in @metric, whose events count in @mode: "u", "k" or "" for both. On failure
 * it has a name and a unit, but no formula.
 */
int metric_resolve(struct metric *metric, const struct perfmon_metric *definition, const char *mode,
		   struct catalog *catalog, const struct stat_options *options,
		   struct perfmon_error *err);
void metric_free(struct metric *metric);

#endif /* PFM_STAT_RESOLVE_H */

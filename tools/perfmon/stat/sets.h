/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps the events of a metric in one set, and lets metrics share them. */
#ifndef PFM_STAT_SETS_H
#define PFM_STAT_SETS_H

#include "metric.h"

/*
 * Whether these events need only one set on each PMU. The driven events of @beside
 * take their counters from every set.
 */
bool fit_one_set(const struct perfmon_event *events, size_t nr,
		 const struct perfmon_events *beside);
/* Adds the metrics' events to @list in groups, and tells each metric where its own are. */
void metrics_place(struct metric *metrics, size_t nr, struct perfmon_events *list);

#endif /* PFM_STAT_SETS_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* The metrics that -M and --topdown ask for. These functions die of a bad request. */
#ifndef PFM_STAT_METRICS_H
#define PFM_STAT_METRICS_H

#include "resolve.h"

#define MAX_TOPDOWN_LEVEL	6

/* All zeros is none. */
struct metrics {
	struct metric *metric;
	size_t nr;
	struct catalog catalog[PFM_MAX_PMUS];
	unsigned int nr_catalogs;
};

/* @list has names of metrics and of groups, each like name, name:u or pmu/name/u. */
void metrics_add_list(struct metrics *metrics, const char *list,
		      const struct stat_options *options);
/* Whether the first item of @list names a metric or a group. */
bool metrics_know(struct metrics *metrics, const char *list);
/* Adds the levels of the top-down analysis from the first to @level. */
void metrics_add_topdown(struct metrics *metrics, unsigned int level,
			 const struct stat_options *options);
void metrics_free(struct metrics *metrics);

#endif /* PFM_STAT_METRICS_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* From -e, -d and -M to the events that are counted and the columns that are printed. */
#ifndef PFM_STAT_CHOOSE_H
#define PFM_STAT_CHOOSE_H

#include "options.h"

/* Each adds to the events and the columns of @options, or dies. */
void choose_defaults(struct stat_options *options);
void choose_list(struct stat_options *options, const char *list);
/* @level is the number of times that -d was given. */
void choose_details(struct stat_options *options, unsigned int level);
/* Adds those of @options->metrics. Their events are printed too if @with_counts. */
void choose_metrics(struct stat_options *options, bool with_counts);

#endif /* PFM_STAT_CHOOSE_H */

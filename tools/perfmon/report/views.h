/* SPDX-License-Identifier: GPL-2.0 */
/* The ways to show a recording. Each walks over an open input and prints to its output. */
#ifndef PFM_REPORT_VIEWS_H
#define PFM_REPORT_VIEWS_H

#include "table.h"

#define SORT_DEFAULT	"comm,dso,symbol"
#define SORT_KEYS	"comm, pid, tid, cpu, dso, symbol, addr"

enum sort_key {
	SORT_COMM,
	SORT_PID,
	SORT_TID,
	SORT_CPU,
	SORT_DSO,
	SORT_SYMBOL,
	SORT_ADDR,
	NR_SORT_KEYS,
};

struct view_options {
	/* Show only this event, or NULL. */
	const char *event;
	enum sort_key sort[NR_SORT_KEYS];
	size_t nr_sort;
	bool children;
	double percent_limit;
	struct table_style style;
};

void parse_sort_keys(struct view_options *options, const char *list);
/* Whether an event is the one that was asked for, if any was. */
bool event_wanted(const struct view_options *options, const struct data_event *event);
/* Dies if no event of the recording is wanted. Names are known once it has been walked. */
void check_event_wanted(const struct view_options *options, const struct input *input);
/* Prints the comments above a table for people. */
void print_preamble(const struct input *input);

void view_profile(struct input *input, const struct view_options *options);
void view_folded(struct input *input, const struct view_options *options);
void view_flame_graph(struct input *input, const struct view_options *options);
void view_regions(struct input *input, const struct view_options *options);
void view_trace_json(struct input *input);

#endif /* PFM_REPORT_VIEWS_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* The ways to show a recording. Each walks over an open input and prints to its output. */
#ifndef PFM_REPORT_VIEWS_H
#define PFM_REPORT_VIEWS_H

#include "table.h"

/* The options of a table, which pfm report and pfm diff share. */
enum {
	OPTION_CHILDREN = OPTION_AFTER_INPUT,
	OPTION_NO_CHILDREN,
	OPTION_PERCENT_LIMIT,
	OPTION_FULL_NAMES,
	OPTION_CSV,
	OPTION_JSON,
	OPTION_STDIO,
	OPTION_AFTER_VIEW,
};

#define VIEW_SHORT_OPTIONS INPUT_SHORT_OPTIONS "e:s:t:n"
/* The first entries of a command's array. perf needs the last two to do what we always do. */
#define VIEW_LONG_OPTIONS							\
	INPUT_LONG_OPTIONS,							\
	{ "event", required_argument, NULL, 'e' },				\
	{ "sort", required_argument, NULL, 's' },				\
	{ "children", no_argument, NULL, OPTION_CHILDREN },			\
	{ "no-children", no_argument, NULL, OPTION_NO_CHILDREN },		\
	{ "percent-limit", required_argument, NULL, OPTION_PERCENT_LIMIT },	\
	{ "full-names", no_argument, NULL, OPTION_FULL_NAMES },			\
	{ "field-separator", required_argument, NULL, 't' },			\
	{ "csv", no_argument, NULL, OPTION_CSV },				\
	{ "json", no_argument, NULL, OPTION_JSON },				\
	{ "stdio", no_argument, NULL, OPTION_STDIO },				\
	{ "show-nr-samples", no_argument, NULL, 'n' }
#define VIEW_HELP									\
	"                         " SORT_KEYS "\n"					\
	"      --children         add what each function's callees took, and sort by that\n" \
	"      --percent-limit N  hide the rows below N percent\n"			\
	"      --full-names       keep the parameters and template arguments of functions\n" \
	"      --csv, --json      print the table for programs\n"			\
	"  -t, --field-separator TEXT  CSV with this in place of the comma\n"

#define SORT_DEFAULT	"comm,dso,symbol"
#define SORT_KEYS	"comm, pid, tid, cpu, dso, symbol, srcline, addr, trace"

enum sort_key {
	SORT_COMM,
	SORT_PID,
	SORT_TID,
	SORT_CPU,
	SORT_DSO,
	SORT_SYMBOL,
	SORT_LINE,
	SORT_ADDR,
	SORT_TRACE,
	NR_SORT_KEYS,
};

struct view_options {
	/* Show only this event, or NULL. */
	const char *event;
	enum sort_key sort[NR_SORT_KEYS];
	size_t nr_sort;
	bool children;
	/* People get the same names as programs do. */
	bool full_names;
	double percent_limit;
	bool limit_given;
	/* The tables of hardware trace that were asked for, or 0. */
	unsigned int tables;
	struct table_style style;
};

static inline bool names_are_brief(const struct view_options *options)
{
	return table_is_aligned(&options->style) && !options->full_names;
}

/* Takes one result of getopt_long(). False if it is not one of the options above. */
bool view_option(struct view_options *options, int option, const char *argument);
void parse_sort_keys(struct view_options *options, const char *list);
bool sorts_by(const struct view_options *options, enum sort_key key);
/* Whether an event is the one that was asked for, if any was. */
bool event_wanted(const struct view_options *options, const struct data_event *event);
/* Dies if no event of the recording is wanted. Names are known once it has been walked. */
void check_event_wanted(const struct view_options *options, const struct input *input);
/* The first event that is wanted, or else the first. Names are known from the first sample on. */
const struct data_event *first_wanted(const struct view_options *options,
				      const struct input *input);
/* How many tracepoints are wanted, if the first event that is wanted is one; or else 0. */
size_t tracepoints_wanted(const struct view_options *options, const struct input *input);

static inline bool is_wanted_tracepoint(const struct view_options *options,
					const struct data_event *event)
{
	return data_is_tracepoint(event) && event_wanted(options, event);
}

/* Prints the comments above a table for people. */
void print_preamble(const struct input *input);

void view_profile(struct input *input, const struct view_options *options);
void view_folded(struct input *input, const struct view_options *options);
void view_flame_graph(struct input *input, const struct view_options *options);
void view_callers(struct input *input, const struct view_options *options);
void view_callees(struct input *input, const struct view_options *options);
void view_threads(struct input *input, const struct view_options *options);
void view_regions(struct input *input, const struct view_options *options);
void view_trace_json(struct input *input);

#endif /* PFM_REPORT_VIEWS_H */

// SPDX-License-Identifier: GPL-2.0
/* pfm report: sums up a recording. */
#include "commands.h"
#include "trace/tables.h"
#include "util.h"
#include "views.h"

enum view_id {
	VIEW_PROFILE,
	VIEW_CALLERS,
	VIEW_CALLEES,
	VIEW_FOLDED,
	VIEW_FLAME_GRAPH,
	VIEW_THREADS,
	VIEW_REGIONS,
	NR_VIEWS,
};

#define OPTION_TABLE	(OPTION_AFTER_VIEW + NR_VIEWS)
#define OPTION_MEMORY	(OPTION_TABLE + 1)

static const struct option long_options[] = {
	VIEW_LONG_OPTIONS,
	{ "callers", no_argument, NULL, OPTION_AFTER_VIEW + VIEW_CALLERS },
	{ "callees", no_argument, NULL, OPTION_AFTER_VIEW + VIEW_CALLEES },
	{ "folded", optional_argument, NULL, OPTION_AFTER_VIEW + VIEW_FOLDED },
	{ "flamegraph", optional_argument, NULL, OPTION_AFTER_VIEW + VIEW_FLAME_GRAPH },
	{ "threads", no_argument, NULL, OPTION_AFTER_VIEW + VIEW_THREADS },
	{ "regions", no_argument, NULL, OPTION_AFTER_VIEW + VIEW_REGIONS },
	{ "table", required_argument, NULL, OPTION_TABLE },
	{ "mem-mode", no_argument, NULL, OPTION_MEMORY },
	{ "branch-stack", no_argument, NULL, 'b' },
	{}
};

static const char help[] =
	"Usage: pfm report [OPTION]...\n"
	"Shows where the samples of a recording fell, by function.\n\n"
	INPUT_FILE_HELP
	INPUT_HELP
	"  -e, --event NAME       only this event, or those that match a glob\n"
	"  -s, --sort KEY,...     what makes a row (" SORT_DEFAULT "), from\n"
	VIEW_HELP
	"\nFor hardware trace, and samples with data addresses (-d) or branches (-b):\n"
	"      --table NAME,...   only these tables, or all: instructions, data, functions,\n"
	"                         lines, variables, levels, ranges, branches, threads,\n"
	"                         crash, stack, last_calls, last_branches\n"
	"      --mem-mode         accesses to memory: functions, lines, variables, levels\n"
	"  -b, --branch-stack     the table of branches\n"
	"\nIn place of the profile:\n"
	"      --callers          a tree of each function's callers, and of theirs\n"
	"      --callees          a tree of all calls, from each command down\n"
	"      --folded [FILE]    each call stack on a line, with its samples\n"
	"      --flamegraph [FILE]  the call stacks as an SVG picture\n"
	"  -T, --threads          each thread's time on a CPU and off it\n"
	"      --regions          calls, time and counts for each named region\n";

static const struct view {
	void (*show)(struct input *input, const struct view_options *options);
	/* It shows inlined functions unasked; it is made of samples; it is a table. */
	bool inlines, samples, table;
} views[] = {
	[VIEW_PROFILE] = { view_profile, false, true, true },
	[VIEW_CALLERS] = { view_callers, true, true, true },
	[VIEW_CALLEES] = { view_callees, true, true, true },
	[VIEW_FOLDED] = { view_folded, false, true, false },
	[VIEW_FLAME_GRAPH] = { view_flame_graph, true, true, false },
	[VIEW_THREADS] = { view_threads, false, false, true },
	[VIEW_REGIONS] = { view_regions, false, false, true },
};

static void check_options(const struct view_options *options, const struct input *input,
			  const struct view *view)
{
	if (view != &views[VIEW_PROFILE] && (options->nr_sort || options->children))
		die_usage("--sort and --children apply only to the profile");
	if (view != &views[VIEW_PROFILE] && options->tables)
		die_usage("-b, --table and --mem-mode apply only to the profile");
	if (options->percent_limit && !(view->samples && view->table))
		die_usage("--percent-limit applies only to the profile, --callers and --callees");
	if (!view->table && !table_is_aligned(&options->style))
		die_usage("CSV and JSON apply only to tables, so not to --folded or --flamegraph");
	if (!view->samples && (options->event || filter_needs_address(&input->filter)))
		die_usage("-e, --dsos and --symbols choose samples, which %s",
			  "--regions and --threads do not show");
}

int cmd_report(int argc, char **argv)
{
	const struct view *view = &views[VIEW_PROFILE], *chosen;
	struct view_options options = {};
	struct input input = {};
	int option;

	while ((option = input_next_option(&input, argc, argv, VIEW_SHORT_OPTIONS "Tb",
					   long_options, help)) != -1) {
		if (view_option(&options, option, optarg))
			continue;
		if (option == OPTION_TABLE || option == OPTION_MEMORY || option == 'b') {
			options.tables |= option == OPTION_TABLE ? parse_trace_tables(optarg) :
					  option == 'b' ? TABLE_BIT(TRACE_BRANCHES) : MEMORY_TABLES;
			continue;
		}
		chosen = &views[option == 'T' ? VIEW_THREADS : option - OPTION_AFTER_VIEW];
		if (view != &views[VIEW_PROFILE] && view != chosen)
			die_usage("give only one of --callers, --callees, --folded, %s",
				  "--flamegraph, --threads and --regions");
		view = chosen;
		if (!view->table)
			input_take_output(&input, argv);
	}
	check_options(&options, &input, view);
	if (!options.nr_sort)
		parse_sort_keys(&options, SORT_DEFAULT);
	input.machine.lines = sorts_by(&options, SORT_LINE);
	input.machine.inlines |= view->inlines && !input.inlines_chosen;
	input_open(&input);
	view->show(&input, &options);
	return input_close(&input);
}

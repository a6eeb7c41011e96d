// SPDX-License-Identifier: GPL-2.0
/* pfm report: sums up a recording. */
#include <stdlib.h>

#include "commands.h"
#include "util.h"
#include "views.h"

enum {
	OPTION_CHILDREN = OPTION_AFTER_INPUT,
	OPTION_NO_CHILDREN,
	OPTION_PERCENT_LIMIT,
	OPTION_FOLDED,
	OPTION_FLAME_GRAPH,
	OPTION_REGIONS,
	OPTION_CSV,
	OPTION_JSON,
	OPTION_STDIO,
};

static const struct option long_options[] = {
	INPUT_LONG_OPTIONS,
	{ "event", required_argument, NULL, 'e' },
	{ "sort", required_argument, NULL, 's' },
	{ "children", no_argument, NULL, OPTION_CHILDREN },
	{ "no-children", no_argument, NULL, OPTION_NO_CHILDREN },
	{ "percent-limit", required_argument, NULL, OPTION_PERCENT_LIMIT },
	{ "folded", optional_argument, NULL, OPTION_FOLDED },
	{ "flamegraph", optional_argument, NULL, OPTION_FLAME_GRAPH },
	{ "regions", no_argument, NULL, OPTION_REGIONS },
	{ "field-separator", required_argument, NULL, 't' },
	{ "csv", no_argument, NULL, OPTION_CSV },
	{ "json", no_argument, NULL, OPTION_JSON },
	/* perf needs these to do what is the default here. */
	{ "stdio", no_argument, NULL, OPTION_STDIO },
	{ "show-nr-samples", no_argument, NULL, 'n' },
	{}
};

static const char help[] =
	"Usage: pfm report [OPTION]...\n"
	"Shows where the samples of a recording fell, by function.\n\n"
	INPUT_HELP
	"  -e, --event NAME       only this event\n"
	"  -s, --sort KEY,...     what makes a row (" SORT_DEFAULT "), from\n"
	"                         " SORT_KEYS "\n"
	"      --children         add what each function's callees took, and sort by that\n"
	"      --percent-limit N  hide the rows below N percent\n"
	"      --csv, --json      print the table for programs\n"
	"  -t, --field-separator TEXT  CSV with this in place of the comma\n\n"
	"In place of the profile:\n"
	"      --regions          calls, time and counts for each named region\n"
	"      --folded [FILE]    each call stack on a line, with its samples\n"
	"      --flamegraph [FILE]  the call stacks as an SVG picture\n";

typedef void (*view_fn)(struct input *input, const struct view_options *options);

static bool starts_with_name(const char *text, const char *name)
{
	return !strncasecmp(text, name, strlen(name)) && strchr(":/", text[strlen(name)]);
}

/* "cycles" stands for "cycles:u" and "cpu_core/cycles/" too, and "spe" for "spe/jitter/". */
bool event_wanted(const struct view_options *options, const struct data_event *event)
{
	const char *wanted = options->event, *slash = strchr(event->name, '/');

	return !wanted || starts_with_name(event->name, wanted) ||
	       (slash && starts_with_name(slash + 1, wanted));
}

void check_event_wanted(const struct view_options *options, const struct input *input)
{
	const struct data_events *events = &input->reader.events;

	for (size_t i = 0; i < events->nr; i++)
		if (event_wanted(options, &events->events[i]))
			return;
	die("%s has no event '%s'\nWithout -e, pfm report shows all that it has.", input->path,
	    options->event);
}

void print_preamble(const struct input *input)
{
	char *title = input_title(input);

	fprintf(input->out, "# %s\n", title);
	input_print_losses(input, input->out);
	free(title);
}

static double parse_percent(const char *text)
{
	char *end;
	double percent = strtod(text, &end);

	if (end == text || end[strspn(end, "% ")] || !(percent >= 0 && percent <= 100))
		die_usage("--percent-limit takes a number from 0 to 100, not '%s'", text);
	return percent;
}

static const char *parse_separator(const char *text)
{
	if (!*text || strpbrk(text, "\"\r\n"))
		die_usage("-t takes some text with no quote or line break in it");
	return strcmp(text, "\\t") ? text : "\t";
}

static void choose(view_fn *view, view_fn chosen)
{
	if (*view != view_profile && *view != chosen)
		die_usage("give only one of --regions, --folded and --flamegraph");
	*view = chosen;
}

static void check_options(const struct view_options *options, view_fn view)
{
	if (options->style.json && options->style.separator)
		die_usage("choose between CSV and JSON");
	if (view != view_profile &&
	    (options->nr_sort || options->children || options->percent_limit))
		die_usage("--sort, --children and --percent-limit apply only to the profile");
	if (view != view_profile && view != view_regions && !table_is_aligned(&options->style))
		die_usage("CSV and JSON apply only to the profile and to --regions");
	if (view == view_regions && options->event)
		die_usage("-e does not apply to --regions, which shows every counter");
}

int cmd_report(int argc, char **argv)
{
	struct view_options options = {};
	view_fn view = view_profile;
	struct input input = {};
	int option;

	while ((option = input_next_option(&input, argc, argv, INPUT_SHORT_OPTIONS "e:s:t:n",
					   long_options, help)) != -1) {
		switch (option) {
		case 'e':
			options.event = optarg;
			break;
		case 's':
			parse_sort_keys(&options, optarg);
			break;
		case OPTION_CHILDREN:
		case OPTION_NO_CHILDREN:
			options.children = option == OPTION_CHILDREN;
			break;
		case OPTION_PERCENT_LIMIT:
			options.percent_limit = parse_percent(optarg);
			break;
		case OPTION_FOLDED:
		case OPTION_FLAME_GRAPH:
			choose(&view, option == OPTION_FOLDED ? view_folded : view_flame_graph);
			input_take_output(&input, argv);
			break;
		case OPTION_REGIONS:
			choose(&view, view_regions);
			break;
		case 't':
		case OPTION_CSV:
			options.style.separator = option == 't' ? parse_separator(optarg) : ",";
			break;
		case OPTION_JSON:
			options.style.json = true;
			break;
		}
	}
	check_options(&options, view);
	if (!options.nr_sort)
		parse_sort_keys(&options, SORT_DEFAULT);
	input_open(&input);
	view(&input, &options);
	return input_close(&input);
}

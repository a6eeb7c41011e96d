// SPDX-License-Identifier: GPL-2.0
/* What the views share: their options, the choice of an event, and the lines above a table. */
#include <fnmatch.h>
#include <stdlib.h>

#include "util.h"
#include "views.h"

static bool starts_with_name(const char *text, const char *name)
{
	return !strncasecmp(text, name, strlen(name)) && strchr(":/", text[strlen(name)]);
}

/* "cycles" stands for "cycles:u" and "cpu_core/cycles/" too, and "spe" for "spe/jitter/". */
bool event_wanted(const struct view_options *options, const struct data_event *event)
{
	const char *wanted = options->event, *slash = strchr(event->name, '/');

	return !wanted || starts_with_name(event->name, wanted) ||
	       (slash && starts_with_name(slash + 1, wanted)) ||
	       !fnmatch(wanted, event->name, FNM_CASEFOLD);
}

void check_event_wanted(const struct view_options *options, const struct input *input)
{
	if (!event_wanted(options, first_wanted(options, input)))
		die("%s has no event '%s'\nWithout -e, pfm report shows all that it has.",
		    input->path, options->event);
}

const struct data_event *first_wanted(const struct view_options *options,
				      const struct input *input)
{
	const struct data_events *events = &input->reader.events;

	for (size_t i = 0; i < events->nr; i++)
		if (event_wanted(options, &events->events[i]))
			return &events->events[i];
	return events->events;
}

size_t tracepoints_wanted(const struct view_options *options, const struct input *input)
{
	const struct data_events *events = &input->reader.events;
	size_t nr = 0;

	if (!data_is_tracepoint(first_wanted(options, input)))
		return 0;
	for (size_t i = 0; i < events->nr; i++)
		nr += is_wanted_tracepoint(options, &events->events[i]);
	return nr;
}

void print_preamble(const struct input *input)
{
	char *title = input_title(input);

	fprintf(input->out, "# %s\n", title);
	input_print_losses(input, input->out);
	if (input->filter.in_use && input->filter.samples_seen)
		fprintf(input->out, "# %s of %s samples pass the filters\n",
			grouped(input->filter.samples_passed), grouped(input->filter.samples_seen));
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

bool view_option(struct view_options *options, int option, const char *argument)
{
	switch (option) {
	case 'e':
		options->event = argument;
		break;
	case 's':
		parse_sort_keys(options, argument);
		break;
	case OPTION_CHILDREN:
	case OPTION_NO_CHILDREN:
		options->children = option == OPTION_CHILDREN;
		break;
	case OPTION_PERCENT_LIMIT:
		options->percent_limit = parse_percent(argument);
		options->limit_given = true;
		break;
	case OPTION_FULL_NAMES:
		options->full_names = true;
		break;
	case 't':
	case OPTION_CSV:
		options->style.separator = option == 't' ? parse_separator(argument) : ",";
		break;
	case OPTION_JSON:
		options->style.json = true;
		break;
	default:
		return option == OPTION_STDIO || option == 'n';
	}
	if (options->style.json && options->style.separator)
		die_usage("choose between CSV and JSON");
	return true;
}

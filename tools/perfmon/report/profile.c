// SPDX-License-Identifier: GPL-2.0
/* The profile: each event's samples, summed by function or by other keys. */
#include <stdlib.h>

#include "sample_tables.h"
#include "tally.h"
#include "trace/print.h"
#include "util.h"

struct event_profile {
	const struct data_event *event;
	struct tally tally;
};

struct profile {
	struct input *input;
	const struct view_options *options;
	struct event_profile *of_event;
	struct trace_summary trace;
	struct sample_tables tables;
	__u64 markers;
	__u64 user_events;
};

static void add_record(const struct record *record, void *arg)
{
	struct profile *profile = arg;
	struct input *input = profile->input;

	if (record->type == PERF_RECORD_SAMPLE) {
		size_t index = record->event - input->reader.events.events;

		sample_tables_add(&profile->tables, record);
		return tally_add(&profile->of_event[index].tally, &input->machine, record);
	}
	trace_summary_add(&profile->trace, record);
	profile->markers += record->type == PFM_RECORD_MARKER && input_wants(input, record);
	profile->user_events += record->type == PFM_RECORD_USER_EVENT && input_wants(input, record);
}

static void add_columns(struct table *table, const struct view_options *options)
{
	table_column(table, NULL, "event");
	if (options->children)
		table_column(table, "Children", "children_percent");
	table_column(table, options->children ? "Self" : "Overhead", "percent");
	table_column(table, "Samples", "samples");
	table_column(table, NULL, "period");
	tally_key_columns(table, options);
}

static void add_rows(struct table *table, void *arg)
{
	const struct event_profile *event = arg;
	const struct tally *tally = &event->tally;
	const struct view_options *options = tally->options;

	for (size_t i = 0; i < tally->nr_rows; i++) {
		const struct tally_row *row = tally->rows[i];

		if (tally_percent(tally, row->total) < options->percent_limit)
			break;
		table_text(table, event->event->name);
		if (options->children)
			table_percent(table, CELL_PERCENT, tally_percent(tally, row->total));
		table_percent(table, CELL_PERCENT, tally_percent(tally, row->self));
		table_number(table, CELL_COUNT, row->samples);
		table_number(table, CELL_COUNT, row->self);
		tally_key_cells(table, options, row);
	}
}

static void print_event_heading(const struct event_profile *event, FILE *out)
{
	char *name = text_printable(event->event->name);

	if (data_is_wait(event->event))
		fprintf(out, "\n# %s waits (%s), which took %.3f ms\n",
			grouped(event->tally.samples), name,
			(double)event->tally.events / NSEC_PER_MSEC);
	else
		fprintf(out, "\n# %s samples of %s, which stand for a count of %s\n",
			grouped(event->tally.samples), name, grouped(event->tally.events));
	free(name);
}

/* A glob can match hundreds of tracepoints, of which few were hit. */
static bool is_silent(const struct event_profile *event)
{
	return data_is_tracepoint(event->event) && !event->tally.samples;
}

static void print_hints(const struct profile *profile)
{
	const struct data_events *events = &profile->input->reader.events;
	FILE *out = profile->input->out;
	bool branches = false;
	size_t silent = 0;

	if (profile->markers || profile->user_events)
		fprintf(out, "# %s markers and %s user events: see --regions and pfm script\n",
			grouped(profile->markers), grouped(profile->user_events));
	if (profile->options->tables)
		return;
	for (size_t i = 0; i < events->nr; i++) {
		silent += is_silent(&profile->of_event[i]) &&
			  event_wanted(profile->options, &events->events[i]);
		branches |= data_has_branches(&events->events[i]);
	}
	if (silent)
		fprintf(out, "# %s of the tracepoints had no samples\n", grouped(silent));
	if (data_sample_fields(events) & PERF_SAMPLE_ADDR)
		fputs("# The samples have data addresses: see --mem-mode\n", out);
	if (branches)
		fputs("# The samples have branch records: see -b\n", out);
}

static void print_for_people(struct profile *profile)
{
	const struct data_events *events = &profile->input->reader.events;
	const struct data_event *trace = profile->trace.replay.event;
	FILE *out = profile->input->out;
	struct table table = {};

	print_preamble(profile->input);
	print_hints(profile);
	if (!trace && profile->options->tables)
		return sample_tables_print(&profile->tables);
	if (trace && event_wanted(profile->options, trace))
		trace_print_snapshots(&profile->trace);
	for (size_t i = 0; i < events->nr; i++) {
		struct event_profile *event = &profile->of_event[i];

		if (!event_wanted(profile->options, &events->events[i]))
			continue;
		if (&events->events[i] == trace)
			trace_print(&profile->trace);
		if (&events->events[i] == trace || profile->options->tables || is_silent(event))
			continue;
		print_event_heading(event, out);
		add_columns(&table, profile->options);
		table_print(&table, &profile->options->style, profile->input, add_rows, event);
	}
}

static void add_wanted_rows(struct table *table, void *arg)
{
	struct profile *profile = arg;

	for (size_t i = 0; i < profile->input->reader.events.nr; i++)
		if (event_wanted(profile->options, profile->of_event[i].event))
			add_rows(table, &profile->of_event[i]);
}

static void print_for_programs(struct profile *profile)
{
	const struct data_events *events = &profile->input->reader.events;
	const struct data_event *trace = profile->trace.replay.event;
	struct table table = {};

	if (!trace && profile->options->tables)
		return sample_tables_print(&profile->tables);
	/* Trace has columns of its own, so beside samples it must be asked for. */
	if (trace && event_wanted(profile->options, trace) &&
	    (events->nr == 1 || profile->options->event || profile->options->tables))
		return trace_print(&profile->trace);
	add_columns(&table, profile->options);
	table_print(&table, &profile->options->style, profile->input, add_wanted_rows, profile);
}

void view_profile(struct input *input, const struct view_options *options)
{
	struct profile profile = { .input = input, .options = options };
	size_t nr_events = input->reader.events.nr;

	profile.of_event = xcalloc(nr_events, sizeof(*profile.of_event));
	for (size_t i = 0; i < nr_events; i++) {
		profile.of_event[i].event = &input->reader.events.events[i];
		profile.of_event[i].tally.options = options;
	}
	trace_summary_start(&profile.trace, input, options);
	sample_tables_start(&profile.tables, input, options);
	input_walk(input, add_record, &profile);
	trace_summary_end(&profile.trace);
	check_event_wanted(options, input);
	if (options->tables && !profile.trace.replay.event)
		sample_tables_check(&profile.tables);
	for (size_t i = 0; i < nr_events; i++)
		tally_rank(&profile.of_event[i].tally);
	if (table_is_aligned(&options->style))
		print_for_people(&profile);
	else
		print_for_programs(&profile);
	for (size_t i = 0; i < nr_events; i++)
		tally_free(&profile.of_event[i].tally);
	free(profile.of_event);
	sample_tables_free(&profile.tables);
	trace_summary_free(&profile.trace);
}

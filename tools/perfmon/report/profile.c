// SPDX-License-Identifier: GPL-2.0
/* The profile: each event's samples, summed by function or by other keys. */
#include <search.h>
#include <stdint.h>
#include <stdlib.h>

#include "array.h"
#include "trace/print.h"
#include "util.h"
#include "views.h"

static const struct sort_column {
	const char *key;
	const char *alias;
	const char *heading;
	enum cell_kind kind;
} sort_columns[NR_SORT_KEYS] = {
	[SORT_COMM] = { "comm", "command", "Command", CELL_TEXT },
	[SORT_PID] = { "pid", "process", "PID", CELL_ID },
	[SORT_TID] = { "tid", "thread", "TID", CELL_ID },
	[SORT_CPU] = { "cpu", "cpu", "CPU", CELL_ID },
	[SORT_DSO] = { "dso", "object", "Object", CELL_TEXT },
	[SORT_SYMBOL] = { "symbol", "sym", "Function", CELL_TEXT },
	[SORT_ADDR] = { "addr", "address", "Address", CELL_ADDRESS },
};

struct row {
	/* A number, or the pointer that identifies a name. 0 for a key that is not in use. */
	__u64 key[NR_SORT_KEYS];
	__u64 samples;
	/* Events in the row itself, and with its callees. */
	__u64 self;
	__u64 total;
	/* A recursive function is on a stack many times, and counts once. */
	__u64 last_sample;
};

struct event_profile {
	const struct view_options *options;
	const struct data_event *event;
	void *tree;
	struct row **rows;
	size_t nr_rows;
	__u64 samples;
	__u64 events;
};

struct profile {
	struct input *input;
	const struct view_options *options;
	struct event_profile *of_event;
	struct trace_replay trace;
	__u64 markers;
	__u64 user_events;
};

static enum sort_key find_sort_key(const char *name)
{
	for (enum sort_key key = 0; key < NR_SORT_KEYS; key++)
		if (!strcasecmp(name, sort_columns[key].key) ||
		    !strcasecmp(name, sort_columns[key].alias))
			return key;
	die_usage("'%s' is not a sort key; they are " SORT_KEYS, name);
}

void parse_sort_keys(struct view_options *options, const char *list)
{
	char *copy = xstrdup(list), *rest = copy, *name;

	while ((name = strtok_r(rest, ", ", &rest))) {
		enum sort_key key = find_sort_key(name);
		size_t i = 0;

		while (i < options->nr_sort && options->sort[i] != key)
			i++;
		if (i == options->nr_sort)
			options->sort[options->nr_sort++] = key;
	}
	free(copy);
}

static int key_compare(const void *a, const void *b)
{
	const struct row *x = a, *y = b;

	return memcmp(x->key, y->key, sizeof(x->key));
}

static struct row *row_of(struct profile *profile, struct event_profile *event,
			  const struct record *sample, const char *comm, const struct frame *frame)
{
	const __u64 values[NR_SORT_KEYS] = {
		[SORT_COMM] = (uintptr_t)comm,
		[SORT_PID] = sample->pid,
		[SORT_TID] = sample->tid,
		[SORT_CPU] = sample->cpu,
		[SORT_DSO] = (uintptr_t)frame->object,
		[SORT_SYMBOL] = (uintptr_t)frame->function,
		[SORT_ADDR] = frame->address,
	};
	struct row wanted = {}, **found, *row;

	for (size_t i = 0; i < profile->options->nr_sort; i++)
		wanted.key[profile->options->sort[i]] = values[profile->options->sort[i]];
	found = tfind(&wanted, &event->tree, key_compare);
	if (found)
		return *found;
	row = xcalloc(1, sizeof(*row));
	*row = wanted;
	must(tsearch(row, &event->tree, key_compare));
	event->rows = must(array_grow(event->rows, event->nr_rows, sizeof(row)));
	event->rows[event->nr_rows++] = row;
	return row;
}

static void add_to_total(struct row *row, const struct event_profile *event, __u64 period)
{
	if (row->last_sample != event->samples)
		row->total += period;
	row->last_sample = event->samples;
}

static void add_sample(struct profile *profile, const struct record *sample)
{
	struct event_profile *event =
		&profile->of_event[sample->event - profile->input->reader.events.events];
	struct machine *machine = &profile->input->machine;
	const char *comm = machine_comm(machine, sample->tid);
	struct frame frame = machine_locate(machine, sample);
	struct row *row = row_of(profile, event, sample, comm, &frame);
	size_t depth = profile->options->children ? machine_unwind(machine, sample) : 0;
	__u64 period = sample->sample.period ?: 1;

	event->samples++;
	event->events += period;
	row->samples++;
	row->self += period;
	add_to_total(row, event, period);
	while (depth--)
		add_to_total(row_of(profile, event, sample, comm, &machine->stack[depth]), event,
			     period);
}

static void add_record(const struct record *record, void *arg)
{
	struct profile *profile = arg;

	if (record->type == PERF_RECORD_SAMPLE)
		add_sample(profile, record);
	trace_replay_add(&profile->trace, record);
	profile->markers += record->type == PFM_RECORD_MARKER;
	profile->user_events += record->type == PFM_RECORD_USER_EVENT;
}

static const char *name_of(const struct row *row, enum sort_key key)
{
	return (const char *)(uintptr_t)row->key[key];
}

static int descending(__u64 a, __u64 b)
{
	return (a < b) - (a > b);
}

/* The largest first. Ties go by name, so that the order does not depend on pointers. */
static int rank_compare(const void *a, const void *b)
{
	const struct row *x = *(struct row *const *)a, *y = *(struct row *const *)b;
	int order = descending(x->total, y->total) ?: descending(x->self, y->self);

	for (enum sort_key key = 0; !order && key < NR_SORT_KEYS; key++)
		order = sort_columns[key].kind == CELL_TEXT && x->key[key] ?
			strcmp(name_of(x, key), name_of(y, key)) :
			descending(y->key[key], x->key[key]);
	return order;
}

static void add_columns(struct table *table, const struct view_options *options)
{
	table_column(table, NULL, "event");
	if (options->children)
		table_column(table, "Children", "children_percent");
	table_column(table, options->children ? "Self" : "Overhead", "percent");
	table_column(table, "Samples", "samples");
	table_column(table, NULL, "period");
	for (size_t i = 0; i < options->nr_sort; i++)
		table_column(table, sort_columns[options->sort[i]].heading,
			     sort_columns[options->sort[i]].key);
}

static struct cell share(__u64 part, __u64 whole)
{
	return (struct cell){ .kind = CELL_PERCENT, .percent = 100.0 * part / (whole ?: 1) };
}

static void add_key(struct table *table, const struct row *row, enum sort_key key)
{
	if (sort_columns[key].kind == CELL_TEXT)
		table_text(table, name_of(row, key));
	else if (key == SORT_CPU && row->key[key] == PERFMON_NO_CPU)
		table_number(table, CELL_ABSENT, 0);
	else
		table_number(table, sort_columns[key].kind, row->key[key]);
}

static void add_rows(struct table *table, void *arg)
{
	const struct event_profile *event = arg;
	const struct view_options *options = event->options;

	for (size_t i = 0; i < event->nr_rows; i++) {
		const struct row *row = event->rows[i];

		if (share(row->total, event->events).percent < options->percent_limit)
			break;
		table_text(table, event->event->name);
		if (options->children)
			table_add(table, share(row->total, event->events));
		table_add(table, share(row->self, event->events));
		table_number(table, CELL_COUNT, row->samples);
		table_number(table, CELL_COUNT, row->self);
		for (size_t k = 0; k < options->nr_sort; k++)
			add_key(table, row, options->sort[k]);
	}
}

static void print_for_people(struct profile *profile)
{
	const struct data_events *events = &profile->input->reader.events;
	FILE *out = profile->input->out;
	struct table table = {};

	print_preamble(profile->input);
	if (profile->markers || profile->user_events)
		fprintf(out, "# %s markers and %s user events: see --regions and pfm script\n",
			grouped(profile->markers), grouped(profile->user_events));
	for (size_t i = 0; i < events->nr; i++) {
		struct event_profile *event = &profile->of_event[i];
		char *name;

		if (!event_wanted(profile->options, &events->events[i]))
			continue;
		if (&events->events[i] == profile->trace.event) {
			trace_print(&profile->trace, profile->options);
			continue;
		}
		name = text_printable(events->events[i].name);
		fprintf(out, "\n# %s samples of %s, which stand for a count of %s\n",
			grouped(event->samples), name, grouped(event->events));
		add_columns(&table, profile->options);
		table_print(&table, &profile->options->style, profile->input, add_rows, event);
		free(name);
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
	const struct data_event *trace = profile->trace.event;
	struct table table = {};

	/* Trace has columns of its own, so beside samples it must be asked for. */
	if (trace && event_wanted(profile->options, trace) &&
	    (events->nr == 1 || profile->options->event))
		return trace_print(&profile->trace, profile->options);
	add_columns(&table, profile->options);
	table_print(&table, &profile->options->style, profile->input, add_wanted_rows, profile);
}

void view_profile(struct input *input, const struct view_options *options)
{
	struct profile profile = { .input = input, .options = options, .trace.input = input };
	size_t nr_events = input->reader.events.nr;

	profile.of_event = xcalloc(nr_events, sizeof(*profile.of_event));
	input_walk(input, add_record, &profile);
	trace_replay_end(&profile.trace);
	check_event_wanted(options, input);
	for (size_t i = 0; i < nr_events; i++) {
		struct event_profile *event = &profile.of_event[i];

		event->options = options;
		event->event = &input->reader.events.events[i];
		if (event->nr_rows)
			qsort(event->rows, event->nr_rows, sizeof(*event->rows), rank_compare);
	}
	if (table_is_aligned(&options->style))
		print_for_people(&profile);
	else
		print_for_programs(&profile);
	for (size_t i = 0; i < nr_events; i++) {
		tdestroy(profile.of_event[i].tree, free);
		free(profile.of_event[i].rows);
	}
	free(profile.of_event);
	trace_replay_free(&profile.trace);
}

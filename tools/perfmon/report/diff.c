// SPDX-License-Identifier: GPL-2.0
/* pfm diff: how the profile in one recording differs from that in another. */
#include <math.h>
#include <stdlib.h>

#include "commands.h"
#include "flame.h"
#include "tally.h"
#include "util.h"

#define DIFF_SORT_DEFAULT	"dso,symbol"
#define OPTION_FLAME_GRAPH	OPTION_AFTER_VIEW

static const struct option long_options[] = {
	VIEW_LONG_OPTIONS,
	{ "flamegraph", optional_argument, NULL, OPTION_FLAME_GRAPH },
	{}
};

static const char help[] =
	"Usage: pfm diff [OPTION]... [BASELINE [CURRENT]]\n"
	"Shows how each function's share has changed from one recording to another\n"
	"(" DATA_DEFAULT_PATH ".old and " DATA_DEFAULT_PATH ").\n\n"
	INPUT_HELP
	"  -e, --event NAME       compare this event, and not the first\n"
	"  -s, --sort KEY,...     what makes a row (" DIFF_SORT_DEFAULT "), from\n"
	VIEW_HELP
	"      --flamegraph [FILE]  in place of the table, the current call stacks as an\n"
	"                         SVG picture, coloured by their change\n";

enum { BASELINE, CURRENT, NR_SIDES };

struct side {
	struct input input;
	const struct data_event *event;
	/* If there are several, @event is the first, and their samples are compared together. */
	size_t tracepoints;
	struct tally tally;
};

struct change {
	/* From either side. */
	const struct tally_row *row;
	__u64 events[NR_SIDES];
	double percent[NR_SIDES];
};

struct diff {
	struct view_options options;
	struct side sides[NR_SIDES];
	struct change *changes;
	size_t nr_changes;
};

static void choose_event(struct side *side)
{
	side->event = first_wanted(side->tally.options, &side->input);
	side->tracepoints = tracepoints_wanted(side->tally.options, &side->input);
}

static void add_sample(const struct record *record, void *arg)
{
	struct side *side = arg;
	struct record hit;

	if (record->type != PERF_RECORD_SAMPLE)
		return;
	if (!side->event)
		choose_event(side);
	if (side->tracepoints > 1 && is_wanted_tracepoint(side->tally.options, record->event)) {
		hit = *record;
		hit.sample.period = 1;
		tally_add(&side->tally, &side->input.machine, &hit);
	} else if (record->event == side->event) {
		tally_add(&side->tally, &side->input.machine, record);
	}
}

static int key_compare(const void *a, const void *b, void *options)
{
	const struct change *x = a, *y = b;

	return tally_compare_keys(options, x->row, y->row);
}

static double delta_of(const struct change *change)
{
	return change->percent[CURRENT] - change->percent[BASELINE];
}

static int delta_compare(const void *a, const void *b, void *options)
{
	double x = fabs(delta_of(a)), y = fabs(delta_of(b));

	return (x < y) - (x > y) ?: key_compare(a, b, options);
}

/* Addresses differ between builds, so rows are matched by their names. */
static void match_rows(struct diff *diff)
{
	size_t nr = 0;

	diff->changes = xcalloc(diff->sides[BASELINE].tally.nr_rows +
				diff->sides[CURRENT].tally.nr_rows, sizeof(*diff->changes));
	for (int side = 0; side < NR_SIDES; side++) {
		const struct tally *tally = &diff->sides[side].tally;

		for (size_t i = 0; i < tally->nr_rows; i++, nr++) {
			diff->changes[nr].row = tally->rows[i];
			diff->changes[nr].events[side] = tally->rows[i]->total;
		}
	}
	qsort_r(diff->changes, nr, sizeof(*diff->changes), key_compare, &diff->options);
	for (size_t i = 0; i < nr; i++) {
		struct change next = diff->changes[i], *kept = &diff->changes[diff->nr_changes];

		if (diff->nr_changes && !key_compare(kept - 1, &next, &diff->options))
			kept--;
		else
			diff->changes[diff->nr_changes++] = (struct change){ .row = next.row };
		for (int side = 0; side < NR_SIDES; side++) {
			kept->events[side] += next.events[side];
			kept->percent[side] = tally_percent(&diff->sides[side].tally,
							    kept->events[side]);
		}
	}
	qsort_r(diff->changes, diff->nr_changes, sizeof(*diff->changes), delta_compare,
		&diff->options);
}

static void add_rows(struct table *table, void *arg)
{
	const struct diff *diff = arg;

	for (size_t i = 0; i < diff->nr_changes; i++) {
		const struct change *change = &diff->changes[i];

		if (fabs(delta_of(change)) < diff->options.percent_limit)
			break;
		for (int side = 0; side < NR_SIDES; side++) {
			table_percent(table, CELL_PERCENT, change->percent[side]);
			table_number(table, CELL_COUNT, change->events[side]);
		}
		table_percent(table, CELL_CHANGE, delta_of(change));
		tally_key_cells(table, &diff->options, change->row);
	}
}

static void print_side(const struct side *side, const char *role, FILE *out)
{
	char *path = text_printable(side->input.path), *losses = input_losses(&side->input);
	char *event = side->tracepoints > 1 ? xasprintf("%zu tracepoints", side->tracepoints) :
					      text_printable(side->event->name);

	fprintf(out, "# %s: %s, %s samples of %s, a count of %s; %s\n", role, path,
		grouped(side->tally.samples), event, grouped(side->tally.events), losses);
	free(losses);
	free(event);
	free(path);
}

/* A table or a picture has the warnings of one input, so give that those of both. */
static void carry_gaps_over(struct diff *diff)
{
	struct input *from = &diff->sides[BASELINE].input, *to = &diff->sides[CURRENT].input;

	for (size_t i = 0; i < from->nr_gaps; i++) {
		input_add_gap(to, "in the baseline, %s", from->gaps[i]);
		free(from->gaps[i]);
	}
	from->nr_gaps = 0;
	if (from->reader.summary.lost)
		input_add_gap(to, "in the baseline, %s records were lost",
			      grouped(from->reader.summary.lost));
	if (strcmp(diff->sides[BASELINE].event->name, diff->sides[CURRENT].event->name))
		input_add_gap(to, "the baseline has samples of another event");
}

static void print_table(struct diff *diff)
{
	struct input *input = &diff->sides[CURRENT].input;
	struct table table = {};

	for (struct side *side = diff->sides; side < diff->sides + NR_SIDES; side++) {
		side->tally.options = &diff->options;
		input_walk(&side->input, add_sample, side);
		check_event_wanted(&diff->options, &side->input);
		choose_event(side);
	}
	carry_gaps_over(diff);
	match_rows(diff);

	table_column(&table, "Baseline", "baseline_percent");
	table_column(&table, NULL, "baseline_period");
	table_column(&table, "Current", "percent");
	table_column(&table, NULL, "period");
	table_column(&table, "Change", "change");
	tally_key_columns(&table, &diff->options);
	if (table_is_aligned(&diff->options.style)) {
		print_side(&diff->sides[BASELINE], "Baseline", input->out);
		print_side(&diff->sides[CURRENT], "Current", input->out);
		fputc('\n', input->out);
	}
	table_print(&table, &diff->options.style, input, add_rows, diff);
	free(diff->changes);
	for (int side = 0; side < NR_SIDES; side++)
		tally_free(&diff->sides[side].tally);
}

static void print_picture(struct diff *diff)
{
	struct stacks stacks[NR_SIDES] = {};

	for (int side = 0; side < NR_SIDES; side++) {
		stacks[side].brief = names_are_brief(&diff->options);
		stacks_collect(&stacks[side], &diff->sides[side].input, &diff->options);
		diff->sides[side].event = stacks[side].event;
	}
	carry_gaps_over(diff);
	flame_print(&diff->sides[CURRENT].input, &stacks[CURRENT], &stacks[BASELINE]);
	for (int side = 0; side < NR_SIDES; side++)
		node_free_children(&stacks[side].root.node);
}

int cmd_diff(int argc, char **argv)
{
	struct diff diff = {};
	struct input *baseline = &diff.sides[BASELINE].input, *current = &diff.sides[CURRENT].input;
	struct view_options *options = &diff.options;
	const char *current_path = NULL;
	bool picture = false;
	int option;

	baseline->second_path = &current_path;
	while ((option = input_next_option(baseline, argc, argv, VIEW_SHORT_OPTIONS, long_options,
					   help)) != -1) {
		if (view_option(options, option, optarg))
			continue;
		picture = true;
		input_take_output(baseline, argv);
	}
	if (picture && (options->nr_sort || options->children || options->percent_limit ||
			!table_is_aligned(&options->style)))
		die_usage("--sort, --children, --percent-limit, CSV and JSON are for the table");
	if (!options->nr_sort)
		parse_sort_keys(options, DIFF_SORT_DEFAULT);
	baseline->machine.lines = sorts_by(options, SORT_LINE);
	baseline->machine.inlines |= picture && !baseline->inlines_chosen;

	*current = *baseline;
	current->path = current_path;
	baseline->path = baseline->path ?: DATA_DEFAULT_PATH ".old";
	baseline->output_path = NULL;
	input_open(baseline);
	input_open(current);
	if (picture)
		print_picture(&diff);
	else
		print_table(&diff);
	return input_close(current) | input_close(baseline);
}

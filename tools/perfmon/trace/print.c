// SPDX-License-Identifier: GPL-2.0
/* The tables of pfm report for hardware trace. */
#include <stdlib.h>

#include "print.h"
#include "util.h"

/* People get this many rows of a table, unless they give --percent-limit. */
#define TOP_ROWS	20

enum field {
	TABLE, PERCENT, COUNT, INSTRUCTIONS, LATENCY, PID, OBJECT, FUNCTION, ADDRESS,
	TO_OBJECT, TO_FUNCTION, TO_ADDRESS, NR_FIELDS
};

static const char *const keys[NR_FIELDS] = {
	"table", "percent", "count", "instructions", "latency", "pid", "dso", "symbol", "addr",
	"to_dso", "to_symbol", "to_addr",
};

/* A table has the fields that it has headings for. */
static const struct layout {
	const char *name;
	const char *title;
	const char *headings[NR_FIELDS];
} layouts[NR_TRACE_TABLES] = {
	[TRACE_INSTRUCTIONS] = { "instructions", "samples, by instruction", {
		[PERCENT] = "Overhead", [COUNT] = "Samples", [LATENCY] = "Mean latency",
		[OBJECT] = "Object", [FUNCTION] = "Function", [ADDRESS] = "Address" } },
	[TRACE_DATA] = { "data", "loads and stores, by data address", {
		[PERCENT] = "Overhead", [COUNT] = "Samples", [LATENCY] = "Mean latency",
		[PID] = "PID", [ADDRESS] = "Address" } },
	[TRACE_RANGES] = { "ranges", "instructions, by executed range", {
		[PERCENT] = "Overhead", [COUNT] = "Runs", [INSTRUCTIONS] = "Instructions",
		[OBJECT] = "Object", [FUNCTION] = "Function", [ADDRESS] = "Start",
		[TO_ADDRESS] = "End" } },
	[TRACE_BRANCHES] = { "branches", "taken branches", {
		[PERCENT] = "Overhead", [COUNT] = "Taken", [OBJECT] = "Object", [FUNCTION] = "From",
		[ADDRESS] = "Address", [TO_OBJECT] = "Object", [TO_FUNCTION] = "To",
		[TO_ADDRESS] = "Address" } },
};

/* The heaviest first. Ties go by place, so that the order does not depend on pointers. */
static int rank_compare(const void *a, const void *b)
{
	const struct trace_row *x = *(struct trace_row *const *)a;
	const struct trace_row *y = *(struct trace_row *const *)b;

	if (x->weight != y->weight)
		return x->weight > y->weight ? -1 : 1;
	if (x->from.ip != y->from.ip)
		return x->from.ip < y->from.ip ? -1 : 1;
	if (x->from.address != y->from.address)
		return x->from.address < y->from.address ? -1 : 1;
	if (x->to.address != y->to.address)
		return x->to.address < y->to.address ? -1 : 1;
	return strcmp(x->from.function ?: "", y->from.function ?: "");
}

static void add_row(struct table *table, const struct layout *layout, const struct trace_row *row,
		    double percent)
{
	const struct cell cells[NR_FIELDS] = {
		[TABLE] = { CELL_TEXT, .text = layout->name },
		[PERCENT] = { CELL_PERCENT, .percent = percent },
		[COUNT] = { CELL_COUNT, .number = row->count },
		[INSTRUCTIONS] = { CELL_COUNT, .number = row->weight },
		[LATENCY] = { CELL_COUNT, .number = (row->latency + row->count / 2) / row->count },
		[PID] = { CELL_ID, .number = row->pid },
		[OBJECT] = { CELL_TEXT, .text = row->from.object },
		[FUNCTION] = { CELL_TEXT, .text = row->from.function },
		[ADDRESS] = { CELL_ADDRESS, .number = row->from.address },
		[TO_OBJECT] = { CELL_TEXT, .text = row->to.object },
		[TO_FUNCTION] = { CELL_TEXT, .text = row->to.function },
		[TO_ADDRESS] = { CELL_ADDRESS, .number = row->to.address },
	};

	for (enum field field = 0; field < NR_FIELDS; field++)
		table_add(table, field == TABLE || layout->headings[field] ? cells[field] :
				 (struct cell){ .kind = CELL_ABSENT });
}

static void add_columns(struct table *table, const struct layout *layout)
{
	for (enum field field = 0; field < NR_FIELDS; field++)
		table_column(table, layout->headings[field], keys[field]);
}

/* Returns how many rows it has left out. */
static size_t add_top_rows(struct table *table, const struct layout *layout,
			   const struct trace_rows *rows, const struct view_options *options)
{
	bool top_only = table_is_aligned(&options->style) && !options->percent_limit;
	size_t i;

	for (i = 0; i < rows->nr && (i < TOP_ROWS || !top_only); i++) {
		double percent = 100.0 * rows->rows[i]->weight / (rows->weight ?: 1);

		if (percent < options->percent_limit)
			break;
		add_row(table, layout, rows->rows[i], percent);
	}
	return rows->nr - i;
}

/* The tables from @first to @last, printed as one. */
struct selection {
	const struct trace_replay *replay;
	const struct view_options *options;
	enum trace_table first;
	enum trace_table last;
	size_t left_out;
};

static void add_rows(struct table *table, void *arg)
{
	struct selection *chosen = arg;

	chosen->left_out = 0;
	for (enum trace_table which = chosen->first; which <= chosen->last; which++)
		chosen->left_out += add_top_rows(table, &layouts[which],
						 &chosen->replay->tables[which], chosen->options);
}

/* Returns how many rows it has left out. */
static size_t print_tables(const struct trace_replay *replay, enum trace_table first,
			   enum trace_table last, const struct view_options *options)
{
	struct selection chosen = { replay, options, first, last, 0 };
	struct table table = {};

	add_columns(&table, &layouts[first]);
	table_print(&table, &options->style, replay->input, add_rows, &chosen);
	return chosen.left_out;
}

static void print_for_people(const struct trace_replay *replay, enum trace_table which,
			     const struct view_options *options)
{
	char *name = text_printable(replay->event->name);
	FILE *out = replay->input->out;
	size_t more;

	fprintf(out, "\n# %s: %s %s\n", name, grouped(replay->tables[which].weight),
		layouts[which].title);
	more = print_tables(replay, which, which, options);
	if (more)
		fprintf(out, "# %s more rows: see --percent-limit and --csv\n", grouped(more));
	free(name);
}

void trace_print(struct trace_replay *replay, const struct view_options *options)
{
	enum trace_table first = replay->kind == TRACE_SPE ? TRACE_INSTRUCTIONS : TRACE_RANGES;

	for (enum trace_table which = first; which <= first + 1; which++) {
		struct trace_rows *rows = &replay->tables[which];

		if (rows->nr)
			qsort(rows->rows, rows->nr, sizeof(*rows->rows), rank_compare);
	}
	if (table_is_aligned(&options->style)) {
		print_for_people(replay, first, options);
		print_for_people(replay, first + 1, options);
	} else {
		print_tables(replay, first, first + 1, options);
	}
}

// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "cells.h"
#include "print.h"
#include "util.h"

/* People get this many rows of a table, unless they give --percent-limit. */
#define TOP_ROWS	20
/* A stack that has overflowed has many thousands. */
#define TOP_FRAMES	50

struct printer {
	const struct trace_summary *summary;
	/* For people: the one table, and for that of a snapshot its thread. */
	enum trace_table which;
	const struct thread_snapshot *shot;
	/* The table's columns. */
	enum trace_field fields[NR_TRACE_FIELDS];
	size_t nr_fields;
	size_t left_out;
};

static bool is_for_people(const struct printer *printer)
{
	return table_is_aligned(&printer->summary->options->style);
}

static bool is_wanted(const struct trace_summary *summary, enum trace_table which)
{
	return summary->tables.wanted & TABLE_BIT(which);
}

static const struct trace_layout *layout_of(const struct trace_summary *summary,
					    enum trace_table which)
{
	return trace_layout(which, summary->tables.source);
}

static __u64 fields_of(const struct trace_summary *summary, enum trace_table which)
{
	__u64 lacking = summary->tables.source == SOURCE_SPE ? 0 :
			FIELD_BIT(ISSUE_LATENCY) | FIELD_BIT(TRANSLATION_LATENCY);

	return (layout_fields(layout_of(summary, which)) & ~lacking) |
	       (summary->tables.by_process ? FIELD_BIT(PID) : 0);
}

static void add_column(struct table *table, struct printer *printer, enum trace_field field,
		       const char *heading)
{
	for (size_t i = 0; i < printer->nr_fields; i++)
		if (printer->fields[i] == field)
			return;
	printer->fields[printer->nr_fields++] = field;
	table_column(table, heading, trace_keys[field]);
}

static void add_cells(struct table *table, const struct printer *printer, enum trace_table which,
		      struct cell *cells)
{
	__u64 has = fields_of(printer->summary, which);

	cells[TABLE] = (struct cell){ CELL_TEXT, .text = trace_table_names[which] };
	for (size_t i = 0; i < printer->nr_fields; i++) {
		struct cell cell = cells[printer->fields[i]];

		table_add(table, has & FIELD_BIT(printer->fields[i]) ? cell : (struct cell){});
	}
}

static void add_summed_rows(struct table *table, struct printer *printer, enum trace_table which)
{
	const struct trace_rows *rows = &printer->summary->tables.of[which];
	double limit = printer->summary->options->percent_limit;
	bool top_only = is_for_people(printer) && !limit;
	size_t i;

	for (i = 0; i < rows->nr && (i < TOP_ROWS || !top_only); i++) {
		double percent = 100.0 * rows->rows[i]->weight / (rows->weight ?: 1);
		struct cell cells[NR_TRACE_FIELDS] = {};

		if (percent < limit)
			break;
		summed_cells(cells, rows->rows[i], percent);
		add_cells(table, printer, which, cells);
	}
	printer->left_out = rows->nr - i;
}

static void add_snapshot_rows(struct table *table, struct printer *printer,
			      const struct thread_snapshot *shot, enum trace_table which)
{
	size_t nr = snapshot_rows(shot, which), i;

	for (i = 0; i < nr && (i < TOP_FRAMES || !is_for_people(printer)); i++) {
		struct cell cells[NR_TRACE_FIELDS] = {};

		snapshot_cells(cells, shot, which, i);
		add_cells(table, printer, which, cells);
	}
	printer->left_out = nr - i;
}

static void add_one_table(struct table *table, void *arg)
{
	struct printer *printer = arg;

	if (printer->shot)
		add_snapshot_rows(table, printer, printer->shot, printer->which);
	else
		add_summed_rows(table, printer, printer->which);
}

static void print_for_people(const struct trace_summary *summary, enum trace_table which,
			     const struct thread_snapshot *shot)
{
	const struct trace_column *column = layout_of(summary, which)->columns;
	struct printer printer = { .summary = summary, .which = which, .shot = shot };
	struct input *input = summary->replay.input;
	struct table table = {};

	for (; column->heading; column++)
		if (fields_of(summary, which) & FIELD_BIT(column->field))
			add_column(&table, &printer, column->field, column->heading);
	if (!shot && summary->tables.by_process)
		add_column(&table, &printer, PID, "PID");
	if (!shot && summary->tables.by_thread)
		add_column(&table, &printer, TID, "TID");
	table_print(&table, &summary->options->style, input, add_one_table, &printer);
	if (printer.left_out)
		fprintf(input->out, "# %s more rows: see %s--csv\n", grouped(printer.left_out),
			shot ? "" : "--percent-limit and ");
}

static void print_cause(FILE *out, const struct thread_snapshot *shot)
{
	const struct data_snapshot *cause = &shot->cause;
	const struct frame *frame = shot->stack;

	fprintf(out, "\n# Snapshot %u at %llu.%09llu: thread %u/%u", shot->number,
		cause->time / NSEC_PER_SEC, cause->time % NSEC_PER_SEC, shot->pid, shot->tid);
	text_print(out, " (", shot->comm);
	if (!cause->signal) {
		fputs(") was among the last to run\n", out);
		return;
	}
	fprintf(out, ") died of %s", signal_name(cause->signal) ?: "a signal");
	fprintf(out, " (signal %u, code %d)", cause->signal, cause->code);
	if (snapshot_has_address(cause))
		fprintf(out, " at the address 0x%llx", cause->address);
	fprintf(out, "\n# The instruction is 0x%llx", cause->ip);
	text_print(out, ", in ", frame->function);
	if (frame->function != unknown_name && !frame->inlined)
		fprintf(out, "+0x%llx", frame->address - frame->start);
	text_print(out, " of ", frame->object);
	if (frame->line)
		text_print(out, ", at ", frame->line);
	fputc('\n', out);
}

void trace_print_snapshots(const struct trace_summary *summary)
{
	FILE *out = summary->replay.input->out;

	for (size_t i = 0; i < summary->snapshots.nr_threads; i++) {
		const struct thread_snapshot *shot = &summary->snapshots.threads[i];

		print_cause(out, shot);
		if (!shot->calls.nr) {
			fputs("# The recording has no branch trace of this thread\n", out);
			continue;
		}
		for (enum trace_table which = TRACE_STACK; which < NR_TRACE_TABLES; which++) {
			if (!is_wanted(summary, which) || !snapshot_rows(shot, which))
				continue;
			fprintf(out, "\n# %s\n", layout_of(summary, which)->title);
			print_for_people(summary, which, shot);
		}
	}
}

static void add_all_tables(struct table *table, void *arg)
{
	struct printer *printer = arg;
	const struct trace_summary *summary = printer->summary;

	for (size_t i = 0; i < summary->snapshots.nr_threads; i++)
		for (enum trace_table which = TRACE_CRASH; which < NR_TRACE_TABLES; which++)
			if (is_wanted(summary, which))
				add_snapshot_rows(table, printer, &summary->snapshots.threads[i],
						  which);
	for (enum trace_table which = 0; which < TRACE_CRASH; which++)
		add_summed_rows(table, printer, which);
}

static void print_for_programs(const struct trace_summary *summary)
{
	struct printer printer = { .summary = summary };
	__u64 fields = 2 * FIELD_BIT(TO_ADDRESS) - 1;
	struct table table = {};

	for (enum trace_table which = 0; which < NR_TRACE_TABLES; which++)
		if (is_wanted(summary, which) &&
		    (which < TRACE_CRASH || summary->snapshots.nr_threads))
			fields |= fields_of(summary, which);
	for (enum trace_field field = 0; field < NR_TRACE_FIELDS; field++)
		if (fields & FIELD_BIT(field))
			add_column(&table, &printer, field, NULL);
	table_print(&table, &summary->options->style, summary->replay.input, add_all_tables,
		    &printer);
}

void trace_print(const struct trace_summary *summary)
{
	FILE *out = summary->replay.input->out;

	if (!table_is_aligned(&summary->options->style))
		return print_for_programs(summary);
	for (enum trace_table which = 0; which < TRACE_CRASH; which++) {
		const struct trace_rows *rows = &summary->tables.of[which];
		bool of_memory = TABLE_BIT(which) & MEMORY_TABLES;

		if (!is_wanted(summary, which) ||
		    (of_memory && !rows->nr && !summary->options->tables))
			continue;
		text_print(out, "\n# ", summary->replay.event->name);
		fprintf(out, ": %s %s%s\n",
			grouped(summary->tables.source == SOURCE_ETM ? rows->weight : rows->count),
			layout_of(summary, which)->title,
			rows->by_latency ? " and share of latency" : "");
		print_for_people(summary, which, NULL);
	}
}

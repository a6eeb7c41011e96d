// SPDX-License-Identifier: GPL-2.0
#include <json-c/linkhash.h>
#include <stdlib.h>
#include <sys/param.h>

#include "array.h"
#include "table.h"
#include "util.h"

/* One long name must not push every row's later columns off the screen. */
#define WIDTH_MAX	48

void table_column(struct table *table, const char *heading, const char *key)
{
	table->columns = must(array_grow(table->columns, table->nr_columns, sizeof(struct column)));
	table->columns[table->nr_columns++] = (struct column){ .heading = heading, .key = key };
}

void table_add(struct table *table, struct cell cell)
{
	table->row[table->nr_cells++] = cell;
	if (table->nr_cells < table->nr_columns)
		return;
	table->take_row(table);
	table->nr_cells = 0;
	table->nr_rows++;
}

void table_text(struct table *table, const char *text)
{
	table_add(table, (struct cell){ .kind = CELL_TEXT, .text = text });
}

void table_percent(struct table *table, enum cell_kind kind, double percent)
{
	table_add(table, (struct cell){ .kind = kind, .percent = percent });
}

void table_number(struct table *table, enum cell_kind kind, __u64 number)
{
	table_add(table, (struct cell){ .kind = kind, .number = number });
}

static char *for_programs(const struct cell *cell)
{
	switch (cell->kind) {
	case CELL_ABSENT:
		return xstrdup("");
	case CELL_TEXT:
		return xstrdup(cell->text);
	case CELL_SIGNED:
		return xasprintf("%lld", (long long)cell->number);
	case CELL_ADDRESS:
		return xasprintf("0x%llx", cell->number);
	case CELL_PERCENT:
	case CELL_CHANGE:
		return xasprintf("%.2f", cell->percent);
	default:
		return xasprintf("%llu", cell->number);
	}
}

static char *for_people(const struct cell *cell)
{
	switch (cell->kind) {
	case CELL_ABSENT:
		return xstrdup("-");
	case CELL_TEXT:
		return text_printable(cell->text);
	case CELL_COUNT:
		return xstrdup(grouped(cell->number));
	case CELL_NANOSECONDS:
		return xasprintf("%.3f ms", (double)cell->number / NSEC_PER_MSEC);
	case CELL_PERCENT:
		return xasprintf("%.2f%%", cell->percent);
	case CELL_CHANGE:
		return xasprintf("%+.2f%%", cell->percent);
	default:
		return for_programs(cell);
	}
}

/* Counts the characters of UTF-8, by their first bytes. */
static int width_of(const struct cell *cell, const char *text)
{
	int width = cell->indent;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

static void measure_row(struct table *table)
{
	for (size_t i = 0; i < table->nr_columns; i++) {
		struct column *column = &table->columns[i];
		char *text;

		if (!column->heading)
			continue;
		text = for_people(&table->row[i]);
		column->width = MAX(column->width, MIN(width_of(&table->row[i], text), WIDTH_MAX));
		column->left |= table->row[i].kind == CELL_TEXT && !table->measured;
		free(text);
	}
}

static void print_aligned_row(struct table *table)
{
	/* Spaces are printed only once something follows them. */
	int owed = 0;

	for (size_t i = 0; i < table->nr_columns; i++) {
		const struct column *column = &table->columns[i];
		const struct cell *cell = &table->row[i];
		int spare;
		char *text;

		if (!column->heading)
			continue;
		text = for_people(cell);
		spare = MAX(column->width - width_of(cell, text), 0);
		fprintf(table->out, "%*s%s", owed + (column->left ? (int)cell->indent : spare), "",
			text);
		owed = (column->left ? spare : 0) + 2;
		free(text);
	}
	fputc('\n', table->out);
}

static void print_csv_row(struct table *table)
{
	for (size_t i = 0; i < table->nr_columns; i++) {
		char *text = for_programs(&table->row[i]);

		/* A negative number is no formula. */
		if ((table->row[i].kind == CELL_CHANGE || table->row[i].kind == CELL_SIGNED) &&
		    !strstr(text, table->separator))
			fputs(text, table->out);
		else
			text_csv(table->out, text, table->separator);
		fputs(i + 1 < table->nr_columns ? table->separator : "\n", table->out);
		free(text);
	}
}

static struct json_object *cell_json(const struct cell *cell)
{
	char *text = for_programs(cell);
	struct json_object *value;

	if (cell->kind == CELL_ABSENT)
		value = NULL;
	else if (cell->kind == CELL_TEXT || cell->kind == CELL_ADDRESS)
		value = text_json(text);
	else if (cell->kind == CELL_PERCENT || cell->kind == CELL_CHANGE)
		value = json_object_new_double_s(cell->percent, text);
	else if (cell->kind == CELL_SIGNED)
		value = json_object_new_int64(cell->number);
	else
		value = json_object_new_uint64(cell->number);
	free(text);
	return value;
}

static void print_json_row(struct table *table)
{
	struct json_object *row = must(json_object_new_object());

	for (size_t i = 0; i < table->nr_columns; i++) {
		char *key = text_printable(table->columns[i].key);

		json_object_object_add(row, key, cell_json(&table->row[i]));
		free(key);
	}
	fputs(table->nr_rows ? "," : "", table->out);
	json_print(table->out, row);
}

/* Leaves the object open, and in it the array of rows. */
static void print_json_start(const struct input *input)
{
	struct json_object *members = input_json(input);

	fputc('{', input->out);
	json_object_object_foreach(members, key, value) {
		fprintf(input->out, "\"%s\":", key);
		json_print(input->out, json_object_get(value));
		fputc(',', input->out);
	}
	fputs("\"rows\":[", input->out);
	json_object_put(members);
}

static void add_headings(struct table *table, bool keys)
{
	for (size_t i = 0; i < table->nr_columns; i++)
		table_text(table, keys ? table->columns[i].key : table->columns[i].heading);
}

void table_print(struct table *table, const struct table_style *style, const struct input *input,
		 void (*add_rows)(struct table *table, void *arg), void *arg)
{
	table->row = xcalloc(table->nr_columns, sizeof(*table->row));
	table->separator = style->separator;
	table->out = input->out;
	if (style->json) {
		table->take_row = print_json_row;
		print_json_start(input);
		add_rows(table, arg);
		fputs("]}\n", table->out);
	} else if (style->separator) {
		table->take_row = print_csv_row;
		add_headings(table, true);
		add_rows(table, arg);
		input_print_losses(input, stderr);
	} else {
		table->take_row = measure_row;
		add_rows(table, arg);
		table->measured = true;
		if (table->nr_rows) {
			add_headings(table, false);
			table->take_row = print_aligned_row;
			add_headings(table, false);
			add_rows(table, arg);
		}
	}
	free(table->columns);
	free(table->row);
	*table = (struct table){};
}

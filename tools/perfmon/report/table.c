// SPDX-License-Identifier: GPL-2.0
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
	table->columns[table->nr_columns++] = (struct column){ heading, key };
}

void table_add(struct table *table, struct cell cell)
{
	table->cells = must(array_grow(table->cells, table->nr_cells, sizeof(cell)));
	table->cells[table->nr_cells++] = cell;
}

void table_text(struct table *table, const char *text)
{
	table_add(table, (struct cell){ .kind = CELL_TEXT, .text = text });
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
	case CELL_ADDRESS:
		return xasprintf("0x%llx", cell->number);
	case CELL_PERCENT:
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

/* Row 0 has the headings. */
static struct cell cell_at(const struct table *table, size_t row, size_t column)
{
	if (row)
		return table->cells[(row - 1) * table->nr_columns + column];
	return (struct cell){ .kind = CELL_TEXT, .text = table->columns[column].heading };
}

static void print_aligned_row(const struct table *table, size_t row, const int *widths, FILE *out)
{
	/* Spaces are printed only once something follows them. */
	int owed = 0;

	for (size_t i = 0; i < table->nr_columns; i++) {
		struct cell cell = cell_at(table, row, i);
		bool left = table->cells[i].kind == CELL_TEXT;
		int spare;
		char *text;

		if (!table->columns[i].heading)
			continue;
		text = for_people(&cell);
		spare = MAX(widths[i] - width_of(&cell, text), 0);
		fprintf(out, "%*s%s", owed + (left ? (int)cell.indent : spare), "", text);
		owed = (left ? spare : 0) + 2;
		free(text);
	}
	fputc('\n', out);
}

static void print_aligned(const struct table *table, FILE *out)
{
	size_t nr_rows = 1 + table->nr_cells / table->nr_columns;
	int *widths = xcalloc(table->nr_columns, sizeof(*widths));

	for (size_t i = 0; i < table->nr_columns; i++) {
		for (size_t row = 0; table->columns[i].heading && row < nr_rows; row++) {
			struct cell cell = cell_at(table, row, i);
			char *text = for_people(&cell);

			widths[i] = MAX(widths[i], MIN(width_of(&cell, text), WIDTH_MAX));
			free(text);
		}
	}
	for (size_t row = 0; table->nr_cells && row < nr_rows; row++)
		print_aligned_row(table, row, widths, out);
	free(widths);
}

static void print_csv(const struct table *table, const char *separator, FILE *out)
{
	size_t width = table->nr_columns;

	for (size_t i = 0; i < width + table->nr_cells; i++) {
		char *text = i < width ? xstrdup(table->columns[i].key) :
					 for_programs(&table->cells[i - width]);

		text_csv(out, text, separator);
		fputs((i + 1) % width ? separator : "\n", out);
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
	else if (cell->kind == CELL_PERCENT)
		value = json_object_new_double_s(cell->percent, text);
	else
		value = json_object_new_uint64(cell->number);
	free(text);
	return value;
}

static void print_json(const struct table *table, const struct input *input)
{
	struct json_object *whole = input_json(input), *rows = json_object_new_array(), *row = NULL;

	for (size_t i = 0; i < table->nr_cells; i++) {
		char *key = text_printable(table->columns[i % table->nr_columns].key);

		if (i % table->nr_columns == 0) {
			row = json_object_new_object();
			json_object_array_add(rows, row);
		}
		json_object_object_add(row, key, cell_json(&table->cells[i]));
		free(key);
	}
	json_object_object_add(whole, "rows", rows);
	json_print(input->out, whole);
	fputc('\n', input->out);
}

void table_flush(struct table *table, const struct table_style *style, const struct input *input)
{
	if (style->json) {
		print_json(table, input);
	} else if (style->separator) {
		print_csv(table, style->separator, input->out);
		input_print_losses(input, stderr);
	} else {
		print_aligned(table, input->out);
	}
	free(table->columns);
	free(table->cells);
	*table = (struct table){};
}

// SPDX-License-Identifier: GPL-2.0
#include <stdint.h>
#include <stdlib.h>

#include "array.h"
#include "hit.h"
#include "tally.h"
#include "util.h"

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
	[SORT_LINE] = { "srcline", "line", "Line", CELL_TEXT },
	[SORT_ADDR] = { "addr", "address", "Address", CELL_ADDRESS },
	[SORT_TRACE] = { "trace", "fields", "Fields", CELL_TEXT },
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

		if (!sorts_by(options, key))
			options->sort[options->nr_sort++] = key;
	}
	free(copy);
}

bool sorts_by(const struct view_options *options, enum sort_key key)
{
	for (size_t i = 0; i < options->nr_sort; i++)
		if (options->sort[i] == key)
			return true;
	return false;
}

static struct tally_row *row_of(struct tally *tally, const struct record *sample, const char *comm,
				const char *fields, const struct frame *frame)
{
	const __u64 values[NR_SORT_KEYS] = {
		[SORT_COMM] = (uintptr_t)comm,
		[SORT_PID] = sample->pid,
		[SORT_TID] = sample->tid,
		[SORT_CPU] = sample->cpu,
		[SORT_DSO] = (uintptr_t)frame->object,
		[SORT_SYMBOL] = (uintptr_t)frame->label,
		[SORT_LINE] = (uintptr_t)(frame->line ?: frame->label),
		[SORT_ADDR] = frame->address,
		[SORT_TRACE] = (uintptr_t)fields,
	};
	const struct view_options *options = tally->options;
	__u64 key[NR_SORT_KEYS];
	struct tally_row *row;

	for (size_t i = 0; i < options->nr_sort; i++)
		key[i] = values[options->sort[i]];
	row = hash_find(&tally->index, key, options->nr_sort);
	if (row)
		return row;
	row = hash_add(&tally->index, key, options->nr_sort, sizeof(*row));
	row->frame = *frame;
	tally->rows = must(array_grow(tally->rows, tally->nr_rows, sizeof(row)));
	tally->rows[tally->nr_rows++] = row;
	return row;
}

static void add_to_total(struct tally_row *row, const struct tally *tally, __u64 period)
{
	if (row->last_sample != tally->samples)
		row->total += period;
	row->last_sample = tally->samples;
}

static const char *fields_of(struct machine *machine, const struct record *sample)
{
	char *text = hit_text(sample);
	const char *fields = machine_intern(machine, text);

	free(text);
	return fields;
}

void tally_add(struct tally *tally, struct machine *machine, const struct record *sample)
{
	const char *fields = sorts_by(tally->options, SORT_TRACE) ? fields_of(machine, sample) : "";
	const char *comm = machine_comm(machine, sample->tid);
	struct frame frame = machine_locate(machine, sample);
	struct tally_row *row = row_of(tally, sample, comm, fields, &frame);
	size_t depth = tally->options->children ? machine_unwind(machine, sample) : 0;
	__u64 period = sample->sample.period ?: 1;

	tally->samples++;
	tally->events += period;
	row->samples++;
	row->self += period;
	add_to_total(row, tally, period);
	while (depth--)
		add_to_total(row_of(tally, sample, comm, fields, &machine->stack[depth]), tally,
			     period);
}

static const char *text_of(__u64 key)
{
	return (const char *)(uintptr_t)key;
}

static int descending(__u64 a, __u64 b)
{
	return (a < b) - (a > b);
}

int tally_compare_keys(const struct view_options *options, const struct tally_row *a,
		       const struct tally_row *b)
{
	int order = 0;

	for (size_t i = 0; !order && i < options->nr_sort; i++)
		order = sort_columns[options->sort[i]].kind == CELL_TEXT ?
			strcmp(text_of(a->key[i]), text_of(b->key[i])) :
			descending(b->key[i], a->key[i]);
	return order;
}

/* Ties go by name, so that the order does not depend on pointers. */
static int rank_compare(const void *a, const void *b, void *options)
{
	const struct tally_row *x = *(struct tally_row *const *)a;
	const struct tally_row *y = *(struct tally_row *const *)b;

	return descending(x->total, y->total) ?: descending(x->self, y->self) ?:
	       tally_compare_keys(options, x, y);
}

void tally_rank(struct tally *tally)
{
	if (tally->nr_rows)
		qsort_r(tally->rows, tally->nr_rows, sizeof(*tally->rows), rank_compare,
			(void *)tally->options);
}

double tally_percent(const struct tally *tally, __u64 events)
{
	return 100.0 * events / (tally->events ?: 1);
}

/* Programs get one name for all unnamed code. JSON can take a member that tells its rows apart. */
static bool has_start_column(const struct view_options *options)
{
	return options->style.json && sorts_by(options, SORT_SYMBOL);
}

void tally_key_columns(struct table *table, const struct view_options *options)
{
	for (size_t i = 0; i < options->nr_sort; i++)
		table_column(table, sort_columns[options->sort[i]].heading,
			     sort_columns[options->sort[i]].key);
	if (has_start_column(options))
		table_column(table, NULL, "unnamed_at");
}

void tally_key_cells(struct table *table, const struct view_options *options,
		     const struct tally_row *row)
{
	const struct frame *frame = &row->frame;

	for (size_t i = 0; i < options->nr_sort; i++) {
		enum sort_key key = options->sort[i];

		if (key == SORT_SYMBOL)
			table_text(table, names_are_brief(options) ? frame->brief :
				   table_is_aligned(&options->style) ? frame->label :
								       frame->function);
		else if (key == SORT_LINE && names_are_brief(options))
			table_text(table, basename(text_of(row->key[i])));
		else if (sort_columns[key].kind == CELL_TEXT)
			table_text(table, text_of(row->key[i]));
		else if (key == SORT_CPU && row->key[i] == PERFMON_NO_CPU)
			table_number(table, CELL_ABSENT, 0);
		else
			table_number(table, sort_columns[key].kind, row->key[i]);
	}
	if (has_start_column(options))
		table_number(table, frame->function == unknown_name ? CELL_ADDRESS : CELL_ABSENT,
			     frame->start ?: frame->address);
}

void tally_free(struct tally *tally)
{
	hash_free(&tally->index, free);
	free(tally->rows);
	*tally = (struct tally){ .options = tally->options };
}

// SPDX-License-Identifier: GPL-2.0
#include <stdint.h>
#include <stdlib.h>

#include "array.h"
#include "tables.h"
#include "util.h"

#define ETM_TABLES	TABLE_BITS(TRACE_RANGES, TRACE_THREADS)
/* Programs that read the first release's rows must get no others unasked. */
#define FIRST_TABLES	(TABLE_BITS(TRACE_INSTRUCTIONS, TRACE_DATA) | \
			 TABLE_BITS(TRACE_RANGES, TRACE_BRANCHES))

/* The last two words of a row's key are for its process and its thread. */
#define KEY(...)	((__u64 [8]) { __VA_ARGS__ })
#define KEY_PID		6
#define KEY_TID		7

const char *const trace_table_names[NR_TRACE_TABLES] = {
	"instructions", "data", "functions", "lines", "variables", "levels", "ranges", "branches",
	"threads", "crash", "stack", "last_calls", "last_branches",
};

static unsigned int find_table(const char *name)
{
	for (enum trace_table which = 0; which < NR_TRACE_TABLES; which++)
		if (!strcasecmp(name, trace_table_names[which]))
			return TABLE_BIT(which);
	if (strcasecmp(name, "all"))
		die_usage("'%s' is not a table of hardware trace", name);
	return ALL_TABLES;
}

unsigned int parse_trace_tables(const char *list)
{
	char *copy = xstrdup(list), *rest = copy, *name;
	unsigned int chosen = 0;

	while ((name = strtok_r(rest, ", ", &rest)))
		chosen |= find_table(name);
	if (!chosen)
		die_usage("--table takes a name, or several with commas between them");
	free(copy);
	return chosen;
}

static void start_with(struct trace_tables *tables, enum table_source source, unsigned int wanted,
		       struct machine *machine, const struct view_options *options)
{
	*tables = (struct trace_tables){
		.options = options, .machine = machine, .source = source, .wanted = wanted,
	};
	tables->by_thread = sorts_by(options, SORT_TID);
	tables->by_process = tables->by_thread || sorts_by(options, SORT_PID);
	machine->lines |= wanted & TABLE_BIT(TRACE_LINES);
}

void tables_start(struct trace_tables *tables, enum trace_kind kind, struct machine *machine,
		  const struct view_options *options)
{
	unsigned int wanted = (kind == TRACE_SPE ? ACCESS_TABLES : ETM_TABLES) | SNAPSHOT_TABLES;

	if (options->tables && options->tables != ALL_TABLES && options->tables & ~wanted)
		die("%s\n%s", kind == TRACE_SPE ? "SPE has no table of ranges or of branches" :
			      "a branch trace has no tables of samples or of memory",
		    "'--table all' shows all that this recording has.");
	if (options->tables)
		wanted &= options->tables;
	else if (!table_is_aligned(&options->style))
		wanted &= FIRST_TABLES | SNAPSHOT_TABLES;
	start_with(tables, kind == TRACE_SPE ? SOURCE_SPE : SOURCE_ETM, wanted, machine, options);
}

void tables_start_for_samples(struct trace_tables *tables, unsigned int possible,
			      struct machine *machine, const struct view_options *options)
{
	start_with(tables, SOURCE_ADDRESSES, options->tables & possible, machine, options);
}

static void add_access(struct memory_sums *sums, const struct access *access)
{
	sums->stores += access->operation == OPERATION_STORE;
	sums->issue_latency += access->issue_latency;
	sums->translation_latency += access->translation_latency;
	sums->l1_misses += access->l1_miss;
	sums->llc_misses += access->llc_miss;
	sums->tlb_misses += access->tlb_miss;
	sums->levels[access->level].count++;
	sums->levels[access->level].latency += access->latency;
}

/* One sample, range or branch. */
struct item {
	const struct record *origin;
	__u64 events;
	struct access access;
	bool mispredicted;
};

/* Counts once more in a row. Returns it if it is new, for the caller to describe; or NULL. */
static struct trace_row *count_in(struct trace_tables *tables, enum trace_table which, __u64 *key,
				  const struct item *item)
{
	const struct record *origin = item->origin;
	struct trace_rows *table = &tables->of[which];
	struct trace_row *row;

	if (!(tables->wanted & TABLE_BIT(which)))
		return NULL;
	key[KEY_PID] = tables->by_process ? origin->pid : 0;
	key[KEY_TID] = tables->by_thread ? origin->tid : 0;
	row = hash_find(&table->index, key, ARRAY_SIZE(row->key));
	if (!row) {
		row = hash_add(&table->index, key, ARRAY_SIZE(row->key), sizeof(*row));
		row->pid = origin->pid;
		row->tid = origin->tid;
		row->comm = machine_comm(tables->machine, origin->tid);
		if (TABLE_BIT(which) & MEMORY_TABLES)
			row->memory = xcalloc(1, sizeof(*row->memory));
		table->rows = must(array_grow(table->rows, table->nr, sizeof(*table->rows)));
		table->rows[table->nr++] = row;
	}
	row->shared |= row->tid != origin->tid;
	row->events += item->events;
	row->latency += item->access.latency;
	row->mispredicted += item->mispredicted;
	if (row->memory) {
		add_access(row->memory, &item->access);
		row->weight += item->events * item->access.latency;
		table->by_latency |= item->access.latency;
	}
	table->count++;
	return row->count++ ? NULL : row;
}

/* Two processes, or two files of one name, may have other code at one address. */
static void count_place(struct trace_tables *tables, enum trace_table which,
			const struct frame *from, const struct frame *to, const struct item *item)
{
	struct trace_row *row = count_in(tables, which,
		KEY(from->address, (uintptr_t)from->object, (uintptr_t)from->function,
		    to->address, (uintptr_t)to->object, (uintptr_t)to->function), item);

	if (row) {
		row->from = *from;
		row->to = *to;
	}
}

static void count_thread(struct trace_tables *tables, const struct item *item)
{
	const struct record *origin = item->origin;
	const char *comm = machine_comm(tables->machine, origin->tid);

	count_in(tables, TRACE_THREADS, KEY(origin->pid, origin->tid, (uintptr_t)comm), item);
}

static void count_function(struct trace_tables *tables, enum trace_table which,
			   const struct frame *frame, const struct item *item)
{
	struct trace_row *row = count_in(tables, which,
		KEY((uintptr_t)frame->object, (uintptr_t)frame->label,
		    which == TRACE_LINES ? (uintptr_t)frame->line : 0), item);

	if (!row)
		return;
	row->from = *frame;
	row->from.function = names_are_brief(tables->options) ? frame->brief : frame->label;
}

void tables_add_sample(struct trace_tables *tables, const struct record *origin,
		       const struct trace_sample *sample, __u64 period)
{
	const struct item item = { origin, period, sample->access, false };
	struct variable variable = { unknown_name, unknown_name };
	const struct access *access = &sample->access;
	struct trace_row *row;

	count_place(tables, TRACE_INSTRUCTIONS, &sample->frame, &(struct frame){}, &item);
	count_thread(tables, &item);
	if (access->has_address) {
		variable = machine_variable(tables->machine, origin->pid, access->address);
		row = count_in(tables, TRACE_DATA, KEY(origin->pid, access->address), &item);
		if (row) {
			row->from.address = access->address;
			row->variable = variable;
		}
	}
	if (is_load_or_store(access)) {
		tables->source = tables->source == SOURCE_SPE ? SOURCE_SPE : SOURCE_ACCESSES;
		count_in(tables, TRACE_LEVELS, KEY(access->level), &item);
	} else if (tables->source == SOURCE_SPE) {
		return;
	}
	count_function(tables, TRACE_FUNCTIONS, &sample->frame, &item);
	count_function(tables, TRACE_LINES, &sample->frame, &item);
	row = count_in(tables, TRACE_VARIABLES,
		       KEY((uintptr_t)variable.object, (uintptr_t)variable.name), &item);
	if (row)
		row->variable = variable;
}

void tables_add_range(struct trace_tables *tables, const struct record *origin,
		      const struct frame *start, __u64 size, unsigned int nr)
{
	const struct frame end = { .address = start->address + size };
	const struct item item = { .origin = origin, .events = nr };

	count_place(tables, TRACE_RANGES, start, &end, &item);
	if (tables->wanted & TABLE_BIT(TRACE_THREADS))
		count_thread(tables, &item);
}

void tables_add_branch(struct trace_tables *tables, const struct record *origin,
		       const struct frame *from, const struct frame *to, bool mispredicted)
{
	const struct item item = { .origin = origin, .events = 1, .mispredicted = mispredicted };

	count_place(tables, TRACE_BRANCHES, from, to, &item);
}

/* The heaviest first. Ties go by place, so that the order does not depend on pointers. */
static int rank_compare(const void *a, const void *b)
{
	const struct trace_row *x = *(struct trace_row *const *)a;
	const struct trace_row *y = *(struct trace_row *const *)b;
	const __u64 keys[][2] = {
		{ y->weight, x->weight }, { x->from.ip, y->from.ip },
		{ x->from.address, y->from.address }, { x->to.address, y->to.address },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i][0] != keys[i][1])
			return keys[i][0] < keys[i][1] ? -1 : 1;
	return strcmp(x->from.function ?: "", y->from.function ?: "") ?:
	       strcmp(x->variable.name ?: "", y->variable.name ?: "") ?:
	       (x->tid > y->tid) - (x->tid < y->tid);
}

void tables_rank(struct trace_tables *tables)
{
	for (struct trace_rows *table = tables->of; table < tables->of + TRACE_CRASH; table++) {
		for (size_t i = 0; i < table->nr; i++) {
			struct trace_row *row = table->rows[i];

			row->weight = table->by_latency ? row->weight : row->events;
			table->weight += row->weight;
		}
		if (table->nr)
			qsort(table->rows, table->nr, sizeof(*table->rows), rank_compare);
	}
}

static void row_free(void *item)
{
	struct trace_row *row = item;

	free(row->memory);
	free(row);
}

void tables_free(struct trace_tables *tables)
{
	for (struct trace_rows *table = tables->of; table < tables->of + TRACE_CRASH; table++) {
		hash_free(&table->index, row_free);
		free(table->rows);
	}
}

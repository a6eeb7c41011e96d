// SPDX-License-Identifier: GPL-2.0
#include <stdint.h>
#include <stdlib.h>

#include "array.h"
#include "tables.h"
#include "util.h"

#define ALL_TABLES	(~0U)
#define SPE_TABLES	(TABLE_BITS(TRACE_INSTRUCTIONS, TRACE_LEVELS) | TABLE_BIT(TRACE_THREADS))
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

void tables_start(struct trace_tables *tables, enum trace_kind kind, struct machine *machine,
		  const struct view_options *options)
{
	unsigned int possible = (kind == TRACE_SPE ? SPE_TABLES : ETM_TABLES) | SNAPSHOT_TABLES;

	*tables = (struct trace_tables){ .options = options, .machine = machine };
	tables->wanted = possible;
	if (options->tables && options->tables != ALL_TABLES && options->tables & ~possible)
		die("%s\n%s", kind == TRACE_SPE ? "SPE has no table of ranges or of branches" :
			      "a branch trace has no tables of samples or of memory",
		    "'--table all' shows all that this recording has.");
	if (options->tables)
		tables->wanted &= options->tables;
	else if (!table_is_aligned(&options->style))
		tables->wanted &= FIRST_TABLES | SNAPSHOT_TABLES;
	tables->by_thread = sorts_by(options, SORT_TID);
	tables->by_process = tables->by_thread || sorts_by(options, SORT_PID);
	machine->lines |= tables->wanted & TABLE_BIT(TRACE_LINES);
}

static void add_access(struct memory_sums *sums, const struct trace_sample *sample)
{
	const struct spe_sample *spe = sample->spe;

	sums->stores += spe->op == SPE_STORE;
	sums->issue_latency += spe->issue_latency;
	sums->translation_latency += spe->translation_latency;
	sums->l1_misses += !!(spe->events & SPE_EVENT_L1_MISS);
	sums->llc_misses += !!(spe->events & SPE_EVENT_LLC_MISS);
	sums->tlb_misses += !!(spe->events & SPE_EVENT_TLB_MISS);
	sums->levels[sample->level].count++;
	sums->levels[sample->level].latency += spe->latency;
}

/* Counts once more in a row. Returns it if it is new, for the caller to describe; or NULL. */
static struct trace_row *count_in(struct trace_tables *tables, enum trace_table which,
				  const struct record *origin, __u64 *key, __u64 weight,
				  const struct trace_sample *sample)
{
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
	row->weight += weight;
	row->latency += sample ? sample->spe->latency : 0;
	if (row->memory)
		add_access(row->memory, sample);
	table->count++;
	table->weight += weight;
	return row->count++ ? NULL : row;
}

/* Two processes, or two files of one name, may have other code at one address. */
static void count_place(struct trace_tables *tables, enum trace_table which,
			const struct record *origin, const struct frame *from,
			const struct frame *to, __u64 weight, const struct trace_sample *sample)
{
	struct trace_row *row = count_in(tables, which, origin,
		KEY(from->address, (uintptr_t)from->object, (uintptr_t)from->function,
		    to->address, (uintptr_t)to->object, (uintptr_t)to->function), weight, sample);

	if (row) {
		row->from = *from;
		row->to = *to;
	}
}

static void count_thread(struct trace_tables *tables, const struct record *origin, __u64 weight,
			 const struct trace_sample *sample)
{
	const char *comm = machine_comm(tables->machine, origin->tid);

	count_in(tables, TRACE_THREADS, origin, KEY(origin->pid, origin->tid, (uintptr_t)comm),
		 weight, sample);
}

static void count_function(struct trace_tables *tables, enum trace_table which,
			   const struct record *origin, const struct trace_sample *sample)
{
	const struct frame *frame = &sample->frame;
	struct trace_row *row = count_in(tables, which, origin,
		KEY((uintptr_t)frame->object, (uintptr_t)frame->label,
		    which == TRACE_LINES ? (uintptr_t)frame->line : 0),
		sample->spe->latency, sample);

	if (!row)
		return;
	row->from = *frame;
	row->from.function = names_are_brief(tables->options) ? frame->brief : frame->label;
}

void tables_add_sample(struct trace_tables *tables, const struct record *origin,
		       const struct trace_sample *sample)
{
	struct variable variable = { unknown_name, unknown_name };
	const struct spe_sample *spe = sample->spe;
	struct trace_row *row;

	count_place(tables, TRACE_INSTRUCTIONS, origin, &sample->frame, &(struct frame){}, 1,
		    sample);
	count_thread(tables, origin, 1, sample);
	if (spe->virt) {
		variable = machine_variable(tables->machine, origin->pid, spe->virt);
		row = count_in(tables, TRACE_DATA, origin, KEY(origin->pid, spe->virt), 1, sample);
		if (row) {
			row->from.address = spe->virt;
			row->variable = variable;
		}
	}
	if (spe->op != SPE_LOAD && spe->op != SPE_STORE)
		return;

	count_function(tables, TRACE_FUNCTIONS, origin, sample);
	count_function(tables, TRACE_LINES, origin, sample);
	count_in(tables, TRACE_LEVELS, origin, KEY(sample->level), spe->latency, sample);
	row = count_in(tables, TRACE_VARIABLES, origin,
		       KEY((uintptr_t)variable.object, (uintptr_t)variable.name), spe->latency,
		       sample);
	if (row)
		row->variable = variable;
}

void tables_add_range(struct trace_tables *tables, const struct record *origin,
		      const struct frame *start, __u64 size, unsigned int nr)
{
	const struct frame end = { .address = start->address + size };

	count_place(tables, TRACE_RANGES, origin, start, &end, nr, NULL);
	if (tables->wanted & TABLE_BIT(TRACE_THREADS))
		count_thread(tables, origin, nr, NULL);
}

void tables_add_branch(struct trace_tables *tables, const struct record *origin,
		       const struct trace_branch *branch)
{
	count_place(tables, TRACE_BRANCHES, origin, &branch->from, &branch->to, 1, NULL);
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
	for (struct trace_rows *table = tables->of; table < tables->of + TRACE_CRASH; table++)
		if (table->nr)
			qsort(table->rows, table->nr, sizeof(*table->rows), rank_compare);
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

// SPDX-License-Identifier: GPL-2.0
/* pfm report --callers and --callees: the call stacks as an indented table. */
#include <stdlib.h>

#include "stacks.h"
#include "util.h"

/* People get the rows from this percentage up, unless they give --percent-limit. */
#define DEFAULT_LIMIT	0.5
#define INDENT		2

struct call_tree {
	struct stacks stacks;
	double limit;
};

static int weight_compare(const void *a, const void *b)
{
	const struct call *x = *(struct call *const *)a, *y = *(struct call *const *)b;

	return (x->events < y->events) - (x->events > y->events) ?:
	       strcmp(x->node.name, y->node.name);
}

static double percent_of(const struct call_tree *tree, __u64 events)
{
	return 100.0 * events / (tree->stacks.root.events ?: 1);
}

static void add_call(struct table *table, const struct call_tree *tree, const struct call *call)
{
	char *name = call_name(call), *marked = NULL;
	struct cell cell = { CELL_TEXT, INDENT * (call->node.depth - 1), .text = name };
	__u64 own = call->events;

	for (size_t i = 0; i < call->node.nr_children; i++)
		own -= call_child(call, i)->events;
	if (call->node.kind == CALL_INLINED) {
		marked = xasprintf("%s (inlined)", name);
		cell.text = marked;
	}
	table_percent(table, CELL_PERCENT, percent_of(tree, call->events));
	if (!tree->stacks.inverted)
		table_percent(table, CELL_PERCENT, percent_of(tree, own));
	table_number(table, CELL_COUNT, call->samples);
	table_number(table, stacks_are_timed(&tree->stacks) ? CELL_NANOSECONDS : CELL_COUNT,
		     call->events);
	table_number(table, CELL_COUNT, call->node.depth - 1);
	table_add(table, cell);
	free(marked);
	free(name);
}

static void add_children(struct table *table, const struct call_tree *tree,
			 const struct call *parent)
{
	const struct node *node = &parent->node;

	if (node->nr_children)
		qsort(node->children, node->nr_children, sizeof(*node->children), weight_compare);
	for (size_t i = 0; i < node->nr_children; i++) {
		if (percent_of(tree, call_child(parent, i)->events) < tree->limit)
			break;
		add_call(table, tree, call_child(parent, i));
		add_children(table, tree, call_child(parent, i));
	}
}

static void add_rows(struct table *table, void *arg)
{
	const struct call_tree *tree = arg;

	add_children(table, tree, &tree->stacks.root);
}

static void print_tree(struct input *input, const struct view_options *options, bool inverted)
{
	bool for_people = table_is_aligned(&options->style);
	struct call_tree tree = {
		.stacks = { .brief = names_are_brief(options), .inverted = inverted },
		.limit = options->limit_given || !for_people ? options->percent_limit :
							       DEFAULT_LIMIT,
	};
	struct table table = {};
	char *summary;

	stacks_collect(&tree.stacks, input, options);
	table_column(&table, inverted ? "Overhead" : "Children", "percent");
	if (!inverted)
		table_column(&table, "Self", "self_percent");
	table_column(&table, "Samples", "samples");
	table_column(&table, stacks_are_timed(&tree.stacks) ? "Time" : NULL, "period");
	table_column(&table, NULL, "depth");
	table_column(&table, inverted ? "Function, and its callers" : "Function, and its callees",
		     "symbol");
	if (for_people) {
		summary = stacks_summary(&tree.stacks);
		print_preamble(input);
		fprintf(input->out, "\n# %s; rows below %g%% are left out\n", summary, tree.limit);
		free(summary);
	}
	table_print(&table, &options->style, input, add_rows, &tree);
	if (!(tree.stacks.event->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
		warning("%s has no call stacks\nRecord with -g or --call-graph dwarf.",
			input->path);
	node_free_children(&tree.stacks.root.node);
}

void view_callers(struct input *input, const struct view_options *options)
{
	print_tree(input, options, true);
}

void view_callees(struct input *input, const struct view_options *options)
{
	print_tree(input, options, false);
}

// SPDX-License-Identifier: GPL-2.0
/* pfm report --regions: the sums of each region's calls, over all threads. */
#include <stdlib.h>

#include "regions.h"
#include "util.h"
#include "views.h"

/* More than a PMU and the software counters have together. */
#define COUNTERS_MAX	40
#define INDENT		2

struct region {
	struct node node;
	/* It has a call that passes the filter, or encloses a region that has. */
	bool shown;
	__u64 calls;
	__u64 time;
	__u64 without_end;
	__u64 without_begin;
	unsigned int doubts;
	/* A sum is shown only if all the calls are in it. */
	__u64 sums[COUNTERS_MAX];
	bool uncounted[COUNTERS_MAX];
};

struct region_table {
	struct input *input;
	struct regions regions;
	/* The counters of the first call that has any. The recorder never changes them. */
	struct perfmon_record_counts counters;
};

static void add_call(const struct region_call *call, void *arg)
{
	struct region *region = (struct region *)call->node;
	struct perfmon_record_counts *counters = &((struct region_table *)arg)->counters;

	if (!call->wanted)
		return;
	for (struct region *outer = region; outer->node.parent && !outer->shown;
	     outer = (struct region *)outer->node.parent)
		outer->shown = true;
	region->without_end += !call->end;
	region->without_begin += !call->begin;
	if (!call->begin || !call->end)
		return;
	if (!counters->nr && call->end->counts.nr <= COUNTERS_MAX)
		*counters = call->end->counts;
	region->calls++;
	region->time += call->end->time - call->begin->time;
	region->doubts |= call->doubts;
	for (size_t i = 0; i < COUNTERS_MAX; i++) {
		__u64 delta;

		if (i < counters->nr && region_delta(call, i, &delta) &&
		    call->end->counts.values[i].id == counters->values[i].id)
			region->sums[i] += delta;
		else
			region->uncounted[i] = true;
	}
}

static void add_record(const struct record *record, void *arg)
{
	regions_update(arg, record);
}

static const char *status_of(const struct region *region, struct input *input)
{
	const char *status;
	size_t size;
	char *text;
	FILE *out = must(open_memstream(&text, &size));

	if (region->without_end)
		fprintf(out, ", %llu never ended", region->without_end);
	if (region->without_begin)
		fprintf(out, ", %llu never began", region->without_begin);
	/* Whole calls of any region may be among them. */
	if (input->reader.summary.lost)
		fputs(", records were lost", out);
	if (region->doubts & REGION_PARTIAL)
		fputs(", counted part of the time", out);
	fclose(out);
	status = machine_intern(&input->machine, size ? text + strlen(", ") : "exact");
	free(text);
	return status;
}

static void add_children(struct table *table, struct region_table *view, const struct node *parent)
{
	for (size_t child = 0; child < parent->nr_children; child++) {
		const struct region *region = (struct region *)parent->children[child];
		const struct cell name = {
			.kind = CELL_TEXT,
			.text = region->node.name,
			.indent = INDENT * parent->depth,
		};

		if (!region->shown)
			continue;
		table_add(table, name);
		table_number(table, CELL_COUNT, parent->depth);
		table_number(table, CELL_COUNT, region->calls);
		table_number(table, region->calls ? CELL_NANOSECONDS : CELL_ABSENT, region->time);
		for (size_t i = 0; i < view->counters.nr; i++)
			table_number(table, region->calls && !region->uncounted[i] ? CELL_COUNT :
				     CELL_ABSENT, region->sums[i]);
		table_text(table, status_of(region, view->input));
		add_children(table, view, &region->node);
	}
}

static void add_rows(struct table *table, void *arg)
{
	struct region_table *view = arg;

	add_children(table, view, &view->regions.root);
}

void view_regions(struct input *input, const struct view_options *options)
{
	struct region_table view = {
		.input = input,
		.regions.input = input,
		.regions.node_size = sizeof(struct region),
		.regions.handle = add_call,
		.regions.arg = &view,
	};
	struct table table = {};

	regions_start(&view.regions);
	input_walk(input, add_record, &view.regions);
	regions_finish(&view.regions);

	table_column(&table, "Region", "region");
	table_column(&table, NULL, "depth");
	table_column(&table, "Calls", "calls");
	table_column(&table, "Time", "time_ns");
	for (size_t i = 0; i < view.counters.nr; i++) {
		const char *name = counter_name(&input->reader, view.counters.values[i].id);

		table_column(&table, name, name);
	}
	table_column(&table, "Status", "status");

	if (table_is_aligned(&options->style)) {
		print_preamble(input);
		fputc('\n', input->out);
	}
	table_print(&table, &options->style, input, add_rows, &view);
	if (!view.regions.root.nr_children)
		warning("%s has no regions\n%s", input->path,
			"Call pfm_region_begin() and pfm_region_end(), and record with --user-events.");
	node_free_children(&view.regions.root);
}

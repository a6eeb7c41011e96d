// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "sample_tables.h"
#include "trace/print.h"

static unsigned int possible_tables(const struct data_event *event)
{
	return (event->attr.sample_type & PERF_SAMPLE_ADDR ? ACCESS_TABLES : 0) |
	       (data_has_branches(event) ? TABLE_BIT(TRACE_BRANCHES) : 0);
}

void sample_tables_start(struct sample_tables *tables, struct input *input,
			 const struct view_options *options)
{
	const struct data_events *events = &input->reader.events;

	*tables = (struct sample_tables){ .input = input, .options = options };
	if (!options->tables)
		return;
	tables->of_event = xcalloc(events->nr, sizeof(*tables->of_event));
	for (size_t i = 0; i < events->nr; i++) {
		struct trace_summary *summary = &tables->of_event[i];

		trace_summary_start(summary, input, options);
		summary->replay.event = &events->events[i];
		tables_start_for_samples(&summary->tables, possible_tables(&events->events[i]),
					 &input->machine, options);
	}
}

static void add_branches(struct trace_tables *tables, const struct record *sample)
{
	for (size_t i = 0; i < sample->sample.nr_branches; i++) {
		const struct perf_branch_entry *entry = &sample->sample.branches[i];
		struct frame from = machine_locate_ip(tables->machine, sample->pid, entry->from);
		struct frame to = machine_locate_ip(tables->machine, sample->pid, entry->to);

		tables_add_branch(tables, sample, &from, &to, entry->mispred);
	}
}

void sample_tables_add(struct sample_tables *tables, const struct record *sample)
{
	struct trace_sample accessed = { .access = access_of(sample) };
	struct trace_tables *own;

	if (!tables->of_event)
		return;
	own = &tables->of_event[sample->event - tables->input->reader.events.events].tables;
	if (own->wanted & TABLE_BIT(TRACE_BRANCHES))
		add_branches(own, sample);
	if (own->wanted & ACCESS_TABLES &&
	    (accessed.access.has_address || accessed.access.operation)) {
		accessed.frame = machine_locate(own->machine, sample);
		tables_add_sample(own, sample, &accessed, sample->sample.period ?: 1);
	}
}

void sample_tables_check(const struct sample_tables *tables)
{
	const struct data_events *events = &tables->input->reader.events;
	unsigned int asked = tables->options->tables, possible = 0, lacking;
	const char *path = tables->input->path;

	for (size_t i = 0; i < events->nr; i++)
		possible |= possible_tables(&events->events[i]);
	lacking = asked == ALL_TABLES && possible ? 0 : asked & ~possible;
	if (lacking == TABLE_BIT(TRACE_BRANCHES))
		die("%s has no hardware trace and no records of taken branches\n%s", path,
		    "Record with -b, or on arm64 with -e etm//.");
	if (lacking & ACCESS_TABLES)
		die("%s has no hardware trace and no data addresses\n%s", path,
		    "Record with -d, or on arm64 with -e spe// or -e etm//.");
	if (lacking)
		die("%s has no hardware trace, which that table shows\n%s", path,
		    "On arm64, record with -e etm//.");
}

/* Leaves out the tables that have no rows. Returns whether any is left. */
static bool finish(struct trace_tables *tables)
{
	tables_rank(tables);
	for (enum trace_table which = 0; which < TRACE_CRASH; which++)
		if (!tables->of[which].nr)
			tables->wanted &= ~TABLE_BIT(which);
	return tables->wanted;
}

void sample_tables_print(struct sample_tables *tables)
{
	bool for_people = table_is_aligned(&tables->options->style);
	struct trace_summary *all = tables->of_event;
	size_t shown = 0;

	for (size_t i = 0; i < tables->input->reader.events.nr; i++) {
		if (!finish(&all[i].tables) || !event_wanted(tables->options, all[i].replay.event))
			continue;
		if (for_people || !shown)
			trace_print(&all[i]);
		shown++;
	}
	if (shown > 1 && !for_people)
		warning("showing only the first event; choose another with -e");
	if (shown)
		return;
	/* Programs still get an empty table. */
	all->tables.wanted = 0;
	if (!for_people)
		trace_print(all);
	warning("no sample has what these tables show");
}

void sample_tables_free(struct sample_tables *tables)
{
	for (size_t i = 0; tables->of_event && i < tables->input->reader.events.nr; i++)
		trace_summary_free(&tables->of_event[i]);
	free(tables->of_event);
}

// SPDX-License-Identifier: GPL-2.0
#include "summary.h"
#include "util.h"

static void add_sample(const struct record *origin, const struct trace_sample *sample, void *arg)
{
	struct trace_summary *summary = arg;

	tables_add_sample(&summary->tables, origin, sample, 1);
}

static void add_range(const struct record *origin, const struct frame *start, __u64 size,
		      unsigned int nr, void *arg)
{
	struct trace_summary *summary = arg;

	tables_add_range(&summary->tables, origin, start, size, nr);
}

static void add_branch(const struct record *origin, const struct trace_branch *branch, void *arg)
{
	struct trace_summary *summary = arg;

	if (filter_frame(&summary->replay.input->filter, &branch->from))
		tables_add_branch(&summary->tables, origin, &branch->from, &branch->to, false);
	snapshots_add_branch(&summary->snapshots, origin, branch);
}

void trace_summary_start(struct trace_summary *summary, struct input *input,
			 const struct view_options *options)
{
	*summary = (struct trace_summary){
		.options = options,
		.replay = { input, { add_sample, add_range, add_branch, summary } },
		.snapshots = { &summary->replay, names_are_brief(options) },
	};
}

void trace_summary_add(struct trace_summary *summary, const struct record *record)
{
	struct trace_replay *replay = &summary->replay;

	if (trace_replay_add(replay, record)) {
		tables_start(&summary->tables, replay->kind, &replay->input->machine,
			     summary->options);
		if (summary->tables.wanted & SNAPSHOT_TABLES)
			snapshots_start(&summary->snapshots);
	}
	snapshots_update(&summary->snapshots, record);
}

void trace_summary_end(struct trace_summary *summary)
{
	trace_replay_end(&summary->replay);
	tables_rank(&summary->tables);
}

void trace_summary_free(struct trace_summary *summary)
{
	tables_free(&summary->tables);
	snapshots_free(&summary->snapshots);
}

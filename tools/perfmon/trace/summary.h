/* SPDX-License-Identifier: GPL-2.0 */
/* All that pfm report gathers from a recording's hardware trace. */
#ifndef PFM_TRACE_SUMMARY_H
#define PFM_TRACE_SUMMARY_H

#include "snapshots.h"
#include "tables.h"

struct trace_summary {
	const struct view_options *options;
	struct trace_replay replay;
	struct trace_tables tables;
	struct snapshots snapshots;
};

void trace_summary_start(struct trace_summary *summary, struct input *input,
			 const struct view_options *options);
/* Takes every record of a walk but the samples. */
void trace_summary_add(struct trace_summary *summary, const struct record *record);
/* Call it after the walk. */
void trace_summary_end(struct trace_summary *summary);
void trace_summary_free(struct trace_summary *summary);

#endif /* PFM_TRACE_SUMMARY_H */

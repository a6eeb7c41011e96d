/* SPDX-License-Identifier: GPL-2.0 */
/* Gives the tables of hardware trace to samples that have data addresses or branch records. */
#ifndef PFM_REPORT_SAMPLE_TABLES_H
#define PFM_REPORT_SAMPLE_TABLES_H

#include "trace/summary.h"

struct sample_tables {
	struct input *input;
	const struct view_options *options;
	/* One for each event, or NULL if no table was asked for. */
	struct trace_summary *of_event;
};

void sample_tables_start(struct sample_tables *tables, struct input *input,
			 const struct view_options *options);
void sample_tables_add(struct sample_tables *tables, const struct record *sample);
/* Dies if the samples cannot have the tables that were asked for. */
void sample_tables_check(const struct sample_tables *tables);
void sample_tables_print(struct sample_tables *tables);
void sample_tables_free(struct sample_tables *tables);

#endif /* PFM_REPORT_SAMPLE_TABLES_H */

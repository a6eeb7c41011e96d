/* SPDX-License-Identifier: GPL-2.0 */
/* One event's samples, summed by function or by other keys. */
#ifndef PFM_REPORT_TALLY_H
#define PFM_REPORT_TALLY_H

#include "views.h"

struct tally_row {
	/* For each of the sort keys in use: a number, or the pointer that identifies a name. */
	__u64 key[NR_SORT_KEYS];
	/* Of its first sample. */
	struct frame frame;
	__u64 samples;
	/* Events in the row itself, and with its callees. */
	__u64 self;
	__u64 total;
	/* A recursive function is on a stack many times, and counts once. */
	__u64 last_sample;
};

/* All zeros, but for @options, to begin with. */
struct tally {
	const struct view_options *options;
	struct tally_row **rows;
	size_t nr_rows;
	__u64 samples;
	__u64 events;
	struct hash index;
};

void tally_add(struct tally *tally, struct machine *machine, const struct record *sample);
/* Puts the largest rows first. */
void tally_rank(struct tally *tally);
/* By the text of their keys, so the rows may be of two recordings. */
int tally_compare_keys(const struct view_options *options, const struct tally_row *a,
		       const struct tally_row *b);
double tally_percent(const struct tally *tally, __u64 events);
/* Adds the columns, or a row's cells, for the sort keys. */
void tally_key_columns(struct table *table, const struct view_options *options);
void tally_key_cells(struct table *table, const struct view_options *options,
		     const struct tally_row *row);
/* Leaves it as it began. */
void tally_free(struct tally *tally);

#endif /* PFM_REPORT_TALLY_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* The call stacks that lack their outermost callers: which they are, and how to mend them. */
#ifndef PFM_REPORT_CUT_STACKS_H
#define PFM_REPORT_CUT_STACKS_H

#include "data/decode.h"

/* For one event. Starts zeroed. */
struct stack_counts {
	__u64 stacks;
	/* Those that were unwound. */
	__u64 by_end[NR_STACK_ENDS];
	/* Of the others: the greatest number of frames, and how many stacks have it. */
	__u64 deepest;
	__u64 nr_deepest;
};

enum stack_end stack_end_of(const struct record *sample);
/* What to give pfm record so that a stack does not end so. NULL if it was not cut. */
const char *cut_remedy(enum stack_end end, const struct data_event *event);

void stack_counts_add(struct stack_counts *counts, const struct record *sample);
__u64 stacks_cut(const struct stack_counts *counts, const struct data_event *event);
/* A sentence on the stacks that ended so, or NULL if there is nothing to say. Free it. */
char *stacks_text(const struct stack_counts *counts, const struct data_event *event,
		  enum stack_end end);

#endif /* PFM_REPORT_CUT_STACKS_H */

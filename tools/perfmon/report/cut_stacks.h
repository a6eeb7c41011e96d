/* SPDX-License-Identifier: GPL-2.0 */
/* Counts the call stacks that the kernel has cut at its limit. */
#ifndef PFM_REPORT_CUT_STACKS_H
#define PFM_REPORT_CUT_STACKS_H

#include "data/decode.h"

/* For one event. Starts zeroed. */
struct stack_depths {
	__u64 stacks;
	/* The greatest number of frames, and how many stacks have it. */
	__u64 deepest;
	__u64 nr_deepest;
};

void stack_depths_add(struct stack_depths *depths, const struct record *sample);
__u64 stacks_cut(const struct stack_depths *depths, const struct data_event *event);
/* A sentence on the stacks that were cut, or NULL if none was. Free it. */
char *stacks_cut_text(const struct stack_depths *depths, const struct data_event *event);

#endif /* PFM_REPORT_CUT_STACKS_H */

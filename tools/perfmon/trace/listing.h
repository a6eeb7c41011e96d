/* SPDX-License-Identifier: GPL-2.0 */
/* The lines of pfm script for hardware trace. */
#ifndef PFM_TRACE_LISTING_H
#define PFM_TRACE_LISTING_H

#include "replay.h"

struct trace_listing {
	/* Give it every record but the samples, and end it after the walk. */
	struct trace_replay replay;
	unsigned int fields;
};

/* A branch trace is listed as calls and returns, or as all its taken @branches. */
void trace_listing_start(struct trace_listing *listing, struct input *input, unsigned int fields,
			 bool branches);

#endif /* PFM_TRACE_LISTING_H */

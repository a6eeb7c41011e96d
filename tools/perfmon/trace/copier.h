/* SPDX-License-Identifier: GPL-2.0 */
/* Moves chunks of trace from the AUX areas to a recording. */
#ifndef PFM_TRACE_COPIER_H
#define PFM_TRACE_COPIER_H

#include "capture.h"
#include "hash.h"

/* All zeros but for the first two fields, to begin with. */
struct copier {
	const struct trace_event *event;
	struct writer *writer;
	/* Of what has been written. */
	struct trace_totals totals;

	/* The rest is private. */
	struct area *areas;
	size_t nr_areas;
	struct hash streams;
};

/* Takes on the areas of the next context. All contexts have as many. */
void copier_add_areas(struct copier *copier, const struct perfmon_rings *rings);
/* Call it before the rings are drained. */
void copier_look(struct copier *copier);
/* Takes a PERF_RECORD_AUX from one of the @rings of the context with this @index. */
void copier_add_chunk(struct copier *copier, size_t index, const struct perfmon_rings *rings,
		      const struct perf_event_header *record);
/* Writes the chunks that ended before the last drain began, at @time, and frees their room. */
void copier_write(struct copier *copier, __u64 time);

/* For areas that overwrite: keeps what they have until copier_write(). */
void copier_hold(struct copier *copier);
/* Forgets the chunks that such areas no longer have. */
void copier_forget(struct copier *copier);

#endif /* PFM_TRACE_COPIER_H */

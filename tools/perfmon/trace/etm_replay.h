/* SPDX-License-Identifier: GPL-2.0 */
/* The part of a replay that is for branch trace. Only replay.c uses it. */
#ifndef PFM_TRACE_ETM_REPLAY_H
#define PFM_TRACE_ETM_REPLAY_H

#include "replay.h"

/* Takes the rest of an AUXTRACE_INFO record, and returns the PMU's type. */
__u32 etm_read_info(struct trace_replay *replay, struct cursor *body);
/* Takes a PERF_RECORD_AUX_OUTPUT_HW_ID. */
void etm_set_trace_id(struct trace_replay *replay, const struct record *record);
/* @origin is the chunk's record, with its CPU. Without @bytes, the chunk is only a gap. */
void etm_replay_chunk(struct trace_replay *replay, struct record *origin, const void *bytes);
void etm_free_units(struct trace_replay *replay);

#endif /* PFM_TRACE_ETM_REPLAY_H */

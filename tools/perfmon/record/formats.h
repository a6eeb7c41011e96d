/* SPDX-License-Identifier: GPL-2.0 */
/* Collects the formats of a recording's tracepoints from tracefs. */
#ifndef PFM_RECORD_FORMATS_H
#define PFM_RECORD_FORMATS_H

#include "data/decode.h"

/* Returns perf's tracing data, which is empty if none of the events is a tracepoint; or dies. */
struct cursor formats_collect(const struct data_event *events, size_t nr);

#endif /* PFM_RECORD_FORMATS_H */

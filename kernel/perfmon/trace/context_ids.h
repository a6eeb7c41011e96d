/* SPDX-License-Identifier: GPL-2.0 */
/* Keeping trace that holds the host's PIDs out of containers. */
#ifndef _PERFMON_CONTEXT_IDS_H
#define _PERFMON_CONTEXT_IDS_H

#include "aux_area.h"

/* Each returns 0, or -EXDEV if it would let such PIDs into a container. */
int pfm_trace_allow_ids(struct pfm_trace *trace);
int pfm_trace_allow_caller(struct pfm_trace *trace);
int pfm_trace_allow_map(struct pfm_trace *trace);

#endif /* _PERFMON_CONTEXT_IDS_H */

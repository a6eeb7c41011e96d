/* SPDX-License-Identifier: GPL-2.0 */
/* The calls that create event sets, and that say how they have shared the time. */
#ifndef _PERFMON_MULTIPLEX_H
#define _PERFMON_MULTIPLEX_H

#include "context.h"

/* Both need the context's lock. */
int pfm_write_sets(struct pfm_context *ctx, void *vector, unsigned int count);
int pfm_read_sets(struct pfm_context *ctx, void *vector, unsigned int count);

#endif /* _PERFMON_MULTIPLEX_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* The list of a context's driven events. */
#ifndef _PERFMON_DRIVEN_EVENTS_H
#define _PERFMON_DRIVEN_EVENTS_H

#include "types.h"

int pfm_driven_write(struct pfm_context *ctx, void *vector, unsigned int count);
int pfm_driven_may_attach(struct pfm_context *ctx);
void pfm_driven_destroy(struct pfm_context *ctx);

#endif /* _PERFMON_DRIVEN_EVENTS_H */

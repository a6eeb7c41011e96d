/* SPDX-License-Identifier: GPL-2.0 */
/* Starting, stopping and restarting a context. */
#ifndef _PERFMON_START_STOP_H
#define _PERFMON_START_STOP_H

#include "context.h"

void pfm_set_own_state(struct pfm_instance *inst, int state);
int pfm_set_state(struct pfm_context *ctx, int state);

#endif /* _PERFMON_START_STOP_H */

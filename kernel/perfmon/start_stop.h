/* SPDX-License-Identifier: GPL-2.0 */
/* Starting, stopping and restarting a context. */
#ifndef _PERFMON_START_STOP_H
#define _PERFMON_START_STOP_H

#include "context.h"

void pfm_start_own(struct pfm_instance *inst);
void pfm_stop_own(struct pfm_instance *inst, bool to_be_read);
int pfm_set_state(struct pfm_context *ctx, int state);

#endif /* _PERFMON_START_STOP_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Following: giving further threads a copy of a context's instance. */
#ifndef _PERFMON_FOLLOW_H
#define _PERFMON_FOLLOW_H

#include "context.h"

/* All need the context's lock. */
int pfm_follow_add(struct pfm_context *ctx, pid_t tid);
void pfm_follow_child(struct pfm_instance *parent, struct task_struct *child);
void pfm_follow_check_start(struct pfm_context *ctx);
int pfm_read_unmonitored(struct pfm_context *ctx, void *vector, unsigned int count);

#endif /* _PERFMON_FOLLOW_H */

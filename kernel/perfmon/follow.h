/* SPDX-License-Identifier: GPL-2.0 */
/* Following: the copies of a context that further threads carry. */
#ifndef _PERFMON_FOLLOW_H
#define _PERFMON_FOLLOW_H

#include "context.h"

/* All need the monitor's lock. */
int pfm_follow_add(struct pfm_monitor *mon, struct task_struct *task);
int pfm_read_unmonitored(struct pfm_context *ctx, void *vector, unsigned int count);
void pfm_follow_child(struct pfm_context *parent, struct task_struct *child);
void pfm_follow_started(struct pfm_monitor *mon);
void pfm_follow_end(struct pfm_context *copy);

#endif /* _PERFMON_FOLLOW_H */

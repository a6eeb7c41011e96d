/* SPDX-License-Identifier: GPL-2.0 */
/* Attaching instances to threads and CPUs, and detaching them. */
#ifndef _PERFMON_ATTACH_H
#define _PERFMON_ATTACH_H

#include "context.h"

/* These need the context's lock. */
int pfm_may_attach(struct pfm_context *ctx);
int pfm_attach(struct pfm_context *ctx, int id);
int pfm_attach_through_gate(struct pfm_context *ctx, pid_t tid,
			    int (*attach)(struct pfm_context *ctx, struct task_struct *task));
int pfm_attach_to_thread(struct pfm_instance *inst, struct task_struct *task, bool inherited);
int pfm_reserve_counters(struct pfm_instance *inst, unsigned int need);
void pfm_detach(struct pfm_instance *inst);
void pfm_detach_all(struct pfm_context *ctx);

/* This needs pfm_attach_lock instead. */
void pfm_detach_from_target(struct pfm_instance *inst);

#endif /* _PERFMON_ATTACH_H */

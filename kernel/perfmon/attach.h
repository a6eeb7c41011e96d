/* SPDX-License-Identifier: GPL-2.0 */
/* Attaching instances to threads and CPUs, and detaching them. */
#ifndef _PERFMON_ATTACH_H
#define _PERFMON_ATTACH_H

#include "set.h"

/* Serialises attaching to CPUs and detaching from them, and keeps them from going offline. */
extern struct mutex pfm_cpus_lock;

/* These need the context's lock. */
int pfm_may_attach(struct pfm_context *ctx);
int pfm_attach(struct pfm_context *ctx, int id);
int pfm_attach_through_gate(struct pfm_context *ctx, pid_t tid,
			    int (*attach)(struct pfm_context *ctx, struct task_struct *task));
int pfm_attach_to_thread(struct pfm_instance *inst, struct task_struct *task);
int pfm_attach_to_child(struct pfm_instance *copy, struct pfm_instance *model,
			struct task_struct *child);
int pfm_check_room_for_change(struct pfm_set *set, const struct pfm_demand *demand, u8 pmus);
void pfm_detach(struct pfm_instance *inst);
void pfm_detach_all(struct pfm_context *ctx);

/* For an instance on a CPU, this needs only pfm_cpus_lock. */
void pfm_detach_from_target(struct pfm_instance *inst);

#endif /* _PERFMON_ATTACH_H */

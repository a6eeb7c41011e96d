/* SPDX-License-Identifier: GPL-2.0 */
/* The links from a thread to its target, and from a target to its instances. */
#ifndef _PERFMON_TARGET_LINKS_H
#define _PERFMON_TARGET_LINKS_H

#include "target.h"

/* Each of these gives the caller a use of the target, which keeps it. */
struct pfm_target *pfm_find_target(struct task_struct *task);
struct pfm_target *pfm_create_target(struct task_struct *task, bool stopped);
void pfm_get_target(struct pfm_target *target);

void pfm_put_target(struct pfm_target *target);
void pfm_link_instance(struct pfm_instance *inst, struct pfm_target *target);
void pfm_unlink_instance(struct pfm_instance *inst);
bool pfm_target_is_full(struct pfm_target *target);
bool pfm_thread_has_instance(struct task_struct *task, struct pfm_context *ctx);

#endif /* _PERFMON_TARGET_LINKS_H */

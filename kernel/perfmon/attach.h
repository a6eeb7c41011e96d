/* SPDX-License-Identifier: GPL-2.0 */
/* Attaching contexts to threads and CPUs, and detaching them. */
#ifndef _PERFMON_ATTACH_H
#define _PERFMON_ATTACH_H

#include <linux/mutex.h>

#include "context.h"

/* Serialises all attaching and detaching, and with them the loans. */
extern struct mutex pfm_attach_lock;

/* All but the last two need the monitor's lock. */
int pfm_attach(struct pfm_monitor *mon, int id, bool add);
int pfm_attach_thread(struct pfm_context *ctx, struct task_struct *task, bool inherited);
int pfm_context_needs(struct pfm_context *ctx, unsigned int need);
void pfm_detach(struct pfm_context *ctx);
void pfm_detach_all(struct pfm_monitor *mon);
int pfm_cpu_online(unsigned int number);
int pfm_cpu_offline(unsigned int number);

#endif /* _PERFMON_ATTACH_H */

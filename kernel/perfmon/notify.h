/* SPDX-License-Identifier: GPL-2.0 */
/* Telling a context's user of an overflow or of data, and blocking its thread. */
#ifndef _PERFMON_NOTIFY_H
#define _PERFMON_NOTIFY_H

#include "context.h"

/* These two run on the CPU where @inst is loaded, and are safe in NMI. */
void pfm_notify(struct pfm_instance *inst);
void pfm_notify_overflow(struct pfm_instance *inst, u64 slots, u64 ip);

void pfm_notify_reset(struct pfm_context *ctx);
void pfm_unblock(struct task_struct *task);

#endif /* _PERFMON_NOTIFY_H */

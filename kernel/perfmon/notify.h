/* SPDX-License-Identifier: GPL-2.0 */
/* Telling a context's owner: messages, wake-ups, signals and blocking. */
#ifndef _PERFMON_NOTIFY_H
#define _PERFMON_NOTIFY_H

#include "monitor.h"

void pfm_messages_init(struct pfm_messages *messages);
void pfm_messages_clear(struct pfm_messages *messages);
bool pfm_messages_waiting(struct pfm_messages *messages);
ssize_t pfm_message_read(struct pfm_monitor *mon, void __user *to, bool nonblock);

/* These two work from any context, on the CPU where @ctx is loaded. */
void pfm_notify(struct pfm_context *ctx);
void pfm_notify_overflow(struct pfm_context *ctx, u64 slots, u64 ip);

void pfm_notify_end(struct pfm_monitor *mon);
void pfm_notify_exec(struct pfm_monitor *mon, bool self);
void pfm_notify_return_to_user(void);
void pfm_unblock(struct task_struct *task);

#endif /* _PERFMON_NOTIFY_H */

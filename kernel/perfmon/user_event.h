/* SPDX-License-Identifier: GPL-2.0 */
/* Events that programs emit, and the word that says if anybody listens. */
#ifndef _PERFMON_USER_EVENT_H
#define _PERFMON_USER_EVENT_H

#include "target.h"

void pfm_user_event(u32 type, const void *payload, size_t size);
void pfm_listeners_add(struct pfm_target *target, int count);
int pfm_event_word_set(u32 __user *word);
void pfm_event_word_stale(struct task_struct *task);
void pfm_event_word_update(void);

#endif /* _PERFMON_USER_EVENT_H */

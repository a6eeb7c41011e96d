/* SPDX-License-Identifier: GPL-2.0 */
/* The word that tells a thread whether anybody listens to its events. */
#ifndef _PERFMON_EVENT_WORD_H
#define _PERFMON_EVENT_WORD_H

#include "../target.h"

void pfm_listeners_add(struct pfm_target *target, int count);
int pfm_event_word_set(u32 __user *word);
void pfm_event_word_stale(struct task_struct *task);

#endif /* _PERFMON_EVENT_WORD_H */

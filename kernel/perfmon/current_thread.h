/* SPDX-License-Identifier: GPL-2.0 */
/* Finding the instances that are on the calling thread. */
#ifndef _PERFMON_CURRENT_THREAD_H
#define _PERFMON_CURRENT_THREAD_H

#include "context.h"

/* Picks instances. It is called with interrupts off. */
typedef bool pfm_filter_fn(struct pfm_instance *inst);

unsigned int pfm_get_own_contexts(struct pfm_context **contexts, pfm_filter_fn *wanted);
struct pfm_instance *pfm_own_instance(struct pfm_context *ctx);
void pfm_for_own_instances(pfm_filter_fn *wanted,
			   void (*fn)(struct pfm_instance *inst, void *arg), void *arg);

#endif /* _PERFMON_CURRENT_THREAD_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Changing an instance or a target, on whichever CPU it is loaded. */
#ifndef _PERFMON_LOCKING_H
#define _PERFMON_LOCKING_H

#include "target.h"

/* Both are called with interrupts off, and maybe on another CPU. */
typedef void pfm_call_fn(void *arg);
typedef int pfm_change_fn(struct pfm_instance *inst, void *arg);

void pfm_call_with_target(struct pfm_target *target, pfm_call_fn *fn, void *arg);
void pfm_call_with_instance(struct pfm_instance *inst, pfm_call_fn *fn, void *arg);
int pfm_instance_change(struct pfm_instance *inst, pfm_change_fn *fn, void *arg);
void pfm_instance_refresh(struct pfm_instance *inst);

#endif /* _PERFMON_LOCKING_H */

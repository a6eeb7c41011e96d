/* SPDX-License-Identifier: GPL-2.0 */
/* The perf events of an instance, and which of what they count is the instance's. */
#ifndef _PERFMON_DRIVEN_PARTS_H
#define _PERFMON_DRIVEN_PARTS_H

#include "types.h"

/* These may sleep. */
int pfm_parts_open(struct pfm_instance *inst, struct task_struct *task, int cpu);
bool pfm_parts_are_installed(struct pfm_instance *inst);
void pfm_parts_enable(struct pfm_instance *inst, bool on);
void pfm_parts_seal(struct pfm_instance *inst);
void pfm_parts_close(struct pfm_instance *inst);

/* These need the right to the instance (locking.c). */
void pfm_parts_load(struct pfm_instance *inst);
void pfm_parts_unload(struct pfm_instance *inst);
void pfm_parts_publish(struct pfm_instance *inst);

struct pfm_tally pfm_part_tally(struct pfm_driven_parts *parts, unsigned int n);

static inline void pfm_tally_add(struct pfm_tally *sum, struct pfm_tally more)
{
	sum->count += more.count;
	sum->enabled += more.enabled;
	sum->missed += more.missed;
}

#endif /* _PERFMON_DRIVEN_PARTS_H */

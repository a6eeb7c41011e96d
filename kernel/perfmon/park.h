/* SPDX-License-Identifier: GPL-2.0 */
/* Putting off most of the work of a thread's own stop. */
#ifndef _PERFMON_PARK_H
#define _PERFMON_PARK_H

#include "cpu.h"

/* These are for this CPU, between pfm_cpu_enter() and pfm_cpu_leave(). */
bool pfm_park(struct pfm_cpu *cpu, struct pfm_instance *inst, u64 now);
bool pfm_unpark(struct pfm_cpu *cpu, struct pfm_instance *inst, u64 now);

/* This needs the context's lock, and may sleep. */
void pfm_publish_parked(struct pfm_context *ctx);

#endif /* _PERFMON_PARK_H */

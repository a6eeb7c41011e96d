/* SPDX-License-Identifier: GPL-2.0 */
/* Loading a thread's target on its CPU, at a context switch and around a ptrace stop. */
#ifndef _PERFMON_SWITCH_H
#define _PERFMON_SWITCH_H

#include "cpu.h"

/* These are for the current thread, between pfm_cpu_enter() and pfm_cpu_leave(). */
void pfm_load_thread(struct pfm_cpu *cpu, struct pfm_target *target);
void pfm_unload_thread(struct pfm_cpu *cpu);
void pfm_reload_thread(struct pfm_cpu *cpu);

#endif /* _PERFMON_SWITCH_H */

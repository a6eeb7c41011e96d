/* SPDX-License-Identifier: GPL-2.0 */
/* Sharing a CPU's counters among its running instances and perf's events. */
#ifndef _PERFMON_SHARE_H
#define _PERFMON_SHARE_H

#include "cpu.h"
#include "match.h"

/*
 * What makes up the rank of an instance or a pinned perf event. One can take
 * counters from another only if its sum is higher.
 */
enum {
	PFM_RANK_HAS_COUNTERS	= 1,
	PFM_RANK_PRIVILEGED	= 2,
	PFM_RANK_CPU		= 4,
	PFM_RANK_NO_RECALL	= 8,
};

/* All are for this CPU, between pfm_cpu_enter() and pfm_cpu_leave(). */
bool pfm_share_put_off(struct pfm_cpu *cpu);
void pfm_share_settle(struct pfm_cpu *cpu, bool keep_free);
bool pfm_share_step_aside(struct pfm_cpu *cpu, const struct pfm_demand *group);
bool pfm_share_recall(struct pfm_cpu *cpu, const struct pfm_demand *group, unsigned int rank);

#endif /* _PERFMON_SHARE_H */

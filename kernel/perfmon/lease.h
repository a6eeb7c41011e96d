/* SPDX-License-Identifier: GPL-2.0 */
/* The hardware counters that each CPU has leased from perf_event. */
#ifndef _PERFMON_LEASE_H
#define _PERFMON_LEASE_H

#include "cpu.h"
#include "perf_events.h"

/* The most counters that a CPU leases. */
extern unsigned int pfm_lease_limit;

/* These may sleep. */
int pfm_lease_reserve(void);
void pfm_lease_unreserve(void);

/* These are for this CPU, between pfm_cpu_enter() and pfm_cpu_leave(). */
void pfm_lease_extend(struct pfm_cpu *cpu, u32 mask, const struct pfm_perf_use *use);
bool pfm_lease_give_back(struct pfm_cpu *cpu, u32 mask);
void pfm_lease_set_contended(struct pfm_cpu *cpu, bool contended);
void pfm_lease_end_contention(struct pfm_cpu *cpu);
void pfm_lease_restore(struct pfm_cpu *cpu);
void pfm_lease_begin(struct pfm_cpu *cpu);

/* Return: the counters that neither perf nor perfmon has. */
static inline u32 pfm_lease_vacant(const struct pfm_lease *lease, const struct pfm_perf_use *use)
{
	return lease->pmu->counters & ~lease->held & ~use->all;
}

#endif /* _PERFMON_LEASE_H */

// SPDX-License-Identifier: GPL-2.0
/*
 * The hooks by which perf asks for leased counters, and says that it has freed some.
 *
 * perf holds its own locks in all of them, so whatever must call perf in turn is
 * left for later.
 */

#include <linux/perf_event.h>
#include <linux/perfmon.h>

#include "interrupt.h"
#include "lease.h"
#include "share.h"

/*
 * The kernel's own events count as privileged, whoever caused them. A KVM guest
 * could not be told that its counter had stopped.
 */
static unsigned int rank_of_pinned_event(struct perf_event *leader)
{
	bool privileged = leader->event_caps & PERF_EV_CAP_RECALL || perf_event_is_kernel(leader);

	return (leader->attach_state & PERF_ATTACH_TASK ? 0 : PFM_RANK_CPU) +
	       (privileged ? PFM_RANK_PRIVILEGED : 0);
}

static void describe_group(struct perf_event *leader, const struct pfm_pmu *pmu,
			   struct pfm_demand *group)
{
	const struct pfm_leasing_ops *ops = &pfm_registers.hardware->leasing;
	struct pfm_counter counter = { .allowed = pfm_general_counters(pmu) };
	struct perf_event *sibling;

	pfm_demand_init(group, NULL);
	if (ops->refused) {
		while (group->nr < PFM_MAX_COUNTERS && ops->refused(group->nr, &counter))
			pfm_demand_add(group, &counter);
		return;
	}

	/* More events than general counters can be a group only if some suit a fixed one. */
	if (leader->pmu == pmu->perf)
		pfm_demand_add(group, &counter);
	for_each_sibling_event(sibling, leader)
		if (sibling->pmu == pmu->perf && sibling->state > PERF_EVENT_STATE_OFF &&
		    group->nr < hweight32(counter.allowed))
			pfm_demand_add(group, &counter);
}

/* Tries what costs our instances the least first. Return: whether a counter went back. */
static bool make_room_for_group(struct pfm_cpu *cpu, struct perf_event *leader)
{
	struct pfm_demand group __uninitialized;

	if (pfm_lease_give_back(cpu, U32_MAX))
		return true;

	describe_group(leader, cpu->lease.pmu, &group);
	if (!group.nr)
		return false;
	return pfm_share_step_aside(cpu, &group) ||
	       (leader->attr.pinned && pfm_share_recall(cpu, &group, rank_of_pinned_event(leader)));
}

bool __perfmon_recall(struct perf_event *leader)
{
	struct pfm_cpu *cpu = this_cpu_ptr(&pfm_cpu);
	bool made_room = false;

	if (!cpu->lease.held || leader->pmu_ctx->pmu != cpu->lease.pmu->perf)
		return false;

	/* If the CPU is busy, it is we who asked perf to schedule, and our plan stands. */
	if (!cpu->busy) {
		pfm_cpu_enter();
		made_room = make_room_for_group(cpu, leader);
		pfm_cpu_leave_as(cpu, PFM_SETTLE_LATER);
	}
	if (!made_room && !leader->attr.pinned)
		pfm_lease_set_contended(cpu, true);
	return made_room;
}

void pfm_give_back_idle(void)
{
	struct pfm_cpu *cpu = this_cpu_ptr(&pfm_cpu);

	if (!cpu->busy) {
		pfm_cpu_enter();
		pfm_lease_give_back(cpu, U32_MAX);
		pfm_cpu_leave_as(cpu, PFM_SETTLE_LATER);
	}
}

void __perfmon_pinned_event_left(void)
{
	struct pfm_cpu *cpu = this_cpu_ptr(&pfm_cpu);

	if (!cpu->busy && cpu->lease.wanting) {
		pfm_cpu_enter();
		pfm_cpu_retry_lease(cpu);
		pfm_cpu_leave_as(cpu, PFM_SETTLE_LATER);
	}
}

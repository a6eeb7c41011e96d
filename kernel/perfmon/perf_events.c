// SPDX-License-Identifier: GPL-2.0
/* The perf events on a CPU's counters: how they rank, and moving them off and on. */

#include <linux/perf_event.h>

#include "perf_events.h"
#include "registers.h"

static void rank_occupants(const struct pfm_pmu *pmu, unsigned int cpu, bool here,
			   struct pfm_perf_use *use)
{
	unsigned int counter;

	memset(use, 0, offsetof(struct pfm_perf_use, events));
	if (!pmu->perf)
		return;

	use->all = pfm_registers.hardware->leasing.occupants(pmu, cpu, here, use->events);
	pfm_for_each_slot(counter, use->all) {
		struct perf_event *leader = READ_ONCE(use->events[counter]->group_leader);
		bool task = READ_ONCE(leader->attach_state) & PERF_ATTACH_TASK;

		if (!leader->attr.pinned && task) {
			use->flexible_task |= BIT(counter);
		} else if (!leader->attr.pinned) {
			use->flexible_cpu |= BIT(counter);
		} else if (task) {
			use->pinned_task |= BIT(counter);
		} else {
			use->pinned_cpu |= BIT(counter);
			if (perf_event_is_kernel(leader))
				use->kernel |= BIT(counter);
		}
	}
}

/* Fills in @use for this CPU, whose PMU is @pmu. Needs interrupts off. */
void pfm_perf_survey(const struct pfm_pmu *pmu, struct pfm_perf_use *use)
{
	rank_occupants(pmu, smp_processor_id(), true, use);
}

/* Fills in the masks of @use for any @cpu, without interrupting it. They may be out of date. */
void pfm_perf_peek(const struct pfm_pmu *pmu, unsigned int cpu, struct pfm_perf_use *use)
{
	guard(rcu)();

	rank_occupants(pmu, cpu, false, use);
}

/*
 * Events with the same value share a second register, and a survey shows only one of
 * them. Takes off those that are still on the registers in @mask.
 */
static noinline void displace_sharers(const struct pfm_pmu *pmu, u32 mask)
{
	struct perf_event *events[PFM_MAX_COUNTERS] __uninitialized;

	for (;;) {
		u32 left = pfm_registers.hardware->leasing.occupants(pmu, smp_processor_id(), true,
								     events) & mask;

		if (!left)
			return;
		perf_pmu_displace(pmu->perf, &events[__ffs(left)], 1);
	}
}

/**
 * pfm_perf_take - get counters of this CPU from perf
 * @pmu: its PMU
 * @use: what perf has there now
 * @mask: the counters
 * @vacant: those that then nobody has
 *
 * Only the events that are in the way come off, which is far cheaper than having
 * perf schedule them all again.
 */
void pfm_perf_take(const struct pfm_pmu *pmu, const struct pfm_perf_use *use, u32 mask,
		   u32 vacant)
{
	struct perf_event *displaced[PFM_MAX_COUNTERS] __uninitialized;
	unsigned int counter, count = 0;

	if (!pmu->perf)
		return;

	pfm_for_each_slot(counter, mask & use->all)
		displaced[count++] = use->events[counter];

	perf_pmu_disable(pmu->perf);
	if (count)
		perf_pmu_displace(pmu->perf, displaced, count);
	if (unlikely(mask & use->all & pmu->seconds))
		displace_sharers(pmu, mask & pmu->seconds);
	pfm_registers.hardware->leasing.take(mask);

	/* A pinned event has to get another counter now, before any flexible one. */
	if (mask & (use->pinned_task | use->pinned_cpu))
		perf_pmu_resched(pmu->perf);
	else if (count && vacant & pfm_general_counters(pmu))
		perf_pmu_refill(pmu->perf);
	perf_pmu_enable(pmu->perf);
}

/* Counters of this CPU have gone back to perf, so put on the events that wait for them. */
void pfm_perf_refill(const struct pfm_pmu *pmu)
{
	perf_pmu_refill(pmu->perf);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Leasing counters to perfmon.
 *
 * The event scheduler passes over the counters in a CPU's leased_mask, and perfmon
 * programs them through their own MSRs. The global registers and the interrupt
 * stay with this driver, whose global enable covers every counter whether or not
 * it has an event.
 */

#include <linux/perf_event.h>
#include <asm/mmu_context.h>
#include <asm/perf_lease.h>

#include "perf_event.h"

/**
 * struct refusal - the events for which the scheduler last found no room
 * @nr: how many, leaving out those that suit no counter which can be leased
 * @paired: those that take two counters
 * @allowed: the counters that suit each
 */
struct refusal {
	unsigned int nr;
	u32 paired;
	u32 allowed[PFM_MAX_COUNTERS];
};

static DEFINE_PER_CPU(struct refusal, last_refusal);

/* The higher it is, the harder @event is to displace. */
static int firmness(struct perf_event *event)
{
	struct perf_event *leader = READ_ONCE(event->group_leader);

	return 2 * leader->attr.pinned + !(READ_ONCE(leader->attach_state) & PERF_ATTACH_TASK);
}

/*
 * Puts @event in @events for the counters that it has from perf's number @idx on, and
 * for its second register unless a firmer event shares that. Adds them to @noted.
 */
static void note_occupant(struct perf_event **events, u32 *noted, struct perf_event *event, int idx)
{
	u32 mask = x86_lease_from_perf((is_counter_pair(&event->hw) ? 3ULL : 1ULL) << idx);
	u32 second = x86_second_held_by(event);

	if (mask) {
		events[__ffs(mask)] = event;
		events[__fls(mask)] = event;
	}
	if (unlikely(second) &&
	    (!(*noted & second) || firmness(event) > firmness(events[__ffs(second)])))
		events[__ffs(second)] = event;
	*noted |= mask | second;
}

u32 x86_lease_occupants(const struct pfm_pmu *pmu, unsigned int cpu, bool here,
			struct perf_event **events)
{
	struct cpu_hw_events *cpuc = per_cpu_ptr(&cpu_hw_events, cpu);
	u32 mask = 0;
	u64 active;

	bitmap_to_arr64(&active, cpuc->active_mask, X86_PMC_IDX_MAX);
	/* The list has throttled events too, and the counters to which events are to move. */
	for (int i = 0; here && i < cpuc->n_events; i++) {
		note_occupant(events, &mask, cpuc->event_list[i], cpuc->assign[i]);
		active &= ~BIT_ULL(cpuc->assign[i]);
	}
	/* An event that is to move stays where it is until the PMU is enabled. */
	for (; active; active &= active - 1) {
		struct perf_event *event = READ_ONCE(cpuc->events[__ffs64(active)]);

		if (event)
			note_occupant(events, &mask, event, __ffs64(active));
	}
	return mask & pmu->counters;
}

bool x86_lease_can_move(u32 mask, bool cpu_only)
{
	struct event_constraint *constraints[X86_PMC_IDX_MAX];
	struct cpu_hw_events *cpuc = this_cpu_ptr(&cpu_hw_events);
	int n = 0, wmin = X86_PMC_IDX_MAX, wmax = 0;

	for (int i = 0; i < cpuc->n_events; i++) {
		struct perf_event *leader = cpuc->event_list[i]->group_leader;

		if (!leader->attr.pinned || (cpu_only && leader->attach_state & PERF_ATTACH_TASK))
			continue;
		if (x86_second_held_by(cpuc->event_list[i]) & mask)
			return false;
		constraints[n] = cpuc->event_constraint[i];
		wmin = min(wmin, constraints[n]->weight);
		wmax = max(wmax, constraints[n++]->weight);
	}
	return !n || !__perf_assign_events(constraints, n, wmin, wmax, X86_PMC_IDX_MAX,
					   x86_lease_to_perf(mask), NULL);
}

/*
 * The scheduler has found no room for @n new events that have these @constraints. One
 * that has no second register has none for counters either, so any is taken to do.
 */
void x86_lease_note_refusal(struct event_constraint **constraints, int n)
{
	struct cpu_hw_events *cpuc = this_cpu_ptr(&cpu_hw_events);
	struct perf_event **events = &cpuc->event_list[constraints - cpuc->event_constraint];
	struct refusal *refusal = this_cpu_ptr(&last_refusal);

	refusal->nr = 0;
	refusal->paired = 0;
	for (int i = 0; i < n && refusal->nr < X86_LEASE_COUNTERS; i++) {
		const struct hw_perf_event *hw = &events[i]->hw;
		u32 allowed = x86_lease_from_perf(constraints[i]->idxmsk64), second = 0;

		if (hw->extra_reg.idx != EXTRA_REG_NONE && !hw->extra_reg.alloc)
			second = x86_second_allowed(cpuc->pmu, hw->config, hw->extra_reg.config);
		if (second) {
			refusal->allowed[refusal->nr++] = second;
			allowed = allowed ?: X86_LEASE_GENERAL;
		}
		if (constraints[i]->flags & PERF_X86_EVENT_PAIR)
			refusal->paired |= BIT(refusal->nr);
		if (allowed)
			refusal->allowed[refusal->nr++] = allowed;
	}
}

bool x86_lease_refused(unsigned int n, struct pfm_counter *counter)
{
	const struct refusal *refusal = this_cpu_ptr(&last_refusal);

	if (n >= refusal->nr)
		return false;
	counter->allowed = refusal->allowed[n];
	counter->traits = refusal->paired & BIT(n) ? PFM_COUNTER_PAIRED : 0;
	return true;
}

/* Keeps guests out of the counters in @mask, or lets them in. AMD has a bit for that instead. */
void x86_lease_count_guests(u32 mask, bool on)
{
	if (on)
		this_cpu_and(cpu_hw_events.intel_ctrl_host_mask, ~x86_lease_to_perf(mask));
	else
		this_cpu_or(cpu_hw_events.intel_ctrl_host_mask, x86_lease_to_perf(mask));
}

/* Leases the vacant counters in @mask. Enabling the PMU then sets the global enable. */
void x86_lease_take(u32 mask)
{
	this_cpu_or(cpu_hw_events.leased_mask, x86_lease_to_perf(mask));
	x86_second_set_leased(mask, true);
	x86_lease_count_guests(mask, false);
	/* The driver sets the interrupt up only when it adds an event of its own. */
	perf_events_lapic_init();
}

/* Takes back the stopped counters in @mask. */
void x86_lease_give_back(u32 mask)
{
	/* AMD's handler warns of an overflow that has no owner; Intel's does not. */
	if (x86_lease_info.amd && x86_pmu.version >= 2)
		wrmsrl(MSR_AMD64_PERF_CNTR_GLOBAL_STATUS_CLR, mask);
	x86_second_set_leased(mask, false);
	x86_lease_count_guests(mask, true);
	this_cpu_and(cpu_hw_events.leased_mask, ~x86_lease_to_perf(mask));
}

/* Return: the event select bits that start a counter, and keep guests out. */
u64 x86_lease_enable_bits(void)
{
	u64 host_only = AMD64_EVENTSEL_HOSTONLY & ~this_cpu_read(cpu_hw_events.perf_ctr_virt_mask);

	return ARCH_PERFMON_EVENTSEL_ENABLE | (x86_lease_info.amd ? host_only : 0);
}

/* Lets the threads of @mm use RDPMC, as mapping an event does, and under the same lock. */
int x86_lease_grant(struct mm_struct *mm)
{
	mmap_assert_write_locked(mm);

	if (!READ_ONCE(x86_pmu.attr_rdpmc))
		return -EACCES;
	if (atomic_inc_return(&mm->context.perf_rdpmc_allowed) == 1)
		on_each_cpu_mask(mm_cpumask(mm), cr4_update_pce, NULL, true);
	return 0;
}

void x86_lease_revoke(struct mm_struct *mm)
{
	if (atomic_dec_and_test(&mm->context.perf_rdpmc_allowed))
		on_each_cpu_mask(mm_cpumask(mm), cr4_update_pce, NULL, true);
}

/*
 * Return: whether RDPMC works in user mode now. When it is being turned off, the
 * static key changes before CR4 does, so look at both.
 */
bool x86_lease_user_can_read(void)
{
	return !static_branch_unlikely(&rdpmc_never_available_key) &&
	       cr4_read_shadow() & X86_CR4_PCE;
}

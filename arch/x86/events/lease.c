// SPDX-License-Identifier: GPL-2.0
/*
 * Lending counters.
 *
 * The event scheduler passes over the counters in a CPU's leased_mask, and the lessee
 * programs them through their own MSRs. The global registers and the interrupt
 * stay with this driver, whose global enable covers every counter, whether or not
 * it has an event, unless the lessee has gated it.
 */

#include <linux/perf_event.h>
#include <linux/sched/clock.h>
#include <asm/insn.h>
#include <asm/insn-eval.h>
#include <asm/mmu_context.h>
#include <asm/msr.h>

#include "lease.h"
#include "perf_event.h"

/* How late an overflow's NMI can be. The AMD driver allows the same. */
#define LATE_NMI_NS	(100 * NSEC_PER_MSEC)

/**
 * struct refusal - the events for which the scheduler last found no room
 * @nr: how many, leaving out those that suit no counter which can be leased
 * @needs: what each needs
 */
struct refusal {
	unsigned int nr;
	struct perf_lease_need needs[PERF_LEASE_MAX_COUNTERS];
};

static DEFINE_PER_CPU(struct refusal, last_refusal);
DEFINE_PER_CPU(u64, x86_lease_late_until);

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

static u32 x86_lease_occupants(struct pmu *pmu, unsigned int cpu, bool here,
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
	return mask;
}

static bool x86_lease_can_move(u32 mask, bool cpu_only)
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
	for (int i = 0; i < n && refusal->nr < X86_LEASE_COUNTERS; i++) {
		const struct hw_perf_event *hw = &events[i]->hw;
		u32 allowed = x86_lease_from_perf(constraints[i]->idxmsk64), second = 0;

		if (hw->extra_reg.idx != EXTRA_REG_NONE && !hw->extra_reg.alloc)
			second = x86_second_allowed(cpuc->pmu, hw->config, hw->extra_reg.config);
		if (second) {
			refusal->needs[refusal->nr++] = (struct perf_lease_need) { second };
			allowed = allowed ?: X86_LEASE_GENERAL;
		}
		if (allowed)
			refusal->needs[refusal->nr++] = (struct perf_lease_need) {
				allowed, constraints[i]->flags & PERF_X86_EVENT_PAIR
			};
	}
}

static unsigned int x86_lease_refused(struct perf_lease_need *needs)
{
	const struct refusal *refusal = this_cpu_ptr(&last_refusal);

	memcpy(needs, refusal->needs, refusal->nr * sizeof(*needs));
	return refusal->nr;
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
static void x86_lease_take(struct pmu *pmu, u32 mask)
{
	this_cpu_or(cpu_hw_events.leased_mask, x86_lease_to_perf(mask));
	x86_second_set_leased(mask, true);
	x86_lease_count_guests(mask, false);
	intel_pmu_clear_counter_config(x86_lease_to_perf(mask));
	/* The driver sets the interrupt up only when it adds an event of its own. */
	perf_events_lapic_init();
}

/* Takes back the stopped counters in @mask. */
static void x86_lease_give_back(struct pmu *pmu, u32 mask)
{
	/* AMD's handler warns of an overflow that has no owner; Intel's does not. */
	if (x86_lease_info.amd && x86_pmu.version >= 2)
		wrmsrq(MSR_AMD64_PERF_CNTR_GLOBAL_STATUS_CLR, mask);
	x86_second_set_leased(mask, false);
	x86_lease_count_guests(mask, true);
	this_cpu_and(cpu_hw_events.leased_mask, ~x86_lease_to_perf(mask));
}

const struct perf_lease_ops x86_lease_ops = {
	.describe	= x86_lease_describe,
	.generic	= x86_lease_generic_event,
	.reserve	= x86_lease_reserve,
	.release	= x86_lease_release,
	.take		= x86_lease_take,
	.give_back	= x86_lease_give_back,
	.occupants	= x86_lease_occupants,
	.can_move	= x86_lease_can_move,
	.refused	= x86_lease_refused,
};

/* Changes the lessee's fields of FIXED_CTR_CTRL, which the driver keeps when it writes its own. */
void x86_lease_change_fixed(u64 clear, u64 set)
{
	u64 fields = (this_cpu_read(cpu_hw_events.leased_fixed_ctrl) & ~clear) | set;

	this_cpu_write(cpu_hw_events.leased_fixed_ctrl, fields);
	fields |= this_cpu_read(cpu_hw_events.fixed_ctrl_val);
	/*
	 * An NMI may change the driver's fields meanwhile. In this order, the record
	 * then differs from what the driver wants, and it writes the register again.
	 */
	wrmsrq(MSR_ARCH_PERFMON_FIXED_CTR_CTRL, fields);
	this_cpu_write(cpu_hw_events.active_fixed_ctrl_val, fields);
}

/**
 * x86_lease_gate - start and stop leased counters by the global enable
 * @open: those that are to count, if their own enable bits say so
 * @shut: those that are not
 *
 * The driver has a mask of the counters that are for guests alone, and leaves them out
 * whenever it enables the PMU. A gated counter joins those.
 *
 * Context: interrupts off.
 */
void x86_lease_gate(u32 open, u32 shut)
{
	struct cpu_hw_events *cpuc = this_cpu_ptr(&cpu_hw_events);

	if (shut)
		this_cpu_or(cpu_hw_events.intel_ctrl_guest_mask, x86_lease_to_perf(shut));
	if (open)
		this_cpu_and(cpu_hw_events.intel_ctrl_guest_mask, ~x86_lease_to_perf(open));
	if (!cpuc->enabled)
		return;
	if (x86_lease_info.amd)
		wrmsrq(MSR_AMD64_PERF_CNTR_GLOBAL_CTL,
		       x86_pmu.cntr_mask64 & ~cpuc->intel_ctrl_guest_mask);
	else
		wrmsrq(MSR_CORE_PERF_GLOBAL_CTRL,
		       hybrid(cpuc->pmu, intel_ctrl) & ~cpuc->intel_ctrl_guest_mask);
}

/*
 * A lessee handles an overflow when it stops the counter, even if the NMI is still
 * on its way. By the time that comes, nothing else may show whose it was.
 */
void x86_lease_expect_nmi(void)
{
	this_cpu_write(x86_lease_late_until, sched_clock() + LATE_NMI_NS);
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

/* Return: whether a fault in user mode was an RDPMC that has been dealt with. */
bool x86_lease_skip_read(struct pt_regs *regs)
{
	static const u8 rdpmc[] = { 0x0f, 0x33 };
	u8 bytes[MAX_INSN_SIZE];

	if (!perf_lessee_read_was_overtaken() ||
	    insn_fetch_from_user(regs, bytes) < (int)sizeof(rdpmc) ||
	    memcmp(bytes, rdpmc, sizeof(rdpmc)))
		return false;
	regs->ax = 0;
	regs->dx = 0;
	regs->ip += sizeof(rdpmc);
	return true;
}

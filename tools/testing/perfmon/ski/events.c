// SPDX-License-Identifier: GPL-2.0
/*
 * Ski keeps the PMU's registers, but counts nothing. This does to them what an
 * Itanium 2 does at an event, when a test says that one happens. It goes by the
 * registers and the PSR alone, and takes none of the backend's definitions.
 */

#include <linux/bitfield.h>
#include <linux/hrtimer.h>
#include <linux/kdebug.h>
#include <linux/module.h>
#include <linux/ptrace.h>
#include <linux/workqueue.h>
#include <asm/irq_regs.h>

#include "events.h"
#include "quirks.h"
#include "simulator.h"

#define FIRST		4
#define END		8
#define WIDTH		47
#define LARGEST		GENMASK_ULL(WIDTH - 1, 0)

#define FREEZE		BIT(0)		/* in PMC0 */
#define INTERRUPTS	BIT(5)
#define PRIVILEGED	BIT(6)
#define EVENT		GENMASK(15, 8)
#define POWER		BIT(23)		/* in PMC4 */
#define RANGE_PMC	14
#define RANGE_OFF	0x492

#define PMV_VECTOR	GENMASK(7, 0)
#define PMV_MASKED	BIT(16)
/* One of Ski's sources of interrupts that no device uses. */
#define SOURCE		5

#define pmc(num)	ia64_get_pmc((u64)(num))

static bool counts(int num, u64 event, u64 psr)
{
	return !(pmc(0) & FREEZE) && pmc(FIRST) & POWER &&
	       (pmc(RANGE_PMC) & RANGE_OFF) == RANGE_OFF && FIELD_GET(EVENT, pmc(num)) == event &&
	       pmc(num) & BIT(FIELD_GET(IA64_PSR_CPL, psr)) &&
	       psr & (pmc(num) & PRIVILEGED ? IA64_PSR_PP : IA64_PSR_UP);
}

static void interrupt(void)
{
	u64 pmv = ia64_getreg(_IA64_REG_CR_PMV);

	if (pmv & PMV_MASKED)
		return;
	ski_call(SOURCE, FIELD_GET(PMV_VECTOR, pmv), 0, 0, SKI_CONNECT_INTERRUPT);
	ski_call(SOURCE, 0, 0, 0, SKI_RAISE_INTERRUPT);
}

/* Interrupts must be off. */
static u64 happen(u64 event, u64 count, u64 psr, bool late)
{
	u64 status = 0;

	for (int num = FIRST; num < END; num++)
		if (counts(num, event, psr))
			count = min(count - 1, LARGEST - (ia64_get_pmd((u64)num) & LARGEST)) + 1;

	for (int num = FIRST; num < END; num++) {
		u64 value = (ia64_get_pmd((u64)num) + count) & LARGEST;

		if (!counts(num, event, psr))
			continue;
		/* The bits above the count read as copies of its highest. */
		ia64_set_pmd((u64)num, sign_extend64(value, WIDTH - 1));
		if (!value)
			status |= BIT(num) | (pmc(num) & INTERRUPTS ? FREEZE : 0);
	}
	ia64_set_pmc(0ULL, pmc(0) | status);
	if (status & FREEZE && !late)
		interrupt();
	return count;
}

/* This does not give the privilege level, which therefore reads as the kernel's. */
static u64 own_psr(void)
{
	return ia64_getreg(_IA64_REG_PSR) & ~IA64_PSR_CPL;
}

static u64 later_event, later_count;

static void happen_in_kthread(struct work_struct *work)
{
	guard(irq)();

	happen(later_event, later_count, own_psr(), false);
}

static DECLARE_WORK(kthread_work, happen_in_kthread);
static struct hrtimer tick;

static enum hrtimer_restart happen_at_tick(struct hrtimer *timer)
{
	happen(later_event, 1, own_psr(), false);
	happen(later_event + 1, 1, get_irq_regs()->cr_ipsr, false);
	hrtimer_forward_now(timer, TICK_NSEC);
	return --later_count ? HRTIMER_RESTART : HRTIMER_NORESTART;
}

static int serve(struct notifier_block *block, unsigned long kind, void *data)
{
	const struct die_args *trap = data;
	struct pt_regs *regs = trap->regs;

	if (kind != DIE_BREAK || trap->err != EVENTS_BREAK)
		return NOTIFY_DONE;

	/* They stay off, so that an overflow in user mode interrupts user mode. */
	local_irq_disable();
	switch (regs->r14) {
	case EVENTS_HAPPEN:
		regs->r8 = happen(regs->r15, regs->r16,
				  regs->r17 & EVENTS_KERNEL ? own_psr() : regs->cr_ipsr,
				  regs->r17 & EVENTS_LATE);
		if (regs->r17 & EVENTS_KERNEL)
			local_irq_enable();
		break;
	case EVENTS_IN_KTHREAD:
		later_event = regs->r15;
		later_count = regs->r16;
		schedule_work(&kthread_work);
		break;
	case EVENTS_AT_TICKS:
		later_event = regs->r15;
		later_count = regs->r16;
		hrtimer_start(&tick, TICK_NSEC, HRTIMER_MODE_REL);
		break;
	case EVENTS_INTERRUPT:
		interrupt();
		break;
	case EVENTS_PEEK_PMC:
		regs->r8 = pmc(regs->r15);
		break;
	default:
		return NOTIFY_DONE;
	}

	/* The break has a bundle to itself. */
	regs->cr_iip += 16;
	ia64_psr(regs)->ri = 0;
	return NOTIFY_STOP;
}

static struct notifier_block notifier = { .notifier_call = serve };

static int __init events_start(void)
{
	hrtimer_init(&tick, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	tick.function = happen_at_tick;
	return register_die_notifier(&notifier);
}
module_init(events_start);

MODULE_DESCRIPTION("Events for the PMU of the Ski simulator");
MODULE_LICENSE("GPL");

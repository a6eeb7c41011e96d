// SPDX-License-Identifier: GPL-2.0
/*
 * Writing registers. Each record is checked, and whatever may sleep or fail is
 * done, before the context is held; a bad record changes nothing.
 */

#include <linux/sched.h>

#include "attach.h"
#include "monitor.h"
#include "policy.h"
#include "target.h"
#include "trace.h"

/* The most PMDs that one PMC configures. */
#define PMDS_PER_PMC	4

struct pmc_change {
	struct pfm_set *set;
	unsigned int slot;
	u64 value;
	/* The PMDs that it configures, in the order of their slots. */
	u64 pmds;
	u64 counting;
	struct pfm_counter counters[PMDS_PER_PMC];
};

struct pmd_change {
	struct pfm_set *set;
	const struct pfm_sampling *sampling;
	u64 value;
	unsigned int slot;
	bool notify;
	bool overflows;
};

/* Return: 1 if the PMD in @slot counts under @pmc_value, 0 if not, or -errno. */
static int encode(struct pfm_context *ctx, unsigned int slot, u64 pmc_value,
		  struct pfm_counter *counter)
{
	const struct pfm_backend *backend = pfm_pmd_backend(ctx->regs, slot);

	counter->allowed = U32_MAX;
	return backend->encode(ctx->regs->pmds.desc[slot], pmc_value,
			       ctx->monitor->flags & PFM_FL_SYSTEM_WIDE, counter);
}

static int encode_pmds(struct pfm_context *ctx, struct pmc_change *change, u16 pmc)
{
	struct pfm_counter *counter = change->counters;
	const struct pfm_registers *regs = ctx->regs;

	change->counting = change->set->counting;
	for (unsigned int slot = 0; slot < regs->pmds.count; slot++) {
		int counts, err;

		if (regs->pmds.desc[slot]->pmc != pmc)
			continue;
		if (WARN_ON_ONCE(counter == change->counters + PMDS_PER_PMC))
			return -EINVAL;

		counts = encode(ctx, slot, change->value, counter);
		if (counts < 0)
			return counts;
		err = counts ? pfm_allow_observing(ctx->monitor, counter->kernel) : 0;
		if (err)
			return err;

		/* A software counter waits for its PMD to be written. */
		if (slot < regs->nr_hardware) {
			change->counting &= ~BIT_ULL(slot);
			change->counting |= (u64)counts << slot;
		}
		change->pmds |= BIT_ULL(slot);
		counter++;
	}
	return 0;
}

/* Return: the counters that must be borrowed for the set once it is changed. */
static unsigned int need_after(const struct pfm_registers *regs, const struct pmc_change *change)
{
	unsigned int slot;
	u64 taken = 0;

	pfm_for_each_slot(slot, change->counting & (BIT_ULL(regs->nr_hardware) - 1)) {
		const struct pfm_counter *counter = &change->set->pmds[slot]->counter;

		if (change->pmds & BIT_ULL(slot))
			counter = &change->counters[hweight64(change->pmds & (BIT_ULL(slot) - 1))];
		taken = pfm_claim(taken, counter);
	}
	return fls64(taken);
}

static int apply_pmc(struct pfm_context *ctx, void *arg)
{
	struct pmc_change *change = arg;
	struct pfm_counter *counter = change->counters;
	struct pfm_set *set = change->set;
	unsigned int slot;

	pfm_for_each_slot(slot, change->pmds) {
		struct pfm_pmd *pmd = set->pmds[slot];

		pmd->counter = *counter++;
		/* The time in which it had nothing to count is not its own. */
		if (change->counting & ~set->counting & pmd->bit && !pfm_pmd_count(pmd))
			pmd->since = pfm_own_times(ctx, set);
	}
	set->pmcs[change->slot] = change->value;
	set->counting = change->counting;
	pfm_set_link(ctx->regs, set);
	return 0;
}

static int write_pmc(struct pfm_context *ctx, const struct pfarg_pmr *pmr)
{
	const struct pfm_registers *regs = ctx->regs;
	struct pmc_change change = { .set = pfm_set_find(ctx, pmr->reg_set) };
	int slot = pfm_slot(&regs->pmcs, pmr->reg_num);
	const struct pfm_reg_desc *desc;

	if (slot < 0)
		return pfm_no_such_register(regs, pmr->reg_num);
	if (!change.set || pmr->reg_flags & ~PFM_REGFL_NO_EMUL64)
		return -EINVAL;
	if (pfm_is_trace_pmc(pmr->reg_num))
		return pfm_trace_write_pmc(ctx, pmr, slot);

	desc = regs->pmcs.desc[slot];
	change.slot = slot;
	change.value = (pmr->reg_value & ~desc->rsvd_msk) | (desc->dfl_val & desc->rsvd_msk);

	return encode_pmds(ctx, &change, desc->num) ?:
	       pfm_set_populate(change.set, change.pmds) ?:
	       pfm_context_needs(ctx, need_after(regs, &change)) ?:
	       pfm_context_change(ctx, apply_pmc, &change);
}

static int apply_pmd(struct pfm_context *ctx, void *arg)
{
	struct pmd_change *change = arg;
	struct pfm_set *set = change->set;
	struct pfm_pmd *pmd = set->pmds[change->slot];
	u64 named = pmd->bit | change->sampling->recorded | change->sampling->reset_too;
	u64 software = named & ~(BIT_ULL(ctx->regs->nr_hardware) - 1);
	unsigned int slot;

	pfm_for_each_slot(slot, pmd->bit | (software & ~set->counting))
		set->pmds[slot]->since = pfm_own_times(ctx, set);

	pmd->value = change->value;
	pmd->last_reset = change->value;
	pmd->offset = -change->value;
	pmd->inherited = 0;
	pmd->sampling = *change->sampling;
	pmd->switch_left = change->sampling->switch_count;

	set->readable |= named;
	set->awaiting &= ~pmd->bit;
	set->gaps &= ~pmd->bit;
	set->notify = change->notify ? set->notify | pmd->bit : set->notify & ~pmd->bit;
	pmd->overflows = change->overflows;
	if (software & ~set->counting) {
		set->counting |= software;
		pfm_set_link(ctx->regs, set);
	}
	return 0;
}

/* Software counters need no PMC, so naming one is what configures it. */
static int prepare_pmds(struct pfm_context *ctx, struct pfm_set *set, u64 slots)
{
	const struct pfm_registers *regs = ctx->regs;
	int err = pfm_set_populate(set, slots);
	unsigned int slot;

	if (err)
		return err;

	pfm_for_each_slot(slot, slots & ~set->counting & ~(BIT_ULL(regs->nr_hardware) - 1)) {
		int pmc = pfm_slot(&regs->pmcs, regs->pmds.desc[slot]->pmc);

		encode(ctx, slot, pmc < 0 ? 0 : set->pmcs[pmc], &set->pmds[slot]->counter);
	}
	return 0;
}

/* No thread counts far enough to take a value from below 2^63 to its wrap. */
static __always_inline bool can_overflow(u64 value, const struct pfm_sampling *sampling)
{
	return (s64)(value | sampling->short_reset | sampling->long_reset) < 0 ||
	       sampling->random_mask;
}

/*
 * The PMDs in @slots become readable, or begin to sample or to notify. That
 * shows more than before, so this caller needs the rights for it, whoever wrote
 * their PMCs.
 */
static noinline int widen(struct pfm_context *ctx, const struct pmd_change *change, u64 slots)
{
	bool kernel = false;
	unsigned int slot;
	int err;

	if (change->overflows && change->slot < ctx->regs->nr_hardware && pfm_is_polled(ctx->regs))
		return -EOPNOTSUPP;
	err = prepare_pmds(ctx, change->set, slots);
	if (err)
		return err;
	pfm_for_each_slot(slot, slots & (change->set->counting | BIT_ULL(ctx->regs->nr_hardware)))
		kernel |= change->set->pmds[slot]->counter.kernel;
	return pfm_allow_observing(ctx->monitor, kernel);
}

static __always_inline int write_pmd(struct pfm_context *ctx, const struct pfarg_pmr *pmr,
				     const struct pfm_sampling *sampling)
{
	int slot = pfm_slot(&ctx->regs->pmds, pmr->reg_num);
	struct pmd_change change = {
		.set = pfm_set_find(ctx, pmr->reg_set),
		.slot = slot,
		.value = pmr->reg_value,
		.notify = pmr->reg_flags & PFM_REGFL_OVFL_NOTIFY,
		.sampling = sampling,
		.overflows = can_overflow(pmr->reg_value, sampling),
	};
	u64 wider;

	if (slot < 0)
		return pfm_no_such_register(ctx->regs, pmr->reg_num);
	if (!change.set ||
	    pmr->reg_flags & ~(PFM_REGFL_OVFL_NOTIFY | PFM_REGFL_RANDOM | PFM_REGFL_STATUS))
		return -EINVAL;
	/* A copy cannot be restarted, and most software counters cannot overflow. */
	if (change.notify &&
	    (ctx->monitor->flags & PFM_FL_FOLLOW || slot > ctx->regs->nr_hardware))
		return -EINVAL;

	if (unlikely(!READ_ONCE(ctx->target)))
		pfm_settle_losses(ctx->monitor);

	wider = (BIT_ULL(slot) | sampling->recorded | sampling->reset_too) & ~change.set->readable;
	if (change.overflows && (wider || !change.set->pmds[slot]->overflows ||
				 (change.notify && !(change.set->notify & BIT_ULL(slot)))))
		wider |= BIT_ULL(slot);
	return (wider ? widen(ctx, &change, wider) : 0) ?:
	       pfm_context_change(ctx, apply_pmd, &change);
}

static int write_pmd_attr(struct pfm_context *ctx, const struct pfarg_pmd_attr *attr)
{
	const struct pfm_reg_table *pmds = &ctx->regs->pmds;
	struct pfarg_pmr pmr = { attr->reg_num, attr->reg_set, attr->reg_flags, attr->reg_value };
	struct pfm_sampling sampling = {
		.long_reset = attr->reg_long_reset,
		.short_reset = attr->reg_short_reset,
		.random_mask = attr->reg_flags & PFM_REGFL_RANDOM ? attr->reg_random_mask : 0,
		.switch_count = attr->reg_ovfl_swcnt,
		.id = attr->reg_smpl_eventid,
	};

	return pfm_bitmap_to_slots(pmds, attr->reg_smpl_pmds, &sampling.recorded) ?:
	       pfm_bitmap_to_slots(pmds, attr->reg_reset_pmds, &sampling.reset_too) ?:
	       write_pmd(ctx, &pmr, &sampling);
}

/* These three apply records in order, and return the error of the first bad one. */
int pfm_write_pmcs(struct pfm_context *ctx, void *vector, unsigned int count)
{
	struct pfarg_pmr *pmr = vector;
	int err = 0;

	while (count-- && !err)
		err = write_pmc(ctx, pmr++);
	return err;
}

int pfm_write_pmds(struct pfm_context *ctx, void *vector, unsigned int count)
{
	static const struct pfm_sampling none;
	struct pfarg_pmr *pmr = vector;
	int err = 0;

	while (count-- && !err)
		err = write_pmd(ctx, pmr++, &none);
	return err;
}

int pfm_write_pmd_attrs(struct pfm_context *ctx, void *vector, unsigned int count)
{
	struct pfarg_pmd_attr *attr = vector;
	int err = 0;

	while (count-- && !err)
		err = write_pmd_attr(ctx, attr++);
	return err;
}

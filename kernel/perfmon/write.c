// SPDX-License-Identifier: GPL-2.0
/*
 * Writing registers. Each record is checked, and whatever may sleep or fail is
 * done, before the root is held. So a bad record changes nothing.
 */

#include "attach.h"
#include "exactness.h"
#include "locking.h"
#include "policy.h"
#include "write.h"

/* The most PMDs that one PMC configures. */
#define PMDS_PER_PMC	4

/**
 * struct pmc_change - a checked write to a PMC
 * @set: the PMC's set
 * @slot: its slot
 * @value: its new value
 * @pmds: the PMDs that it configures
 * @counting: the PMDs of @set that will count
 * @counters: the new encoding of each of @pmds, in the order of their slots
 */
struct pmc_change {
	struct pfm_set *set;
	unsigned int slot;
	u64 value;
	u64 pmds;
	u64 counting;
	struct pfm_counter counters[PMDS_PER_PMC];
};

/**
 * struct pmd_change - a checked write to a PMD
 * @set: the PMD's set
 * @sampling: what it is to do when it overflows
 * @value: its new value
 * @slot: its slot
 * @notify: it has PFM_REGFL_OVFL_NOTIFY
 * @overflows: it can reach an overflow from @value or from a reset
 */
struct pmd_change {
	struct pfm_set *set;
	const struct pfm_sampling *sampling;
	u64 value;
	unsigned int slot;
	bool notify;
	bool overflows;
};

/* Return: 1 if the PMD in @slot counts under @pmc_value, 0 if not, or -errno. */
static int encode_pmd(struct pfm_context *ctx, unsigned int slot, u64 pmc_value,
		      struct pfm_counter *counter)
{
	const struct pfm_registers *regs = ctx->root.regs;
	const struct pfm_backend *backend = pfm_pmd_backend(regs, slot);

	counter->allowed = U32_MAX;
	return backend->counting.encode(regs->pmds.desc[slot], pmc_value,
					ctx->flags & PFM_FL_SYSTEM_WIDE, counter);
}

/* Fills in @change for the PMDs that PMC number @pmc configures, if the caller may. */
static int encode_pmds_of_pmc(struct pfm_context *ctx, struct pmc_change *change, u16 pmc)
{
	const struct pfm_registers *regs = ctx->root.regs;
	struct pfm_counter *counter = change->counters;

	change->counting = change->set->counting;
	for (unsigned int slot = 0; slot < regs->pmds.count; slot++) {
		int counts, err;

		if (regs->pmds.desc[slot]->pmc != pmc)
			continue;
		if (WARN_ON_ONCE(counter == change->counters + PMDS_PER_PMC))
			return -EINVAL;

		counts = encode_pmd(ctx, slot, change->value, counter);
		if (counts < 0)
			return counts;
		err = counts ? pfm_allow_observing(ctx, counter->kernel) : 0;
		if (err)
			return err;

		/* A software counter begins to count when its PMD is written, not its PMC. */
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
static unsigned int counters_needed_after(const struct pfm_registers *regs,
					  const struct pmc_change *change)
{
	unsigned int slot;
	u64 taken = 0;

	pfm_for_each_slot(slot, change->counting & pfm_hardware_slots(regs)) {
		const struct pfm_counter *counter = &change->set->pmds[slot]->counter;

		if (change->pmds & BIT_ULL(slot))
			counter = &change->counters[hweight64(change->pmds & (BIT_ULL(slot) - 1))];
		taken = pfm_add_first_fit(taken, counter);
	}
	return fls64(taken);
}

static int apply_pmc_change(struct pfm_instance *root, void *arg)
{
	struct pmc_change *change = arg;
	struct pfm_counter *counter = change->counters;
	struct pfm_set *set = change->set;
	unsigned int slot;

	pfm_for_each_slot(slot, change->pmds) {
		struct pfm_pmd *pmd = set->pmds[slot];

		pmd->counter = *counter++;
		/* A PMD that has had no event until now covers the time from now on. */
		if (change->counting & ~set->counting & pmd->bit && !pfm_pmd_count(pmd))
			pmd->since = pfm_set_times(root, set);
	}
	set->pmcs[change->slot] = change->value;
	set->counting = change->counting;
	pfm_set_list_counters(root->regs, set);
	return 0;
}

static int write_one_pmc(struct pfm_context *ctx, const struct pfarg_pmr *pmr)
{
	struct pfm_instance *root = &ctx->root;
	const struct pfm_registers *regs = root->regs;
	struct pmc_change change = { .set = pfm_set_find(root, pmr->reg_set) };
	int slot = pfm_slot(&regs->pmcs, pmr->reg_num);
	const struct pfm_reg_desc *desc;

	if (slot < 0)
		return pfm_no_such_register(regs, pmr->reg_num);
	if (!change.set || pmr->reg_flags & ~PFM_REGFL_NO_EMUL64)
		return -EINVAL;
	if (slot >= regs->nr_backend_pmcs)
		return pfm_ask_extensions(write_pmc, ctx, pmr, slot);

	desc = regs->pmcs.desc[slot];
	change.slot = slot;
	change.value = (pmr->reg_value & ~desc->rsvd_msk) | (desc->dfl_val & desc->rsvd_msk);

	return encode_pmds_of_pmc(ctx, &change, desc->num) ?:
	       pfm_set_populate(change.set, change.pmds) ?:
	       pfm_reserve_counters(root, counters_needed_after(regs, &change)) ?:
	       pfm_instance_change(root, apply_pmc_change, &change);
}

static int apply_pmd_change(struct pfm_instance *root, void *arg)
{
	struct pmd_change *change = arg;
	struct pfm_set *set = change->set;
	struct pfm_pmd *pmd = set->pmds[change->slot];
	u64 named = pmd->bit | change->sampling->recorded | change->sampling->reset_too;
	u64 software = named & ~pfm_hardware_slots(root->regs);
	unsigned int slot;

	pfm_for_each_slot(slot, pmd->bit | (software & ~set->counting))
		set->pmds[slot]->since = pfm_set_times(root, set);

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
		pfm_set_list_counters(root->regs, set);
	}
	return 0;
}

/* Allocates the PMDs in @slots. A software counter may have no PMC, so it is encoded here. */
static int prepare_named_pmds(struct pfm_context *ctx, struct pfm_set *set, u64 slots)
{
	const struct pfm_registers *regs = ctx->root.regs;
	int err = pfm_set_populate(set, slots);
	unsigned int slot;

	if (err)
		return err;

	pfm_for_each_slot(slot, slots & ~set->counting & ~pfm_hardware_slots(regs)) {
		int pmc = pfm_slot(&regs->pmcs, regs->pmds.desc[slot]->pmc);

		encode_pmd(ctx, slot, pmc < 0 ? 0 : set->pmcs[pmc], &set->pmds[slot]->counter);
	}
	return 0;
}

/* A value below 2^63 is a plain count, as no thread counts far enough to wrap it. */
static inline bool can_overflow(u64 value, const struct pfm_sampling *sampling)
{
	return (s64)(value | sampling->short_reset | sampling->long_reset) < 0 ||
	       sampling->random_mask;
}

/*
 * The PMDs in @slots become readable, or begin to sample or to notify. That
 * shows more than before, so this caller needs the rights for it, whoever wrote
 * their PMCs.
 */
static noinline int prepare_to_show_more(struct pfm_context *ctx, const struct pmd_change *change,
					 u64 slots)
{
	const struct pfm_registers *regs = ctx->root.regs;
	bool kernel = false;
	unsigned int slot;
	int err;

	if (change->overflows && change->slot < regs->nr_hardware && pfm_is_polled(regs))
		return -EOPNOTSUPP;
	err = prepare_named_pmds(ctx, change->set, slots);
	if (err)
		return err;
	/* The task clock may not count yet, but this write is about to make it. */
	pfm_for_each_slot(slot, slots & (change->set->counting | BIT_ULL(regs->nr_hardware)))
		kernel |= change->set->pmds[slot]->counter.kernel;
	return pfm_allow_observing(ctx, kernel);
}

static inline int write_one_pmd(struct pfm_context *ctx, const struct pfarg_pmr *pmr,
				const struct pfm_sampling *sampling)
{
	struct pfm_instance *root = &ctx->root;
	int slot = pfm_slot(&root->regs->pmds, pmr->reg_num);
	struct pmd_change change = {
		.set = pfm_set_find(root, pmr->reg_set),
		.slot = slot,
		.value = pmr->reg_value,
		.notify = pmr->reg_flags & PFM_REGFL_OVFL_NOTIFY,
		.sampling = sampling,
		.overflows = can_overflow(pmr->reg_value, sampling),
	};
	u64 newly_shown;

	if (slot < 0)
		return pfm_no_such_register(root->regs, pmr->reg_num);
	if (!change.set ||
	    pmr->reg_flags & ~(PFM_REGFL_OVFL_NOTIFY | PFM_REGFL_RANDOM | PFM_REGFL_STATUS))
		return -EINVAL;
	/*
	 * A notification masks, and nobody could restart a copy. Of the software
	 * counters, only the task clock overflows at all.
	 */
	if (change.notify && (ctx->flags & PFM_FL_FOLLOW || slot > root->regs->nr_hardware))
		return -EINVAL;

	if (unlikely(!READ_ONCE(root->target)))
		pfm_move_losses_to_pmds(ctx);

	newly_shown = (BIT_ULL(slot) | sampling->recorded | sampling->reset_too) &
		      ~change.set->readable;
	if (change.overflows && (newly_shown || !change.set->pmds[slot]->overflows ||
				 (change.notify && !(change.set->notify & BIT_ULL(slot)))))
		newly_shown |= BIT_ULL(slot);
	return (newly_shown ? prepare_to_show_more(ctx, &change, newly_shown) : 0) ?:
	       pfm_instance_change(root, apply_pmd_change, &change);
}

static int write_one_pmd_attr(struct pfm_context *ctx, const struct pfarg_pmd_attr *attr)
{
	const struct pfm_reg_table *pmds = &ctx->root.regs->pmds;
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
	       write_one_pmd(ctx, &pmr, &sampling);
}

int pfm_write_pmcs(struct pfm_context *ctx, void *vector, unsigned int count)
{
	struct pfarg_pmr *pmr = vector;
	int err = 0;

	while (count-- && !err)
		err = write_one_pmc(ctx, pmr++);
	return err;
}

int pfm_write_pmds(struct pfm_context *ctx, void *vector, unsigned int count)
{
	static const struct pfm_sampling none;
	struct pfarg_pmr *pmr = vector;
	int err = 0;

	while (count-- && !err)
		err = write_one_pmd(ctx, pmr++, &none);
	return err;
}

int pfm_write_pmd_attrs(struct pfm_context *ctx, void *vector, unsigned int count)
{
	struct pfarg_pmd_attr *attr = vector;
	int err = 0;

	while (count-- && !err)
		err = write_one_pmd_attr(ctx, attr++);
	return err;
}

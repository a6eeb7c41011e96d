// SPDX-License-Identifier: GPL-2.0
/*
 * Writing registers. Each record is checked, and whatever may sleep or fail is
 * done, before the root is held. So a bad record changes nothing.
 */

#include "attach.h"
#include "exactness.h"
#include "locking.h"
#include "loss.h"
#include "policy.h"
#include "write.h"

/* The most PMDs that one PMC configures. */
#define PMDS_PER_PMC	4

/* A PMD's flags as a read left them can be written back. */
#define PLAIN_PMD_FLAGS	(PFM_REGFL_OVFL_NOTIFY | PFM_REGFL_RANDOM | PFM_REGFL_STATUS | \
			 PFM_REGFL_LATE)

/**
 * struct pmc_change - a checked write to a PMC
 * @set: the PMC's set
 * @slot: its slot
 * @value: its new value
 * @traits: the PFM_COUNTER_* bits that the write's flags ask for
 * @pmds: the PMDs that it configures
 * @counting: the PMDs of @set that will count
 * @counters: the new encoding of each of @pmds, in the order of their slots
 * @pmus: the PMUs on which each of those may count
 */
struct pmc_change {
	struct pfm_set *set;
	unsigned int slot;
	u64 value;
	u8 traits;
	u64 pmds;
	u64 counting;
	struct pfm_counter counters[PMDS_PER_PMC];
	u8 pmus[PMDS_PER_PMC];
};

/**
 * struct pmd_change - a checked write to a PMD
 * @set: the PMD's set
 * @sampling: what it is to do when it overflows
 * @value: its new value
 * @slot: its slot
 * @notify: it has PFM_REGFL_OVFL_NOTIFY
 * @overflows: it can reach an overflow from @value or from a reset
 * @stop: whether it is to stop its thread
 */
struct pmd_change {
	struct pfm_set *set;
	const struct pfm_sampling *sampling;
	u64 value;
	unsigned int slot;
	bool notify;
	bool overflows;
	struct pfm_stop_request stop;
};

/* Return: 1 if the PMD in @slot counts under @pmc_value, 0 if not, or -errno. */
static inline int encode_pmd(struct pfm_context *ctx, const struct pfm_pmu *pmu, unsigned int slot,
			     u64 pmc_value, struct pfm_counter *counter)
{
	const struct pfm_registers *regs = ctx->root.regs;
	const struct pfm_backend *backend = pfm_pmd_backend(regs, slot);
	/* A cgroup's software events are those of its threads, and not those of the CPU. */
	bool system_wide = ctx->flags & PFM_FL_SYSTEM_WIDE &&
			   (!ctx->cgroup || slot < regs->nr_hardware);

	counter->allowed = pmu ? pfm_general_counters(pmu) : 0;
	return backend->counting.encode(pmu, regs->pmds.desc[slot], pmc_value, system_wide,
					counter);
}

/* The same as encode_pmd() for a hardware PMD, whose PMC is that of @change. */
static inline int encode_changed_pmd(struct pfm_context *ctx, const struct pmc_change *change,
				     const struct pfm_pmu *pmu, unsigned int slot,
				     struct pfm_counter *counter)
{
	const struct pfm_registers *regs = ctx->root.regs;
	u16 second = regs->pmds.desc[slot]->second;

	counter->traits = change->traits;
	counter->second.value = second ? change->set->pmcs[pfm_slot(&regs->pmcs, second)] : 0;
	return encode_pmd(ctx, pmu, slot, change->value, counter);
}

/* Return: the PMU against which the events of @set are checked. */
static unsigned int home_pmu(const struct pfm_set *set)
{
	return max(pfm_set_pmu(set), 0);
}

/*
 * @counter has been encoded for PMU 0, in a set that names no PMU. Finds the others
 * on which it means the same, and makes its counters suit all of them.
 *
 * Return: the mask of those PMUs.
 */
static noinline u8 extend_to_other_pmus(struct pfm_context *ctx, const struct pmc_change *change,
					unsigned int slot, struct pfm_counter *counter)
{
	const struct pfm_registers *regs = ctx->root.regs;
	u32 forbidden = pfm_pmu(regs, 0)->counters & ~counter->allowed;
	u8 pmus = 0;

	if (!regs->hardware->counting.is_common || !regs->hardware->counting.is_common(counter))
		return 0;

	for (unsigned int id = 1; id < regs->nr_pmus; id++) {
		const struct pfm_pmu *pmu = pfm_pmu(regs, id);
		struct pfm_counter other = {};

		if (encode_changed_pmd(ctx, change, pmu, slot, &other) <= 0 ||
		    other.config != counter->config || other.traits != counter->traits)
			continue;
		forbidden |= pmu->counters & ~other.allowed;
		counter->allowed = (counter->allowed | other.allowed) & ~forbidden;
		pmus |= BIT(id);
	}
	return pmus;
}

/* Encodes the PMD in @slot as number @n of @change. Return: as encode_pmd(). */
static int encode_for_change(struct pfm_context *ctx, struct pmc_change *change, unsigned int n,
			     unsigned int slot)
{
	static const struct pfm_counter blank;
	struct pfm_counter *counter = &change->counters[n];
	unsigned int home = home_pmu(change->set);
	int counts;

	*counter = blank;
	change->pmus[n] = 0;
	if (slot >= ctx->root.regs->nr_hardware)
		return encode_pmd(ctx, NULL, slot, change->value, counter);

	counts = encode_changed_pmd(ctx, change, pfm_pmu(ctx->root.regs, home), slot, counter);
	change->pmus[n] = BIT(home);
	if (counts > 0 && ctx->root.regs->nr_pmus > 1 && pfm_set_pmu(change->set) < 0)
		change->pmus[n] |= extend_to_other_pmus(ctx, change, slot, counter);
	return counts;
}

/* Fills in @change for the PMDs that PMC number @pmc configures, if the caller may. */
static int encode_pmds_of_pmc(struct pfm_context *ctx, struct pmc_change *change, u16 pmc)
{
	const struct pfm_registers *regs = ctx->root.regs;
	unsigned int slot, n = 0;

	change->pmds = 0;
	change->counting = change->set->counting;
	pfm_for_each_slot(slot, regs->users[change->slot]) {
		const struct pfm_reg_desc *desc = regs->pmds.desc[slot];
		int counts, err;

		/* The event's own write has its flags, so that must come after this one. */
		if (desc->second && desc->second == pmc && change->counting & BIT_ULL(slot))
			return -EBUSY;
		if (desc->pmc != pmc)
			continue;
		if (WARN_ON_ONCE(n == PMDS_PER_PMC))
			return -EINVAL;

		counts = encode_for_change(ctx, change, n, slot);
		if (counts < 0)
			return counts;
		if (counts && change->set->stops & BIT_ULL(slot) &&
		    !pfm_can_be_stepped(&change->counters[n]))
			return -EINVAL;
		err = counts ? pfm_allow_observing(ctx, change->counters[n].kernel) : 0;
		if (err)
			return err;

		/* A software counter begins to count when its PMD is written, not its PMC. */
		if (slot < regs->nr_hardware) {
			change->counting &= ~BIT_ULL(slot);
			change->counting |= (u64)counts << slot;
		}
		change->pmds |= BIT_ULL(slot);
		n++;
	}
	return 0;
}

/* Checks that the set of an attached root could still get its counters once it is changed. */
static noinline int check_room_after(const struct pfm_registers *regs,
				     const struct pmc_change *change)
{
	u8 pmus = pfm_set_own_pmus(change->set);
	struct pfm_demand demand __uninitialized;
	unsigned int slot;
	int err;

	if (!(change->pmds & pfm_hardware_slots(regs)))
		return 0;

	pfm_demand_init(&demand, regs->hardware);
	pfm_for_each_slot(slot, change->counting & pfm_hardware_slots(regs)) {
		unsigned int n = hweight64(change->pmds & (BIT_ULL(slot) - 1));
		const struct pfm_pmd *pmd = change->set->pmds[slot];
		bool changes = change->pmds & BIT_ULL(slot);

		pfm_demand_add(&demand, changes ? &change->counters[n] : &pmd->counter);
		pmus &= changes ? change->pmus[n] : pmd->pmus;
	}
	err = pfm_check_room_for_change(change->set, &demand, pmus);
	/* A write that only turns an event off must work even if the counters have run short. */
	return change->pmds & change->counting ? err : 0;
}

static int apply_pmc_change(struct pfm_instance *root, void *arg)
{
	struct pmc_change *change = arg;
	struct pfm_set *set = change->set;
	unsigned int slot, n = 0;

	pfm_for_each_slot(slot, change->pmds) {
		struct pfm_pmd *pmd = set->pmds[slot];

		pmd->counter = change->counters[n];
		pmd->pmus = change->pmus[n++];
		/* A PMD that has had no event until now covers the time from now on. */
		if (change->counting & ~set->counting & pmd->bit && !pfm_pmd_count(pmd))
			pmd->since = pfm_set_times(root, set);
	}
	set->pmcs[change->slot] = change->value;
	set->counting = change->counting;
	/* Otherwise pfm_write_pmcs() does this, once for all its records. */
	if (root->target)
		pfm_set_list_counters(root->regs, set);
	return 0;
}

static noinline int write_extension_pmc(struct pfm_context *ctx, const struct pfarg_pmr *pmr,
					unsigned int slot)
{
	return pfm_ask_extensions(write_pmc, ctx, pmr, slot);
}

static inline int write_one_pmc(struct pfm_context *ctx, const struct pfarg_pmr *pmr)
{
	struct pfm_instance *root = &ctx->root;
	const struct pfm_registers *regs = root->regs;
	int slot = pfm_slot(&regs->pmcs, pmr->reg_num);
	/* Most of it is room for PMDs that the PMC does not have. */
	struct pmc_change change __uninitialized;
	const struct pfm_reg_desc *desc;

	if (slot < 0)
		return pfm_no_such_register(regs, pmr->reg_num);
	change.set = pfm_set_find(root, pmr->reg_set);
	if (!change.set || pmr->reg_flags & ~(PFM_REGFL_NO_EMUL64 | PFM_REGFL_GUEST))
		return -EINVAL;
	if (slot >= regs->nr_backend_pmcs)
		return write_extension_pmc(ctx, pmr, slot);

	desc = regs->pmcs.desc[slot];
	change.slot = slot;
	change.traits = pmr->reg_flags & PFM_REGFL_GUEST ? PFM_COUNTER_GUEST : 0;
	change.value = (pmr->reg_value & ~desc->rsvd_msk) | (desc->dfl_val & desc->rsvd_msk);

	return encode_pmds_of_pmc(ctx, &change, desc->num) ?:
	       pfm_set_populate(change.set, change.pmds) ?:
	       (READ_ONCE(root->target) ? check_room_after(regs, &change) : 0) ?:
	       pfm_instance_change(root, apply_pmc_change, &change);
}

static noinline void set_pace(struct pfm_set *set, struct pfm_pmd *pmd)
{
	set->paced = pmd->sampling.interval ? set->paced | pmd->bit : set->paced & ~pmd->bit;
	pmd->recent_period = -pmd->sampling.short_reset;
	pfm_pmd_begin_pace(set, pmd, &pmd->recent_period);
	pfm_set_list_counters(set->inst->regs, set);
}

static int apply_pmd_change(struct pfm_instance *root, void *arg)
{
	struct pmd_change *change = arg;
	struct pfm_set *set = change->set;
	struct pfm_pmd *pmd = set->pmds[change->slot];
	u64 named = pmd->bit | change->sampling->recorded | change->sampling->reset_too;
	u64 software = named & ~pfm_hardware_slots(root->regs);
	unsigned int slot;

	pmd->since = pfm_set_times(root, set);
	pmd->value = change->value;
	pmd->last_reset = change->value;
	pmd->offset = -change->value;
	pmd->inherited = 0;
	pmd->cost = 0;
	pmd->sampling = *change->sampling;
	pmd->switch_left = change->sampling->switch_count;

	set->readable |= named;
	set->awaiting &= ~pmd->bit;
	set->gaps &= ~pmd->bit;
	set->notify = change->notify ? set->notify | pmd->bit : set->notify & ~pmd->bit;
	set->overflowing &= ~pmd->bit;
	if (change->overflows)
		set->overflowing |= pmd->bit;
	if (unlikely(set->paced | pmd->sampling.interval))
		set_pace(set, pmd);
	if (unlikely(set->stops | change->stop.flags))
		pfm_extensions[PFM_EXT_STOP].on.set_stop(set, change->slot, change->stop);
	if (unlikely(software & ~set->counting)) {
		pfm_for_each_slot(slot, software & ~set->counting)
			set->pmds[slot]->since = pmd->since;
		set->counting |= software;
		pfm_set_list_counters(root->regs, set);
	}
	return 0;
}

/* Allocates the PMDs in @slots. A software counter may have no PMC, so it is encoded here. */
static int prepare_named_pmds(struct pfm_context *ctx, struct pfm_set *set, u64 slots)
{
	const struct pfm_registers *regs = ctx->root.regs;
	/* One that counts exists already. */
	int err = slots & ~set->counting ? pfm_set_populate(set, slots) : 0;
	unsigned int slot;

	if (err)
		return err;

	pfm_for_each_slot(slot, slots & ~set->counting & ~pfm_hardware_slots(regs)) {
		int pmc = pfm_slot(&regs->pmcs, regs->pmds.desc[slot]->pmc);

		encode_pmd(ctx, NULL, slot, pmc < 0 ? 0 : set->pmcs[pmc],
			   &set->pmds[slot]->counter);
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

	if (change->overflows && change->slot < regs->nr_hardware &&
	    pfm_pmu(regs, home_pmu(change->set))->no_interrupt)
		return -EOPNOTSUPP;
	err = prepare_named_pmds(ctx, change->set, slots);
	if (err)
		return err;
	/* The task clock may not count yet, but this write is about to make it. */
	pfm_for_each_slot(slot, slots & (change->set->counting | BIT_ULL(regs->nr_hardware)))
		kernel |= change->set->pmds[slot]->counter.kernel;
	return pfm_allow_observing(ctx, kernel);
}

/*
 * @pmr has flags beyond the plain ones. If they rightly ask for a stop, adds that to
 * @change. @attr is the rest of the record, or NULL.
 */
static noinline int take_stop(const struct pfarg_pmr *pmr, const struct pfarg_pmd_attr *attr,
			      struct pmd_change *change)
{
	const struct pfm_extension *stops = &pfm_extensions[PFM_EXT_STOP];
	const struct pfm_sampling *sampling = change->sampling;

	/* Such a PMD does nothing else at its overflow. */
	if (!(pmr->reg_flags & PFM_REGFL_STOP) || pmr->reg_flags & ~PFM_STOP_RECORD_FLAGS ||
	    sampling->long_reset | sampling->short_reset | sampling->recorded |
	    sampling->reset_too | sampling->switch_count)
		return -EINVAL;

	if (attr) {
		if ((attr->reg_step_events | attr->reg_breakpoint_events) > U8_MAX)
			return -EINVAL;
		change->stop.step_events = attr->reg_step_events;
		change->stop.breakpoint_events = attr->reg_breakpoint_events;
	}
	change->stop.flags = pmr->reg_flags & PFM_STOP_FLAGS;
	change->overflows = true;
	return stops->check_stop ? stops->check_stop(change->set, change->slot, pmr) : -EOPNOTSUPP;
}

static __always_inline int write_one_pmd(struct pfm_context *ctx, const struct pfarg_pmr *pmr,
					 const struct pfm_sampling *sampling,
					 const struct pfarg_pmd_attr *attr)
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
	/* A reset by another PMD would look like an exact stop. */
	if (!change.set || sampling->reset_too & change.set->stops & ~BIT_ULL(slot))
		return -EINVAL;
	if (unlikely(pmr->reg_flags & ~PLAIN_PMD_FLAGS)) {
		int err = take_stop(pmr, attr, &change);

		if (err)
			return err;
	}
	/*
	 * A notification masks, and nobody could restart a copy. Of the software
	 * counters, only the task clock overflows at all.
	 */
	if (change.notify && (ctx->flags & PFM_FL_FOLLOW || slot > root->regs->nr_hardware))
		return -EINVAL;

	if (unlikely(pfm_counts_are_short(ctx)) && !READ_ONCE(root->target))
		pfm_move_losses_to_pmds(ctx);

	newly_shown = (BIT_ULL(slot) | sampling->recorded | sampling->reset_too) &
		      ~change.set->readable;
	if (change.overflows && (newly_shown || !(change.set->overflowing & BIT_ULL(slot)) ||
				 (change.notify && !(change.set->notify & BIT_ULL(slot)))))
		newly_shown |= BIT_ULL(slot);
	return (newly_shown ? prepare_to_show_more(ctx, &change, newly_shown) : 0) ?:
	       pfm_instance_change(root, apply_pmd_change, &change);
}

/* Turns the frequency that @attr asks for into an interval. Return: 0 or -EINVAL. */
static int take_frequency(const struct pfarg_pmd_attr *attr, struct pfm_sampling *sampling)
{
	if (!(attr->reg_flags & PFM_REGFL_FREQUENCY))
		return 0;
	/* Of the software counters only the clock overflows, and its rate never changes. */
	if (!attr->reg_frequency || attr->reg_frequency > PFM_MAX_SAMPLE_RATE ||
	    attr->reg_num >= PFM_PMD_TASK_CLOCK ||
	    (s64)(attr->reg_value & attr->reg_short_reset) >= 0)
		return -EINVAL;
	sampling->interval = NSEC_PER_SEC / (u32)attr->reg_frequency;
	return 0;
}

static int write_one_pmd_attr(struct pfm_context *ctx, const struct pfarg_pmd_attr *attr)
{
	const struct pfm_reg_table *pmds = &ctx->root.regs->pmds;
	struct pfarg_pmr pmr = {
		attr->reg_num, attr->reg_set, attr->reg_flags & ~PFM_REGFL_FREQUENCY,
		attr->reg_value
	};
	struct pfm_sampling sampling = {
		.long_reset = attr->reg_long_reset,
		.short_reset = attr->reg_short_reset,
		.random_mask = attr->reg_flags & PFM_REGFL_RANDOM ? attr->reg_random_mask : 0,
		.switch_count = attr->reg_ovfl_swcnt,
		.id = attr->reg_smpl_eventid,
	};

	return take_frequency(attr, &sampling) ?:
	       pfm_bitmap_to_slots(pmds, attr->reg_smpl_pmds, &sampling.recorded) ?:
	       pfm_bitmap_to_slots(pmds, attr->reg_reset_pmds, &sampling.reset_too) ?:
	       write_one_pmd(ctx, &pmr, &sampling, attr);
}

int pfm_write_pmcs(struct pfm_context *ctx, void *vector, unsigned int count)
{
	struct pfarg_pmr *pmr = vector;
	struct pfm_instance *root = &ctx->root;
	struct pfm_set *set;
	int err = 0;

	while (count-- && !err)
		err = write_one_pmc(ctx, pmr++);
	/* Pairs with the release in pfm_remove_from_target(). */
	if (!smp_load_acquire(&root->target)) {
		pfm_for_each_set(set, root)
			pfm_set_list_counters(root->regs, set);
	}
	return err;
}

int pfm_write_pmds(struct pfm_context *ctx, void *vector, unsigned int count)
{
	static const struct pfm_sampling none;
	struct pfarg_pmr *pmr = vector;
	int err = 0;

	while (count-- && !err)
		err = write_one_pmd(ctx, pmr++, &none, NULL);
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

// SPDX-License-Identifier: GPL-2.0
/*
 * Whether a set's events can get counters, as far as that can be told before they run.
 *
 * Counters are shared out only as instances run, so an attach takes none. It is
 * refused only for what could never count: a set that fits on no CPU beside the
 * kernel's own perf events, and beside the other instances of the same target,
 * which run when it does. To tell, each instance *claims* on every PMU the counters
 * that its sets were matched to. A claim binds nothing else, and the instance may
 * well run on other counters.
 *
 * Looking at other CPUs interrupts none. Reserving the backend may, once, as perf's
 * first event does.
 */

#include <linux/sched.h>

#include "fit.h"
#include "lease.h"

/*
 * Finds room for @demand on @pmu, beside perf events on the counters in @perf and
 * other instances' @claimed ones. What is on a general counter is taken to be able
 * to move to another, as it mostly can. The counters in @preferred go first.
 *
 * Return: the further counters that are then in use, or 0 if it does not fit.
 */
static u32 match_counters(const struct pfm_pmu *pmu, const struct pfm_demand *demand, u32 perf,
			  u32 claimed, u32 preferred)
{
	u32 general = pfm_general_counters(pmu), others = perf | claimed, taken;
	u32 vacant = pmu->counters & ~others, offers[] = { vacant & preferred ?: vacant, vacant };
	struct pfm_match match __uninitialized;

	pfm_match_init(&match);
	if (!demand->whole)
		pfm_match_strangers(&match, others & general, general);
	if (!pfm_match_demand(&match, demand, offers, ARRAY_SIZE(offers)))
		return 0;

	taken = match.used & ~others;
	return pfm_nr_counters(pmu, taken | claimed) <= READ_ONCE(pfm_lease_limit) ? taken : 0;
}

/*
 * Return: the claims on PMU @id of the instances on @target, other than that of
 * @ctx. An ordinary user's do not stand in the way if we are to @outrank them.
 */
static u32 claims_of_others(struct pfm_target *target, unsigned int id,
			    const struct pfm_context *ctx, bool outrank)
{
	struct pfm_instance *inst;
	u32 claims = 0;

	if (!target)
		return 0;

	raw_spin_lock_irq(&target->links_lock);
	pfm_for_each_instance(inst, target)
		if (inst->ctx != ctx && (!outrank || inst->ctx->privileged))
			claims |= READ_ONCE(inst->claims[id]);
	raw_spin_unlock_irq(&target->links_lock);
	return claims;
}

/* Return: what @demand would take on the first of @cpus where the kernel leaves room; or 0. */
static u32 match_beside_kernel(const struct pfm_pmu *pmu, const struct cpumask *cpus,
			       const struct pfm_demand *demand, u32 preferred, u32 claimed)
{
	u32 alone = match_counters(pmu, demand, 0, claimed, preferred), taken;
	struct perf_lease_use use __uninitialized;
	unsigned int cpu;

	if (!alone || !cpumask_intersects(cpus, cpu_online_mask))
		return alone;

	for_each_cpu_and(cpu, cpus, cpu_online_mask) {
		pfm_perf_peek(pmu, cpu, &use);
		if (!use.kernel)
			return alone;
		taken = match_counters(pmu, demand, use.kernel, claimed, preferred);
		if (taken)
			return taken;
	}
	return 0;
}

/*
 * Adds to @claims what @set would take if its events made this @demand and could
 * run on these @pmus. @target is NULL for a thread that has none yet.
 */
static int claim_counters(struct pfm_set *set, const struct pfm_demand *demand, u8 pmus,
			  struct pfm_target *target, u32 *claims)
{
	const struct pfm_context *ctx = set->inst->ctx;
	bool on_cpu = target && !target->task, fits = false;
	unsigned int id;

	if (!demand->nr)
		return 0;
	if (on_cpu) {
		u8 here = READ_ONCE(target->host->lease.pmu_bit);
		struct pfm_set *other;

		pmus &= here;
		/* A set for another PMU is merely unused, if this one has sets of its own. */
		if (!(pfm_set_own_pmus(set) & here)) {
			pfm_for_each_set(other, set->inst)
				if (pfm_set_own_pmus(other) & here)
					return 0;
		}
	}
	if (!pmus)
		return -ENODEV;

	pfm_for_each_slot(id, pmus) {
		const struct pfm_pmu *pmu = pfm_pmu(set->inst->regs, id);
		u32 claimed = claims_of_others(target, id, ctx, ctx->privileged);
		u32 taken = match_beside_kernel(pmu, on_cpu ? cpumask_of(target->cpu) : pmu->cpus,
						demand, claims[id], claimed);

		claims[id] |= taken;
		fits |= taken;
	}
	return fits ? pfm_lease_reserve() : -EBUSY;
}

static void store_claims(struct pfm_instance *inst, const u32 *claims)
{
	for (unsigned int id = 0; id < inst->regs->nr_pmus; id++)
		WRITE_ONCE(inst->claims[id], claims[id]);
}

/**
 * pfm_claim_for_instance - check that every set of an instance could count on a target
 * @inst: the instance, which is about to be attached
 * @target: the target, or NULL for a thread that has none yet
 *
 * Return: 0; -EBUSY if some set could never get its counters; -ENODEV if the
 * target is a CPU that cannot count its events; or the backend's error.
 */
int pfm_claim_for_instance(struct pfm_instance *inst, struct pfm_target *target)
{
	u32 claims[PFM_MAX_PMUS] = {};
	struct pfm_demand demand __uninitialized;
	struct pfm_set *set;

	pfm_for_each_set(set, inst) {
		int err;

		pfm_set_demand(set, &demand);
		err = claim_counters(set, &demand, set->pmus, target, claims);
		if (err)
			return err;
		if (inst->nr_sets > 1)
			cond_resched();
	}
	store_claims(inst, claims);
	return 0;
}

/* Likewise for a @set of an attached instance, whose events are about to change. */
int pfm_claim_for_set(struct pfm_set *set, const struct pfm_demand *demand, u8 pmus)
{
	struct pfm_instance *inst = set->inst;
	u32 claims[PFM_MAX_PMUS] = {};
	int err;

	/* To keep a write cheap, the claims of several sets are not worked out again. */
	if (inst->nr_sets > 1)
		memcpy(claims, inst->claims, sizeof(claims));
	err = claim_counters(set, demand, pmus, inst->target, claims);
	if (!err)
		store_claims(inst, claims);
	return err;
}

/* A new child has a copy of some of its parent's instances, so those fit there too. */
void pfm_inherit_claims(struct pfm_instance *copy, const struct pfm_instance *model)
{
	store_claims(copy, model->claims);
}

/* Return: the most counters that the attached @inst has claimed on any PMU. */
unsigned int pfm_counters_claimed(const struct pfm_instance *inst)
{
	unsigned int most = 0;

	for (unsigned int id = 0; id < inst->regs->nr_pmus; id++)
		most = max(most, pfm_nr_counters(pfm_pmu(inst->regs, id), inst->claims[id]));
	return most;
}

/*
 * Return: the counters that pinned CPU events have on @cpu, which has PMU @id.
 * The claims of its contexts, other than @ctx, are stored in @claimed.
 */
static u32 pinned_on_cpu(unsigned int id, unsigned int cpu, const struct pfm_context *ctx,
			 u32 *claimed)
{
	const struct pfm_pmu *pmu = pfm_pmu(&pfm_registers, id);
	struct perf_lease_use use;

	pfm_perf_peek(pmu, cpu, &use);
	*claimed = claims_of_others(&per_cpu(pfm_cpu, cpu).target, id, ctx, false);
	return use.pinned_cpu;
}

/* Return: the general counters that a thread could get now on every CPU of PMU @id. */
unsigned int pfm_counters_free(unsigned int id)
{
	const struct pfm_pmu *pmu = pfm_pmu(&pfm_registers, id);
	u32 general = pfm_general_counters(pmu);
	int limit = READ_ONCE(pfm_lease_limit);
	int least = min_t(int, limit, hweight32(general));
	unsigned int cpu;

	for_each_cpu_and(cpu, pmu->cpus, cpu_online_mask) {
		u32 claimed, left = general & ~pinned_on_cpu(id, cpu, NULL, &claimed);

		least = min3(least, (int)hweight32(left) - (int)hweight32(claimed & general),
			     limit - (int)pfm_nr_counters(pmu, claimed));
	}
	return max(least, 0);
}

static bool fits_on_every_cpu(const struct pfm_context *ctx, unsigned int id,
			      const struct pfm_demand *demand)
{
	const struct pfm_pmu *pmu = pfm_pmu(&pfm_registers, id);
	unsigned int cpu;

	for_each_cpu_and(cpu, pmu->cpus, cpu_online_mask) {
		u32 claimed, pinned = pinned_on_cpu(id, cpu, ctx, &claimed);

		if (!match_counters(pmu, demand, pinned, claimed, 0))
			return false;
	}
	return true;
}

/* Fills in a vector of &struct pfarg_fit. Return: 0 or -errno. */
int pfm_read_fit(struct pfm_context *ctx, void *vector, unsigned int count)
{
	struct pfarg_fit *fit = vector;
	struct pfm_demand demand;
	unsigned int id;

	/* Each record visits every CPU, while followed threads may be waiting for the lock. */
	if (count > PFM_MAX_SETS)
		return -E2BIG;

	for (; count; count--, fit++) {
		struct pfm_set *set = pfm_set_find(&ctx->root, fit->set);

		if (!set || fit->reserved)
			return -EINVAL;

		pfm_set_demand(set, &demand);
		fit->pmus = set->pmus;
		fit->ever = set->pmus;
		fit->now = set->pmus;
		pfm_for_each_slot(id, demand.nr ? set->pmus : 0) {
			const struct pfm_pmu *pmu = pfm_pmu(ctx->root.regs, id);

			if (!match_beside_kernel(pmu, pmu->cpus, &demand, 0, 0))
				fit->ever &= ~BIT(id);
			if (!(fit->ever & BIT(id)) || !fits_on_every_cpu(ctx, id, &demand))
				fit->now &= ~BIT(id);
		}
		cond_resched();
	}
	return 0;
}

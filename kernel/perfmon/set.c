// SPDX-License-Identifier: GPL-2.0
/* Event sets, and the registers in them. */

#include <linux/slab.h>

#include "set.h"

void pfm_set_reset_pmcs(const struct pfm_registers *regs, struct pfm_set *set)
{
	memcpy(set->pmcs, regs->pmcs.defaults, regs->pmcs.count * sizeof(u64));
}

/*
 * Return: a new, empty set of @inst, whose first @nr_pmds need no allocation; or NULL.
 * It is complete once pfm_set_list_counters() has been called.
 */
struct pfm_set *pfm_set_add(struct pfm_instance *inst, u16 id, unsigned int nr_pmds)
{
	const struct pfm_registers *regs = inst->regs;
	struct pfm_set *set, *later;
	size_t spare_at = ALIGN(struct_size(set, pmds, regs->pmds.count), sizeof(u64));
	size_t pmcs_at = spare_at + nr_pmds * sizeof(struct pfm_pmd);

	set = kzalloc(pmcs_at + regs->pmcs.count * sizeof(u64), GFP_KERNEL_ACCOUNT);
	if (!set)
		return NULL;

	set->id = id;
	set->inst = inst;
	INIT_LIST_HEAD(&set->twins);
	set->turn_end = U64_MAX;
	set->spare = (void *)set + spare_at;
	set->pmcs = (void *)set + pmcs_at;
	pfm_set_reset_pmcs(regs, set);

	pfm_for_each_set(later, inst)
		if (later->id > id)
			break;
	list_add_tail(&set->node, &later->node);
	inst->nr_sets++;
	return set;
}

static noinline struct pfm_pmd *allocate_apart(struct pfm_set *set, unsigned int slot)
{
	struct pfm_pmd *pmd = kzalloc_obj(*pmd, GFP_KERNEL_ACCOUNT);

	if (pmd)
		set->apart |= BIT_ULL(slot);
	return pmd;
}

/*
 * Allocates those PMDs in @slots that do not exist yet. The set may be running,
 * as nothing looks at a new PMD until it is made to count or be readable.
 */
int pfm_set_populate(struct pfm_set *set, u64 slots)
{
	unsigned int slot;

	pfm_for_each_slot(slot, slots) {
		struct pfm_pmd *pmd;

		if (set->pmds[slot])
			continue;
		pmd = (void *)set->spare < (void *)set->pmcs ? set->spare++ :
							       allocate_apart(set, slot);
		if (!pmd)
			return -ENOMEM;
		pmd->slot = slot;
		pmd->bit = BIT_ULL(slot);
		pmd->min_period = pfm_pmd_backend(set->inst->regs, slot)->min_period;
		set->pmds[slot] = pmd;
	}
	return 0;
}

/* Works out what follows from the PMDs that count, and the flags. The set must not be running. */
void pfm_set_list_counters(const struct pfm_registers *regs, struct pfm_set *set)
{
	struct pfm_counter *hardware = NULL, *software = NULL, *unusual = NULL, **end = &unusual;
	u8 pmus = pfm_set_own_pmus(set);

	/* From the last slot down, so that each list ascends. */
	for (u64 left = set->counting; left; left ^= BIT_ULL(fls64(left) - 1)) {
		struct pfm_pmd *pmd = set->pmds[fls64(left) - 1];
		struct pfm_counter *counter = &pmd->counter;

		if (pmd->slot >= regs->nr_hardware) {
			counter->next = software;
			software = counter;
			continue;
		}
		pmus &= pmd->pmus;
		if (unlikely(counter->traits)) {
			*end = counter;
			end = &counter->next;
		} else {
			counter->next = hardware;
			hardware = counter;
		}
	}
	*end = hardware;

	set->hardware = unusual;
	set->software = software;
	set->clock = set->counting & BIT_ULL(regs->nr_hardware) ? set->pmds[regs->nr_hardware] :
								  NULL;
	set->offered = 0;
	set->taken = 0;
	set->pmus = pmus;
	set->plain = !set->clock && !set->timeout && !set->paced && !set->inst->publishes &&
		     regs->nr_pmus <= 1;
}

/* Fills in what the hardware PMDs of @set ask for, in the order of their list. */
void pfm_set_demand(const struct pfm_set *set, struct pfm_demand *demand)
{
	struct pfm_counter *counter;

	pfm_demand_init(demand, set->inst->regs->hardware);
	pfm_for_each_counter(counter, set->hardware)
		pfm_demand_add(demand, counter);
}

/*
 * Has @set use the counters that @match found for it, as its events from number
 * @first on. That holds for as long as exactly the counters in @free are free.
 */
void pfm_set_take_counters(struct pfm_set *set, const struct pfm_match *match, unsigned int first,
			   u32 free)
{
	struct pfm_counter *counter;
	u32 taken = 0;

	pfm_for_each_counter(counter, set->hardware) {
		counter->index = match->index[first];
		taken |= pfm_match_counters(match, first++);
		if (unlikely(counter->traits & PFM_COUNTER_SECOND)) {
			counter->second.index = match->index[first];
			taken |= pfm_match_counters(match, first++);
		}
	}
	set->offered = free;
	set->taken = set->inst->regs->hardware->leasing.indivisible ? match->used : taken;
}

/* Picks counters of @free for all the hardware PMDs of @set, or for none if they do not fit. */
void pfm_set_choose_counters(struct pfm_set *set, u32 free)
{
	struct pfm_demand demand __uninitialized;
	struct pfm_match match __uninitialized;

	set->offered = free;
	set->taken = 0;
	if (!free)
		return;

	pfm_set_demand(set, &demand);
	pfm_match_init(&match);
	if (pfm_match_demand(&match, &demand, &free, 1))
		pfm_set_take_counters(set, &match, 0, free);
}

void pfm_sets_free(struct pfm_instance *inst)
{
	struct pfm_set *set, *next;
	unsigned int slot;

	list_for_each_entry_safe(set, next, &inst->sets, node) {
		pfm_for_each_slot(slot, set->apart)
			kfree(set->pmds[slot]);
		list_del(&set->twins);
		kfree(set);
	}
}

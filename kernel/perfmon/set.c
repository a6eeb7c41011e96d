// SPDX-License-Identifier: GPL-2.0
/* Event sets, and the registers in them. */

#include <linux/slab.h>

#include "set.h"

void pfm_set_reset_pmcs(const struct pfm_registers *regs, struct pfm_set *set)
{
	for (unsigned int slot = 0; slot < regs->pmcs.count; slot++)
		set->pmcs[slot] = regs->pmcs.desc[slot]->dfl_val;
}

/* Return: a new, empty set of @inst, or NULL. An instance's first set is its active one. */
struct pfm_set *pfm_set_add(struct pfm_instance *inst, u16 id)
{
	const struct pfm_registers *regs = inst->regs;
	struct pfm_set *set, *later;
	size_t pmcs_at = ALIGN(struct_size(set, pmds, regs->pmds.count), sizeof(u64));

	set = kzalloc(pmcs_at + regs->pmcs.count * sizeof(u64), GFP_KERNEL_ACCOUNT);
	if (!set)
		return NULL;

	set->id = id;
	set->inst = inst;
	INIT_LIST_HEAD(&set->twins);
	set->turn_end = U64_MAX;
	set->pmcs = (void *)set + pmcs_at;
	pfm_set_reset_pmcs(regs, set);

	pfm_for_each_set(later, inst)
		if (later->id > id)
			break;
	list_add_tail(&set->node, &later->node);
	if (!inst->nr_sets++)
		inst->active = set;
	return set;
}

struct pfm_set *pfm_set_next(struct pfm_instance *inst, struct pfm_set *set)
{
	return list_next_entry_circular(set, &inst->sets, node);
}

/*
 * Allocates those PMDs in @slots that do not exist yet. The set may be running,
 * as nothing looks at a new PMD until it is made to count or be readable.
 */
int pfm_set_populate(struct pfm_set *set, u64 slots)
{
	unsigned int slot;

	pfm_for_each_slot(slot, slots) {
		if (set->pmds[slot])
			continue;
		set->pmds[slot] = kzalloc(sizeof(*set->pmds[slot]), GFP_KERNEL_ACCOUNT);
		if (!set->pmds[slot])
			return -ENOMEM;
		set->pmds[slot]->bit = BIT_ULL(slot);
		set->pmds[slot]->min_period = pfm_pmd_backend(set->inst->regs, slot)->min_period;
	}
	return 0;
}

/* Rebuilds the backends' lists from @set->counting. The set must not be running. */
void pfm_set_list_counters(const struct pfm_registers *regs, struct pfm_set *set)
{
	unsigned int slot;
	u64 taken = 0;

	set->hardware = NULL;
	set->software = NULL;
	set->clock = NULL;
	set->offered = 0;
	set->taken = 0;

	pfm_for_each_slot(slot, set->counting) {
		struct pfm_pmd *pmd = set->pmds[slot];
		struct pfm_counter **link = &set->software;

		if (slot < regs->nr_hardware) {
			link = &set->hardware;
			taken = pfm_add_first_fit(taken, &pmd->counter);
		} else if (slot == regs->nr_hardware) {
			set->clock = pmd;
		}

		/*
		 * Counters are handed out in the order of the list, so the events
		 * that can use the fewest counters go first.
		 */
		while (*link && hweight32((*link)->allowed) <= hweight32(pmd->counter.allowed))
			link = &(*link)->next;
		pmd->counter.next = *link;
		*link = &pmd->counter;
	}
	set->nr_hardware = fls64(taken);
}

/*
 * Picks a counter of @free for every hardware PMD of @set, or for none if they
 * do not all fit. The choice holds for as long as the same counters are free.
 */
void pfm_set_choose_counters(struct pfm_set *set, u32 free)
{
	struct pfm_counter *counter;

	set->offered = free;
	set->taken = 0;
	pfm_for_each_counter(counter, set->hardware) {
		u32 choice = free & counter->allowed;

		if (!choice)
			return;
		counter->index = __ffs(choice);
		free ^= choice & -choice;
	}
	set->taken = set->offered ^ free;
}

/* Begins a turn of @set. The instance must not be running. */
void pfm_set_activate(struct pfm_instance *inst, struct pfm_set *set)
{
	unsigned int slot;

	inst->active = set;
	set->turn_is_over = false;
	set->runs++;
	set->turn_end = set->timeout ? set->duration + set->timeout : U64_MAX;
	pfm_for_each_slot(slot, set->readable)
		set->pmds[slot]->switch_left = set->pmds[slot]->sampling.switch_count;
}

void pfm_sets_free(struct pfm_instance *inst)
{
	struct pfm_set *set, *next;

	list_for_each_entry_safe(set, next, &inst->sets, node) {
		for (unsigned int slot = 0; slot < inst->regs->pmds.count; slot++)
			kfree(set->pmds[slot]);
		list_del(&set->twins);
		kfree(set);
	}
}

// SPDX-License-Identifier: GPL-2.0
/* Event sets: making, copying and finding them. */

#include <linux/math64.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "context.h"
#include "monitor.h"

static void reset_pmcs(const struct pfm_registers *regs, struct pfm_set *set)
{
	for (unsigned int slot = 0; slot < regs->pmcs.count; slot++)
		set->pmcs[slot] = regs->pmcs.desc[slot]->dfl_val;
}

/* Return: a new, empty set of @ctx, or NULL. */
struct pfm_set *pfm_set_add(struct pfm_context *ctx, u16 id)
{
	const struct pfm_registers *regs = ctx->regs;
	struct pfm_set *set, *later;
	size_t pmcs_at = ALIGN(struct_size(set, pmds, regs->pmds.count), sizeof(u64));

	set = kzalloc(pmcs_at + regs->pmcs.count * sizeof(u64), GFP_KERNEL_ACCOUNT);
	if (!set)
		return NULL;

	set->id = id;
	set->ctx = ctx;
	INIT_LIST_HEAD(&set->twins);
	set->turn_end = U64_MAX;
	set->pmcs = (void *)set + pmcs_at;
	reset_pmcs(regs, set);

	pfm_for_each_set(later, ctx)
		if (later->id > id)
			break;
	list_add_tail(&set->node, &later->node);
	ctx->nr_sets++;
	return set;
}

struct pfm_set *pfm_set_next(struct pfm_context *ctx, struct pfm_set *set)
{
	return list_next_entry_circular(set, &ctx->sets, node);
}

/* Makes sure that the PMDs in @slots exist. No list has them yet. */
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
	}
	return 0;
}

/* Rebuilds the backends' lists from @set->counting. The set is not running. */
void pfm_set_link(const struct pfm_registers *regs, struct pfm_set *set)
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
			taken = pfm_claim(taken, &pmd->counter);
		} else if (slot == regs->nr_hardware) {
			set->clock = pmd;
		}

		/* Counters are handed out in list order: choosy ones go first. */
		while (*link && hweight32((*link)->allowed) <= hweight32(pmd->counter.allowed))
			link = &(*link)->next;
		pmd->counter.next = *link;
		*link = &pmd->counter;
	}
	set->nr_hardware = fls64(taken);
}

/* Begins a turn of @set. The context is held. */
void pfm_set_activate(struct pfm_context *ctx, struct pfm_set *set)
{
	unsigned int slot;

	ctx->active = set;
	ctx->switch_due = false;
	set->runs++;
	set->turn_end = set->timeout ? set->duration + set->timeout : U64_MAX;
	pfm_for_each_slot(slot, set->readable)
		set->pmds[slot]->switch_left = set->pmds[slot]->sampling.switch_count;
}

/* A set that is created again keeps its PMDs' values, and nothing else. */
static void renew(struct pfm_context *ctx, struct pfm_set *set)
{
	const struct pfm_registers *regs = ctx->regs;
	unsigned int slot;

	pfm_remember_gaps(set);
	reset_pmcs(regs, set);
	set->counting &= ~(BIT_ULL(regs->nr_hardware) - 1);
	pfm_set_link(regs, set);
	if (set->clock) {
		set->clock->counter.kernel = false;
		set->clock->counter.user_only = false;
	}

	set->runs = 0;
	set->duration = 0;
	set->missed = 0;
	memset(&set->inherited, 0, sizeof(set->inherited));
	pfm_for_each_slot(slot, set->readable)
		set->pmds[slot]->since = pfm_own_times(ctx, set);
}

static int create_set(struct pfm_context *ctx, const struct pfarg_set_desc *desc)
{
	bool timed = desc->set_flags == PFM_SETFL_TIME_SWITCH;
	struct pfm_set *set = pfm_set_find(ctx, desc->set_id);

	if (timed ? !desc->set_timeout : desc->set_flags & ~PFM_SETFL_OVFL_SWITCH)
		return -EINVAL;

	if (set) {
		renew(ctx, set);
	} else {
		if (ctx->nr_sets == PFM_MAX_SETS)
			return -ENOSPC;
		set = pfm_set_add(ctx, desc->set_id);
		if (!set)
			return -ENOMEM;
	}

	set->flags = desc->set_flags;
	set->timeout = 0;
	if (timed)
		set->timeout = clamp_t(u64, desc->set_timeout, PFM_MIN_SET_TIMEOUT,
				       PFM_FAR_FUTURE);
	set->turn_end = set->timeout ?: U64_MAX;
	return 0;
}

/* Return: 0, or the error of the first record that could not be applied. */
int pfm_sets_create(struct pfm_context *ctx, void *vector, unsigned int count)
{
	const struct pfarg_set_desc *desc = vector;
	int err = 0;

	if (pfm_monitor_attached(ctx->monitor))
		return -EBUSY;

	while (count-- && !err)
		err = create_set(ctx, desc++);
	return err;
}

/*
 * A thread that lives for a fraction of a period must have that chance of a
 * sample, or short threads would vanish from a profile. So a copy begins at a
 * random point of its first period, as if it had been counting before. Its
 * first sample then stands for a whole period, as every other does.
 */
static void begin_period(struct pfm_pmd *pmd, u64 min_period)
{
	u64 into = 0;

	pmd->last_reset = pmd->sampling.short_reset;
	if ((s64)pmd->last_reset < 0) {
		pmd->last_reset = min(pmd->last_reset, -min_period);
		div64_u64_rem(get_random_u64(), -pmd->last_reset, &into);
	}
	pmd->value = pmd->last_reset + into;
	pmd->offset = -pmd->value;
}

/*
 * Only the configuration is read, which the monitor's lock keeps still while
 * the original runs. A copy counts from zero.
 */
static int clone_set(struct pfm_context *copy, struct pfm_set *from)
{
	struct pfm_set *set = pfm_set_add(copy, from->id);
	unsigned int slot;

	if (!set || pfm_set_populate(set, from->counting | from->readable))
		return -ENOMEM;

	list_add(&set->twins, &from->twins);
	set->flags = from->flags;
	set->timeout = from->timeout;
	set->counting = from->counting;
	set->readable = from->readable;
	memcpy(set->pmcs, from->pmcs, copy->regs->pmcs.count * sizeof(u64));

	pfm_for_each_slot(slot, from->counting | from->readable) {
		const struct pfm_pmd *model = from->pmds[slot];
		struct pfm_pmd *pmd = set->pmds[slot];

		pmd->counter.config = model->counter.config;
		pmd->counter.allowed = model->counter.allowed;
		pmd->counter.kernel = model->counter.kernel;
		pmd->counter.user_only = model->counter.user_only;
		pmd->sampling = model->sampling;
		begin_period(pmd, pfm_pmd_backend(copy->regs, slot)->min_period);
	}
	pfm_set_link(copy->regs, set);
	return 0;
}

int pfm_sets_clone(struct pfm_context *copy, struct pfm_context *ctx)
{
	struct pfm_set *set;

	pfm_for_each_set(set, ctx) {
		int err = clone_set(copy, set);

		if (err)
			return err;
	}
	return 0;
}

void pfm_sets_free(struct pfm_context *ctx)
{
	struct pfm_set *set, *next;

	list_for_each_entry_safe(set, next, &ctx->sets, node) {
		for (unsigned int slot = 0; slot < ctx->regs->pmds.count; slot++)
			kfree(set->pmds[slot]);
		list_del(&set->twins);
		kfree(set);
	}
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Making a copy of an instance, and adding its counts to the root's when it ends.
 *
 * The configuration cannot be written while there are copies, so every copy has
 * the same sets and PMDs as the root.
 */

#include <linux/math64.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "create.h"
#include "instance_copy.h"
#include "state.h"
#include "turns.h"

/*
 * A thread that lives for a fraction of a period must have that chance of a
 * sample, or short threads would vanish from a profile. So a copy begins at a
 * random point of its first period, as if it had been counting before. Its
 * first sample then stands for a whole period, as every other does.
 */
static void begin_period_at_random(struct pfm_pmd *pmd)
{
	u64 into = 0;

	pmd->last_reset = pmd->sampling.short_reset;
	if ((s64)pmd->last_reset < 0) {
		pmd->last_reset = min(pmd->last_reset, -pmd->min_period);
		div64_u64_rem(get_random_u64(), -pmd->last_reset, &into);
	}
	pmd->value = pmd->last_reset + into;
	pmd->offset = -pmd->value;
}

/*
 * The new set counts from zero. @from may be running, but the context's lock keeps
 * its configuration from changing. Its choice of counters is likely to suit the new
 * set too, which gets it unless @from has made another meanwhile.
 */
static int copy_event_set(struct pfm_instance *copy, struct pfm_set *from)
{
	u64 slots = from->counting | from->readable;
	struct pfm_set *set = pfm_set_add(copy, from->id, hweight64(slots));
	unsigned int slot, seq;
	u32 offered, taken;

	if (!set || pfm_set_populate(set, slots))
		return -ENOMEM;

	list_add(&set->twins, &from->twins);
	set->flags = from->flags;
	set->timeout = from->timeout;
	set->counting = from->counting;
	set->readable = from->readable;
	set->paced = from->paced;
	memcpy(set->pmcs, from->pmcs, copy->regs->pmcs.count * sizeof(u64));

	seq = raw_read_seqcount_begin(&from->inst->seq);
	offered = from->offered;
	taken = from->taken;
	pfm_for_each_slot(slot, slots) {
		const struct pfm_pmd *original = from->pmds[slot];
		struct pfm_pmd *pmd = set->pmds[slot];

		pmd->counter = original->counter;
		pmd->counter.start = 0;
		pmd->counter.raw = 0;
		pmd->pmus = original->pmus;
		pmd->sampling = original->sampling;
		if (set->paced & pmd->bit)
			pmd->sampling.short_reset = -READ_ONCE(*original->pace.latest);
		begin_period_at_random(pmd);
		if (set->paced & pmd->bit)
			pfm_pmd_begin_pace(set, pmd, original->pace.latest);
	}
	pfm_set_list_counters(copy->regs, set);
	if (!read_seqcount_retry(&from->inst->seq, seq)) {
		set->offered = offered;
		set->taken = taken;
	}
	return 0;
}

/* Return: a detached instance with the sets and the state of @model, or NULL. */
struct pfm_instance *pfm_copy_create(struct pfm_instance *model)
{
	struct pfm_instance *copy = kzalloc_obj(*copy, GFP_KERNEL_ACCOUNT);
	struct pfm_set *set;

	if (!copy)
		return NULL;

	pfm_instance_init(copy, model->ctx, model->regs);
	pfm_state_inherit(copy, model);
	pfm_inherit_watchers(copy, model);
	pfm_for_each_set(set, model) {
		if (copy_event_set(copy, set)) {
			pfm_copy_free(copy);
			return NULL;
		}
	}
	/*
	 * If every copy began in set 0, threads that live for less than a turn would
	 * never count the other sets. So each copy begins one set later than the last.
	 */
	pfm_turns_begin(copy, ++copy->ctx->next_turn);
	return copy;
}

/* Frees a detached copy that is not in its context's list. */
void pfm_copy_free(struct pfm_instance *copy)
{
	pfm_sets_free(copy);
	kfree(copy);
}

/* Adds a copy that has been attached to its context's list. */
void pfm_copy_enlist(struct pfm_instance *copy)
{
	list_add_tail(&copy->sibling, &copy->ctx->copies);
	copy->ctx->nr_copies++;
}

/* Adds the counts and times of a copy that has been detached to the root's, and frees it. */
void pfm_copy_merge(struct pfm_instance *copy)
{
	struct pfm_context *ctx = copy->ctx;
	struct pfm_set *set, *sum = pfm_set_find(&ctx->root, 0);
	unsigned int slot;

	pfm_for_each_set(set, copy) {
		pfm_for_each_slot(slot, set->readable)
			sum->pmds[slot]->inherited += pfm_pmd_count(set->pmds[slot]);
		sum->inherited.enabled += pfm_set_time_enabled(copy, set);
		sum->inherited.duration += set->duration;
		sum->inherited.missed += set->missed;
		sum->inherited.runs += set->runs;
		sum = list_next_entry(sum, node);
	}
	ctx->inherited_time += copy->time_enabled;
	ctx->inherited_stamp = max(ctx->inherited_stamp, copy->stamp);

	list_del(&copy->sibling);
	ctx->nr_copies--;
	pfm_copy_free(copy);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Reading registers.
 *
 * In general a PMD's record is filled in from a reading (exactness.c). The usual
 * reads, a thread's of its own counters and a tracer's at a ptrace stop, have a
 * short cut for counts that are plainly exact.
 */

#include <linux/sched/signal.h>

#include "exactness.h"
#include "interrupt.h"
#include "read.h"
#include "run.h"

/* Return: the slot of the readable PMD that @pmr names, or -errno. */
static int find_readable_pmd(struct pfm_instance *root, const struct pfarg_pmr *pmr,
			     struct pfm_set **set)
{
	int slot = pfm_slot(&root->regs->pmds, pmr->reg_num);

	if (slot < 0)
		return pfm_no_such_register(root->regs, pmr->reg_num);
	*set = pfm_set_find(root, pmr->reg_set);
	return *set && (*set)->readable & BIT_ULL(slot) ? slot : -EINVAL;
}

static void fill_value_and_flags(struct pfarg_pmr *pmr, const struct pfm_set *set,
				 unsigned int slot, const struct pfm_reading *reading)
{
	pmr->reg_value = reading->value;
	pmr->reg_flags = (pmr->reg_flags & ~PFM_REGFL_STATUS) |
			 pfm_reading_flags(set->inst->ctx, reading, set->counting & BIT_ULL(slot));
}

/* Return: whether @pmd has had none of its set's @duration to count anything. */
static inline bool is_uncounted(const struct pfm_pmd *pmd, u64 duration)
{
	return unlikely(duration == pmd->since.active) && !pfm_pmd_count(pmd);
}

/*
 * The short cut: reads the published values of the PMDs of pfm_exact_slots(), in a
 * context that has no copies. Their flags then need no sums of times.
 *
 * Return: false if some record names another PMD, so that all must be read again.
 */
static inline bool read_exact_pmds(struct pfm_context *ctx, struct pfm_set *set,
				   struct pfarg_pmr *pmr, unsigned int count)
{
	const struct pfm_reg_table *table = &ctx->root.regs->pmds;
	u64 slots = pfm_exact_slots(ctx, set);
	struct pfarg_pmr *end = pmr + count;
	u64 duration = set->duration;
	u16 id = set->id;

	/* No call takes an empty vector. */
	do {
		int slot = pfm_slot(table, pmr->reg_num);
		u32 flags = pmr->reg_flags & ~PFM_REGFL_STATUS;
		const struct pfm_pmd *pmd;

		if (unlikely(slot < 0 || !(slots >> slot & 1) || pmr->reg_set != id))
			return false;

		pmd = set->pmds[slot];
		pmr->reg_value = pmd->value;
		if (is_uncounted(pmd, duration))
			flags |= PFM_REGFL_NOT_COUNTED;
		pmr->reg_flags = flags;
	} while (++pmr < end);
	return true;
}

/* Return: those of @slots in the active set of @root that need no status, if it is stopped. */
u64 pfm_final_slots(struct pfm_instance *root, u64 slots)
{
	struct pfm_set *set = root->active;
	unsigned int slot;

	if (root->activity != PFM_IDLE)
		return 0;
	pfm_for_each_slot(slot, slots)
		if (is_uncounted(set->pmds[slot], set->duration))
			slots ^= BIT_ULL(slot);
	return slots;
}

static noinline int read_published_pmds(struct pfm_instance *root, struct pfarg_pmr *pmr,
					unsigned int count)
{
	struct pfm_reading reading;
	struct pfm_set *set;
	int slot = 0;

	for (; count && (slot = find_readable_pmd(root, pmr, &set)) >= 0; count--, pmr++) {
		pfm_take_reading(set, slot, &reading);
		fill_value_and_flags(pmr, set, slot, &reading);
	}
	return min(slot, 0);
}

/**
 * pfm_read_own_pmds - read PMDs without a lock
 * @ctx: a context that is on the calling thread, and does not follow others
 * @pmr: the records. They are few, as interrupts are off throughout.
 * @count: length of @pmr
 *
 * Return: 0 or -errno.
 */
int pfm_read_own_pmds(struct pfm_context *ctx, struct pfarg_pmr *pmr, unsigned int count)
{
	struct pfm_instance *root = &ctx->root;
	struct pfm_cpu *cpu;
	int err = 0;

	guard(irq)();

	cpu = pfm_cpu_enter();
	if (pfm_is_running(root))
		pfm_instance_sync(root, pfm_now());
	if (root->activity == PFM_MISSING || !read_exact_pmds(ctx, root->active, pmr, count))
		err = read_published_pmds(root, pmr, count);
	pfm_cpu_leave(cpu);
	return err;
}

/* Fills in the fields that a kind of record has beyond those of &struct pfarg_pmr. */
typedef void fill_record_fn(void *record, const struct pfm_set *set, unsigned int slot,
			    const struct pfm_reading *reading);

static int read_pmd_record(struct pfm_instance *root, struct pfarg_pmr *pmr, fill_record_fn *fill)
{
	struct pfm_reading reading;
	struct pfm_set *set;
	int slot = find_readable_pmd(root, pmr, &set);

	if (slot < 0)
		return slot;

	pfm_sum_readings(set, slot, &reading);
	fill_value_and_flags(pmr, set, slot, &reading);
	if (fill)
		fill(pmr, set, slot, &reading);
	return fatal_signal_pending(current) ? -EINTR : 0;
}

static noinline int read_pmd_records(struct pfm_context *ctx, void *vector, unsigned int count,
				     size_t size, fill_record_fn *fill)
{
	struct pfm_instance *root = &ctx->root;
	/*
	 * If the root publishes meanwhile, start again so that all the values are
	 * of one moment. Give up soon, as a busy thread could keep that up for ever.
	 */
	unsigned int seq, tries = ctx->nr_copies ? 1 : 4;

	/* Each record visits every copy, while their threads may be waiting for the lock. */
	if (ctx->nr_copies && count > root->nr_sets * root->regs->pmds.count)
		return -E2BIG;

	pfm_refresh_context(ctx);
	do {
		seq = raw_read_seqcount_begin(&root->seq);
		for (unsigned int i = 0; i < count; i++) {
			int err = read_pmd_record(root, vector + i * size, fill);

			if (err)
				return err;
		}
	} while (read_seqcount_retry(&root->seq, seq) && --tries);
	return 0;
}

int pfm_read_pmds(struct pfm_context *ctx, void *vector, unsigned int count)
{
	struct pfm_instance *root = &ctx->root;
	unsigned int seq = raw_read_seqcount_begin(&root->seq);
	struct pfm_set *set = READ_ONCE(root->active);

	/*
	 * The values of a root that is not running are final, as at a ptrace stop.
	 * A snapshot holds no stop, so the sequence count tells if the thread has
	 * run meanwhile. A CPU's root is left out, as its clock goes on while the
	 * CPU sleeps.
	 */
	if (READ_ONCE(root->activity) == PFM_IDLE &&
	    !(ctx->flags & (PFM_FL_FOLLOW | PFM_FL_SYSTEM_WIDE)) &&
	    read_exact_pmds(ctx, set, vector, count) &&
	    !read_seqcount_retry(&root->seq, seq))
		return 0;
	return read_pmd_records(ctx, vector, count, sizeof(struct pfarg_pmr), NULL);
}

static void fill_pmd_attr(void *record, const struct pfm_set *set, unsigned int slot,
			  const struct pfm_reading *reading)
{
	const struct pfm_sampling *sampling = &set->pmds[slot]->sampling;
	struct pfarg_pmd_attr *attr = record;

	attr->reg_long_reset = sampling->long_reset;
	attr->reg_short_reset = sampling->short_reset;
	attr->reg_ovfl_swcnt = sampling->switch_count;
	attr->reg_last_value = reading->last_reset;
}

int pfm_read_pmd_attrs(struct pfm_context *ctx, void *vector, unsigned int count)
{
	return read_pmd_records(ctx, vector, count, sizeof(struct pfarg_pmd_attr), fill_pmd_attr);
}

static void fill_pmd_timed(void *record, const struct pfm_set *set, unsigned int slot,
			   const struct pfm_reading *reading)
{
	const struct pfm_times *times = &reading->times;
	struct pfarg_pmd_timed *timed = record;

	timed->reg_count = reading->count;
	timed->reg_time_enabled = times->enabled;
	timed->reg_time_counted = set->counting & BIT_ULL(slot) ? times->active - times->missed : 0;
	timed->reg_time_missed = times->missed;
	timed->reg_timestamp = reading->stamp;
}

int pfm_read_pmd_times(struct pfm_context *ctx, void *vector, unsigned int count)
{
	return read_pmd_records(ctx, vector, count, sizeof(struct pfarg_pmd_timed), fill_pmd_timed);
}

/*
 * The short cut for records with times. The root has just published, and has no copies.
 *
 * Return: false if some count is not plainly exact, so that all must be read again.
 */
static inline bool read_exact_times(struct pfm_context *ctx, struct pfarg_pmd_timed *timed,
				    unsigned int count)
{
	struct pfm_instance *root = &ctx->root;
	struct pfm_set *set = root->active;
	u64 slots = pfm_exact_slots(ctx, set);

	if (root->activity == PFM_MISSING)
		return false;
	for (; count; count--, timed++) {
		int slot = pfm_slot(&root->regs->pmds, timed->reg_num);
		const struct pfm_pmd *pmd;
		u64 time;

		if (unlikely(slot < 0 || !(slots >> slot & 1) || timed->reg_set != set->id))
			return false;
		pmd = set->pmds[slot];
		time = set->duration - pmd->since.active;
		if (unlikely(!time))
			return false;
		timed->reg_flags &= ~PFM_REGFL_STATUS;
		timed->reg_value = pmd->value;
		timed->reg_count = pfm_pmd_count(pmd);
		timed->reg_time_enabled = time;
		timed->reg_time_counted = time;
		timed->reg_time_missed = 0;
		timed->reg_timestamp = root->stamp;
	}
	return true;
}

/**
 * pfm_read_own_exact_times - read PMDs and their times without a lock, if they are exact
 * @ctx: a context that is on the calling thread, and does not follow others
 * @timed: the records. They are few, as interrupts are off throughout.
 * @count: length of @timed
 *
 * Return: whether it has. If not, pfm_read_pmd_times() must.
 */
bool pfm_read_own_exact_times(struct pfm_context *ctx, struct pfarg_pmd_timed *timed,
			      unsigned int count)
{
	struct pfm_cpu *cpu;
	bool done;

	guard(irq)();

	cpu = pfm_cpu_enter();
	if (pfm_is_running(&ctx->root))
		pfm_instance_sync(&ctx->root, pfm_now());
	done = read_exact_times(ctx, timed, count);
	pfm_cpu_leave(cpu);
	return done;
}

int pfm_read_pmcs(struct pfm_context *ctx, void *vector, unsigned int count)
{
	struct pfm_instance *root = &ctx->root;

	for (struct pfarg_pmr *pmr = vector; count; count--, pmr++) {
		struct pfm_set *set = pfm_set_find(root, pmr->reg_set);
		int slot = pfm_slot(&root->regs->pmcs, pmr->reg_num);

		if (slot < 0)
			return pfm_no_such_register(root->regs, pmr->reg_num);
		if (!set)
			return -EINVAL;
		pmr->reg_value = set->pmcs[slot];
	}
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Reading registers, sets and status.
 *
 * Every read returns what the contexts last published. That is the present
 * value if the context is not running, or if it could be asked to publish just
 * now: it is the caller's or a CPU's, or was created to be asked. Otherwise the
 * value is flagged stale.
 * Only a thread's read of its own hardware counters goes straight to them.
 */

#include "cpu.h"
#include "format.h"
#include "monitor.h"

/**
 * struct reading - a PMD in one context, or summed over a monitor's
 * @value: its value
 * @count: its events since it was written
 * @last_reset: the value from which it last counted
 * @times: what it covers
 * @stamp: when it held
 * @stale: a thread has run on since
 * @growing: it has been stopped, but a followed thread counts on
 * @gap: it is short, whatever @times say
 */
struct reading {
	u64 value;
	u64 count;
	u64 last_reset;
	struct pfm_times times;
	u64 stamp;
	bool stale;
	bool growing;
	bool gap;
};

static bool can_refresh(struct pfm_context *ctx)
{
	return pfm_is_mine(ctx) ||
	       ctx->monitor->flags & (PFM_FL_SYSTEM_WIDE | PFM_FL_PUBLISH_ON_READ);
}

static void refresh(struct pfm_monitor *mon)
{
	struct pfm_context *ctx;

	if (can_refresh(&mon->root))
		pfm_context_refresh(&mon->root);
	if (mon->flags & PFM_FL_PUBLISH_ON_READ) {
		pfm_for_each_copy(ctx, mon)
			if (READ_ONCE(ctx->running))
				pfm_context_refresh(ctx);
	} else if (mon->nr_copies && !pfm_is_mine(&mon->root)) {
		ctx = pfm_own_context(mon);
		if (ctx)
			pfm_context_refresh(ctx);
	}
}

/* A masked context has no counter to ask, so its time is known without its CPU. */
static u64 unpublished_masked_time(const struct pfm_context *ctx)
{
	return unlikely(ctx->missing) ? max(pfm_now(), ctx->stamp) - ctx->stamp : 0;
}

static __always_inline void read_pmd(struct pfm_context *ctx, struct pfm_set *set,
				     unsigned int slot, struct reading *reading)
{
	const struct pfm_pmd *pmd = set->pmds[slot];
	struct pfm_times now = pfm_own_times(ctx, set);
	u64 masked = now.masked + unpublished_masked_time(ctx) - pmd->since.masked;

	reading->value = pmd->value + pmd->inherited;
	reading->count = pfm_pmd_count(pmd) + pmd->inherited;
	reading->last_reset = pmd->last_reset;
	reading->times.enabled = masked + now.enabled - pmd->since.enabled;
	reading->times.active = masked + now.active - pmd->since.active;
	reading->times.missed = masked;
	if (slot < ctx->regs->nr_hardware)
		reading->times.missed += now.missed - pmd->since.missed;
	reading->stamp = ctx->stamp;
	reading->stale = ctx->running && !can_refresh(ctx);
	reading->growing = false;
	reading->gap = set->gaps & pmd->bit;
}

static void read_published(struct pfm_set *set, unsigned int slot, struct reading *reading)
{
	struct pfm_context *ctx = set->ctx;
	unsigned int seq;

	do {
		seq = raw_read_seqcount_begin(&ctx->seq);
		read_pmd(ctx, set, slot, reading);
	} while (read_seqcount_retry(&ctx->seq, seq));
}

/* A stop reaches only the root's thread, as the others are in no ptrace stop. */
static bool outlives_stop(const struct pfm_context *copy)
{
	const struct pfm_context *root = &copy->monitor->root;

	return READ_ONCE(copy->started) && !READ_ONCE(root->started) &&
	       !READ_ONCE(root->start_on_exec);
}

static void read_with_copies(struct pfm_set *set, unsigned int slot, struct reading *sum)
{
	struct pfm_monitor *mon = set->ctx->monitor;
	struct pfm_set *twin;
	struct reading part;

	read_published(set, slot, sum);
	if (!sum->stale)
		sum->stamp = max(sum->stamp, mon->inherited_stamp);

	pfm_for_each_twin(twin, set) {
		read_published(twin, slot, &part);
		sum->value += part.count;
		sum->count += part.count;
		sum->times.enabled += part.times.enabled;
		sum->times.active += part.times.active;
		sum->times.missed += part.times.missed;
		if (part.stale)
			sum->stamp = sum->stale ? min(sum->stamp, part.stamp) : part.stamp;
		else if (!sum->stale)
			sum->stamp = max(sum->stamp, part.stamp);
		sum->stale |= part.stale;
		sum->growing |= outlives_stop(twin->ctx);
		cond_resched();
	}
}

static __always_inline u32 flags_of(struct pfm_monitor *mon, const struct reading *reading,
				    bool counting, u32 flags)
{
	const struct pfm_times *times = &reading->times;

	flags &= ~PFM_REGFL_STATUS;
	if ((!counting || times->active == times->missed) && !reading->count)
		flags |= PFM_REGFL_NOT_COUNTED;
	if (times->missed || reading->gap || atomic_read(&mon->status) & PFM_SHORT)
		flags |= PFM_REGFL_INCOMPLETE;
	if (times->active != times->enabled)
		flags |= PFM_REGFL_MULTIPLEXED;
	if (reading->stale || reading->growing)
		flags |= PFM_REGFL_STALE;
	return flags;
}

/* The times or the status of a detached context are to be cleared, but not its counts. */
void pfm_remember_gaps(struct pfm_set *set)
{
	struct reading reading;
	unsigned int slot;

	pfm_for_each_slot(slot, set->readable) {
		read_pmd(set->ctx, set, slot, &reading);
		if (flags_of(set->ctx->monitor, &reading, true, 0) &
		    (PFM_REGFL_INCOMPLETE | PFM_REGFL_MULTIPLEXED))
			set->gaps |= BIT_ULL(slot);
	}
}

/*
 * Nothing is attached to @mon, so it can miss no more. What it has missed is
 * noted on the PMDs that counted then, where writing one clears it.
 */
void pfm_settle_losses(struct pfm_monitor *mon)
{
	struct pfm_set *set;

	if (!(atomic_fetch_andnot(PFM_SHORT, &mon->status) & PFM_SHORT))
		return;
	pfm_for_each_set(set, &mon->root)
		set->gaps |= set->readable;
}

/* The status of a PMD that is counting, which holds until its context stops. */
u32 pfm_running_flags(struct pfm_context *ctx, unsigned int slot)
{
	struct reading reading;

	read_pmd(ctx, ctx->active, slot, &reading);
	return flags_of(ctx->monitor, &reading, true, 0) & ~PFM_REGFL_NOT_COUNTED;
}

/* Return: the slot of the readable PMD that @pmr names, or -errno. */
static __always_inline int find_pmd(struct pfm_context *ctx, const struct pfarg_pmr *pmr,
				    struct pfm_set **set)
{
	int slot = pfm_slot(&ctx->regs->pmds, pmr->reg_num);

	if (slot < 0)
		return pfm_no_such_register(ctx->regs, pmr->reg_num);
	*set = pfm_set_find(ctx, pmr->reg_set);
	return *set && (*set)->readable & BIT_ULL(slot) ? slot : -EINVAL;
}

/* Whether @set has had the hardware for all the time that @ctx has run. */
static __always_inline bool is_whole(struct pfm_context *ctx, struct pfm_set *set)
{
	return set->duration == ctx->time_enabled && !(set->missed | ctx->time_masked) &&
	       !(atomic_read(&ctx->monitor->status) & PFM_SHORT);
}

/*
 * The usual read: of PMDs that count in a whole set, in a context that follows
 * nobody. Their status needs no sums of times. If @live, their counters have
 * just been read, and what those have counted is not in their values yet.
 *
 * Return: false if some record names another PMD.
 */
static __always_inline bool read_whole(struct pfm_context *ctx, struct pfm_set *set, bool live,
				       struct pfarg_pmr *pmr, unsigned int count)
{
	const struct pfm_reg_table *table = &ctx->regs->pmds;
	u64 slots = set->counting & set->readable & ~set->gaps;
	u64 raw_mask = ctx->regs->raw_mask;
	u64 duration = set->duration;
	u16 id = set->id;

	for (struct pfarg_pmr *end = pmr + count; pmr < end; pmr++) {
		int slot = pfm_slot(table, pmr->reg_num);
		u32 flags = pmr->reg_flags & ~PFM_REGFL_STATUS;
		const struct pfm_pmd *pmd;
		u64 value;

		if (unlikely(slot < 0 || !(slots >> slot & 1) || pmr->reg_set != id))
			return false;

		pmd = set->pmds[slot];
		value = pmd->value;
		if (live)
			value += (pmd->counter.raw - pmd->counter.start) & raw_mask;
		else if (unlikely(duration == pmd->since.active) && !pfm_pmd_count(pmd))
			flags |= PFM_REGFL_NOT_COUNTED;
		pmr->reg_value = value;
		pmr->reg_flags = flags;
	}
	return true;
}

static noinline int sync_and_read(struct pfm_context *ctx, struct pfarg_pmr *pmr,
				  unsigned int count)
{
	struct reading reading;
	struct pfm_set *set;
	int slot = 0;

	pfm_context_sync(ctx, pfm_now());
	for (; count && (slot = find_pmd(ctx, pmr, &set)) >= 0; count--, pmr++) {
		read_pmd(ctx, set, slot, &reading);
		pmr->reg_value = reading.value;
		pmr->reg_flags = flags_of(ctx->monitor, &reading, set->counting & BIT_ULL(slot),
					  pmr->reg_flags);
	}
	return min(slot, 0);
}

/* Hardware counters can be looked at without the clock, and with nothing published. */
static __always_inline bool peek(struct pfm_context *ctx, struct pfarg_pmr *pmr,
				 unsigned int count)
{
	struct pfm_set *set = ctx->active;

	if (!ctx->counters || set->software || !is_whole(ctx, set))
		return false;
	ctx->regs->pmu->read(set->hardware, ctx->stamp);
	return read_whole(ctx, set, true, pmr, count);
}

/* The calling thread reads its own context, which follows nobody, with no lock. */
int pfm_read_own(struct pfm_context *ctx, struct pfarg_pmr *pmr, unsigned int count)
{
	struct pfm_cpu *cpu;
	int err;

	guard(irq)();

	cpu = pfm_cpu_enter();
	err = peek(ctx, pmr, count) ? 0 : sync_and_read(ctx, pmr, count);
	pfm_cpu_leave(cpu);
	return err;
}

typedef void fill_fn(void *record, const struct pfm_set *set, unsigned int slot,
		     const struct reading *reading);

/* Every kind of PMD record begins as struct pfarg_pmr does. */
static int read_record(struct pfm_context *ctx, struct pfarg_pmr *pmr, fill_fn *fill)
{
	struct reading reading;
	struct pfm_set *set;
	int slot = find_pmd(ctx, pmr, &set);

	if (slot < 0)
		return slot;

	read_with_copies(set, slot, &reading);
	pmr->reg_value = reading.value;
	pmr->reg_flags = flags_of(ctx->monitor, &reading, set->counting & BIT_ULL(slot),
				  pmr->reg_flags);
	if (fill)
		fill(pmr, set, slot, &reading);
	return fatal_signal_pending(current) ? -EINTR : 0;
}

static noinline int read_records(struct pfm_context *ctx, void *vector, unsigned int count,
				 size_t size, fill_fn *fill)
{
	/* Try for values of one moment, but never for long. */
	unsigned int seq, tries = ctx->monitor->nr_copies ? 1 : 4;

	/* Each record visits every copy, while their threads may wait for the lock. */
	if (ctx->monitor->nr_copies && count > ctx->nr_sets * ctx->regs->pmds.count)
		return -E2BIG;

	refresh(ctx->monitor);
	do {
		seq = raw_read_seqcount_begin(&ctx->seq);
		for (unsigned int i = 0; i < count; i++) {
			int err = read_record(ctx, vector + i * size, fill);

			if (err)
				return err;
		}
	} while (read_seqcount_retry(&ctx->seq, seq) && --tries);
	return 0;
}

int pfm_read_pmds(struct pfm_context *ctx, void *vector, unsigned int count)
{
	unsigned int seq = raw_read_seqcount_begin(&ctx->seq);
	struct pfm_set *set = READ_ONCE(ctx->active);

	/*
	 * As at a ptrace stop. A snapshot may still find that the thread has run.
	 * A CPU's context does not run in deep idle either, but its clock goes on.
	 */
	if (!ctx->running && !ctx->missing && is_whole(ctx, set) &&
	    !(ctx->monitor->flags & (PFM_FL_FOLLOW | PFM_FL_SYSTEM_WIDE)) &&
	    read_whole(ctx, set, false, vector, count) && !read_seqcount_retry(&ctx->seq, seq))
		return 0;
	return read_records(ctx, vector, count, sizeof(struct pfarg_pmr), NULL);
}

static void fill_attr(void *record, const struct pfm_set *set, unsigned int slot,
		      const struct reading *reading)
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
	return read_records(ctx, vector, count, sizeof(struct pfarg_pmd_attr), fill_attr);
}

static void fill_timed(void *record, const struct pfm_set *set, unsigned int slot,
		       const struct reading *reading)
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
	return read_records(ctx, vector, count, sizeof(struct pfarg_pmd_timed), fill_timed);
}

int pfm_read_pmcs(struct pfm_context *ctx, void *vector, unsigned int count)
{
	for (struct pfarg_pmr *pmr = vector; count; count--, pmr++) {
		struct pfm_set *set = pfm_set_find(ctx, pmr->reg_set);
		int slot = pfm_slot(&ctx->regs->pmcs, pmr->reg_num);

		if (slot < 0)
			return pfm_no_such_register(ctx->regs, pmr->reg_num);
		if (!set)
			return -EINVAL;
		pmr->reg_value = set->pmcs[slot];
	}
	return 0;
}

static void add_times(struct pfm_context *ctx, struct pfarg_status *status)
{
	struct pfm_times times;
	struct pfm_set *set;
	unsigned int seq;
	u64 masked, missed;

	do {
		seq = raw_read_seqcount_begin(&ctx->seq);
		masked = ctx->time_masked + unpublished_masked_time(ctx);
		missed = masked;
		pfm_for_each_set(set, ctx) {
			times = pfm_own_times(ctx, set);
			missed += times.missed;
		}
	} while (read_seqcount_retry(&ctx->seq, seq));

	status->time_enabled += times.enabled + masked;
	status->time_missed += missed;
}

int pfm_read_status(struct pfm_context *ctx, void *vector, unsigned int count)
{
	struct pfm_monitor *mon = ctx->monitor;
	struct pfarg_status *status = vector;
	struct pfm_context *copy;

	if (count != 1)
		return -EINVAL;

	refresh(mon);
	*status = (struct pfarg_status) {
		.flags = atomic_read(&mon->status) & ~PFM_SHORT,
		.nr_threads = mon->nr_copies + !!ctx->task,
		.throttles = atomic64_read(&mon->throttles),
		.lost = READ_ONCE(mon->messages.lost) + (mon->format ? mon->format->lost(mon) : 0),
	};
	if (pfm_monitor_attached(mon))
		status->flags |= PFM_STATUS_ATTACHED |
				 (READ_ONCE(ctx->started) ? PFM_STATUS_STARTED : 0);
	if (READ_ONCE(ctx->target) && READ_ONCE(ctx->masked))
		status->flags |= PFM_STATUS_MASKED;

	add_times(ctx, status);
	pfm_for_each_copy(copy, mon) {
		add_times(copy, status);
		if (outlives_stop(copy))
			status->flags |= PFM_STATUS_STILL_COUNTING;
		cond_resched();
	}
	return 0;
}

/* Return: the ns left of the set's turn. A running set's time needs no publishing. */
static u64 add_set(struct pfm_set *set, u64 now, struct pfarg_set_info *info)
{
	struct pfm_context *ctx = set->ctx;
	u64 runs, duration, turn_end;
	unsigned int seq;

	do {
		seq = raw_read_seqcount_begin(&ctx->seq);
		runs = set->runs;
		turn_end = set->turn_end;
		duration = set->duration;
		if (ctx->running && ctx->active == set)
			duration += max(now, ctx->stamp) - ctx->stamp;
		if (ctx->active != set || !runs)
			turn_end = duration + set->timeout;
	} while (read_seqcount_retry(&ctx->seq, seq));

	info->set_runs += runs + set->inherited.runs;
	info->set_duration += duration + set->inherited.duration;
	return set->timeout ? turn_end - min(duration, turn_end) : 0;
}

int pfm_read_sets(struct pfm_context *ctx, void *vector, unsigned int count)
{
	struct pfarg_set_info *info = vector;
	u64 now;

	if (ctx->monitor->nr_copies && count > ctx->nr_sets)
		return -E2BIG;
	/* A CPU in deep idle adds that time to its contexts only when it wakes. */
	if (ctx->monitor->flags & PFM_FL_SYSTEM_WIDE)
		pfm_context_refresh(ctx);
	now = pfm_now();

	for (; count && !fatal_signal_pending(current); count--, info++) {
		struct pfm_set *set = pfm_set_find(ctx, info->set_id);
		struct pfm_set *twin;

		if (!set)
			return -EINVAL;

		pfm_slots_to_bitmap(&ctx->regs->pmds, READ_ONCE(set->awaiting),
				    info->set_ovfl_pmds);
		info->set_runs = 0;
		info->set_duration = 0;
		info->set_timeout = add_set(set, now, info);
		pfm_for_each_twin(twin, set) {
			add_set(twin, now, info);
			cond_resched();
		}
	}
	return count ? -EINTR : 0;
}

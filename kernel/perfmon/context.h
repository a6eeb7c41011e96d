/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A context is the PMU state of one thread or CPU. run.c has its state
 * machine, and target.c says who may touch it when.
 */
#ifndef _PERFMON_CONTEXT_H
#define _PERFMON_CONTEXT_H

#include <linux/ktime.h>
#include <linux/seqlock.h>

#include "set.h"

struct pfm_monitor;
struct pfm_reader;
struct pfm_target;
struct pfm_trace;

/* Later than anything will happen, and safe to add to a time. */
#define PFM_FAR_FUTURE	BIT_ULL(61)

/**
 * struct pfm_context - the PMU state of one thread or CPU
 * @node: in its target's list
 * @target: where it is attached, or NULL
 * @task: the target's thread, or NULL; only ever compared with current
 * @active: the set whose turn it is
 * @regs: its registers' descriptions
 * @trace: its AUX area and what fills it, or NULL
 * @seq: odd while it is held; lets anybody read what it last published
 * @counters: the hardware counters that it occupies while running
 * @started: by its owner
 * @masked: by an overflow
 * @running: it is started, not masked, and on its CPU
 * @missing: it would be running, were it not masked; since @stamp
 * @ended: it is masked for good, as its thread is done with it
 * @publish: it publishes by timer as well as at switch-out
 * @start_on_exec: the next exec starts it
 * @switch_due: the next set takes over as soon as it is not masked
 * @self: its thread attached it
 * @signal_due: its thread raises SIGIO on the way to user mode
 * @blocks: its thread may not return to user mode until it is restarted
 * @stamp: the time up to which its counts are complete
 * @time_enabled: ns for which it has been running
 * @time_masked: ns for which it has been @missing
 * @deadline: when it next needs the timer, while running
 * @throttled_until: overflows wait for this time; 0 if they do not
 * @reader: the mapping through which its thread reads it, or NULL
 * @monitor: its owner
 * @sets: its event sets
 * @nr_sets: length of @sets
 * @need: hardware counters of its neediest set, while attached
 * @sibling: in its monitor's list, if it is a copy
 */
struct pfm_context {
	struct list_head node;
	struct pfm_target *target;
	struct task_struct *task;
	struct pfm_set *active;
	const struct pfm_registers *regs;
	struct pfm_trace *trace;
	seqcount_t seq;
	u32 counters;
	bool started;
	bool masked;
	bool running;
	bool missing;
	bool ended;
	bool publish;
	bool start_on_exec;
	bool switch_due;
	bool self;
	bool signal_due;
	bool blocks;
	u64 stamp;
	u64 time_enabled;
	u64 time_masked;
	u64 deadline;
	u64 throttled_until;
	struct pfm_reader *reader;
	struct pfm_monitor *monitor;
	struct list_head sets;
	unsigned int nr_sets;
	unsigned int need;
	struct list_head sibling;
};

/* CLOCK_MONOTONIC, from any context. */
static inline u64 pfm_now(void)
{
	return ktime_get_mono_fast_ns();
}

/* Whether @ctx is on the calling thread. Only that thread can change this. */
static inline bool pfm_is_mine(const struct pfm_context *ctx)
{
	return READ_ONCE(ctx->task) == current;
}

static inline struct pfm_set *pfm_set_find(struct pfm_context *ctx, u16 id)
{
	struct pfm_set *set;

	pfm_for_each_set(set, ctx)
		if (set->id == id)
			return set;
	return NULL;
}

/* run.c */
void pfm_context_hold(struct pfm_context *ctx, u64 now);
void pfm_context_release(struct pfm_context *ctx, u64 now);
void pfm_context_load(struct pfm_context *ctx, u64 now);
void pfm_context_unload(struct pfm_context *ctx, u64 now);
void pfm_context_sync(struct pfm_context *ctx, u64 now);
void pfm_context_interrupt(struct pfm_context *ctx, u64 now, struct pt_regs *regs);

/* overflow.c */
extern unsigned int pfm_sample_interval;
void pfm_overflow(struct pfm_context *ctx, struct pt_regs *regs);
void pfm_overflow_throttled(struct pfm_context *ctx, struct pt_regs *regs);
int pfm_restart(struct pfm_context *ctx, void *unused);

/* state.c */
void pfm_set_own_state(struct pfm_context *ctx, int state);
int pfm_set_state(struct pfm_context *ctx, int state);

/* write.c */
int pfm_write_pmcs(struct pfm_context *ctx, void *vector, unsigned int count);
int pfm_write_pmds(struct pfm_context *ctx, void *vector, unsigned int count);
int pfm_write_pmd_attrs(struct pfm_context *ctx, void *vector, unsigned int count);

/* read.c */
u32 pfm_running_flags(struct pfm_context *ctx, unsigned int slot);
void pfm_remember_gaps(struct pfm_set *set);
void pfm_settle_losses(struct pfm_monitor *mon);
int pfm_read_own(struct pfm_context *ctx, struct pfarg_pmr *pmr, unsigned int count);
int pfm_read_pmcs(struct pfm_context *ctx, void *vector, unsigned int count);
int pfm_read_pmds(struct pfm_context *ctx, void *vector, unsigned int count);
int pfm_read_pmd_attrs(struct pfm_context *ctx, void *vector, unsigned int count);
int pfm_read_pmd_times(struct pfm_context *ctx, void *vector, unsigned int count);
int pfm_read_status(struct pfm_context *ctx, void *vector, unsigned int count);
int pfm_read_sets(struct pfm_context *ctx, void *vector, unsigned int count);

#endif /* _PERFMON_CONTEXT_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* A target is a thread or a CPU, with the contexts that are attached to it. */
#ifndef _PERFMON_TARGET_H
#define _PERFMON_TARGET_H

#include <linux/rculist.h>
#include <linux/spinlock.h>

#include "context.h"

/**
 * struct pfm_need - hardware counters that are wanted
 * @all: by all contexts
 * @privileged: by those that cannot be made to give them up
 */
struct pfm_need {
	unsigned int all;
	unsigned int privileged;
};

/**
 * struct pfm_target - a thread or a CPU that is monitored
 * @contexts: privileged ones first, as they get counters first
 * @lock: keeps a thread from being loaded
 * @cpu: where it is loaded, or -1
 * @free: the counters that its contexts may take, while it is loaded
 * @paused: the thread stays unloaded even while it runs
 * @exposed: the thread is loaded, and can read counters in user mode
 * @nr_readers: mappings that ask for that; they keep the target as contexts do
 * @moves: the scheduler's count of the thread's migrations, at its last load
 * @paid_until: see pfm_overflow_throttled()
 * @last_cost: likewise
 * @task: the thread, or NULL
 * @nr_contexts: length of @contexts
 * @nr_listeners: those of them that want user events
 * @need: of its contexts together
 * @rcu: delays freeing until no hook can be looking
 *
 * The fields from @nr_contexts on are under pfm_attach_lock.
 */
struct pfm_target {
	struct list_head contexts;
	raw_spinlock_t lock;
	int cpu;
	u32 free;
	bool paused;
	bool exposed;
	unsigned int nr_readers;
	u64 moves;
	u64 paid_until;
	s64 last_cost;
	struct task_struct *task;
	unsigned int nr_contexts;
	unsigned int nr_listeners;
	struct pfm_need need;
	struct rcu_head rcu;
};

/* For the CPU on which @target is loaded, with interrupts off. Safe in NMI. */
#define pfm_for_each_context(ctx, target) \
	list_for_each_entry(ctx, &(target)->contexts, node)

typedef int pfm_change_fn(struct pfm_context *ctx, void *arg);

void pfm_target_init(struct pfm_target *target, struct task_struct *task, int cpu);
void pfm_target_publish(struct pfm_target *target, bool stopped);
void pfm_target_retire(struct pfm_target *target);
void pfm_target_drop_reader(struct pfm_target *target);
void pfm_target_link(struct pfm_target *target, struct pfm_context *ctx);
void pfm_target_unlink(struct pfm_context *ctx);
int pfm_context_change(struct pfm_context *ctx, pfm_change_fn *change, void *arg);
void pfm_context_refresh(struct pfm_context *ctx);
unsigned int pfm_own_monitors(struct pfm_monitor **monitors,
			      bool (*wanted)(struct pfm_context *ctx));
struct pfm_context *pfm_own_context(struct pfm_monitor *mon);

#endif /* _PERFMON_TARGET_H */

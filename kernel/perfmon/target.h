/* SPDX-License-Identifier: GPL-2.0 */
/* A target is a thread or a CPU, with the instances that are attached to it. */
#ifndef _PERFMON_TARGET_H
#define _PERFMON_TARGET_H

#include <linux/rculist.h>
#include <linux/spinlock.h>

#include "instance.h"

struct pfm_cpu;

/**
 * struct pfm_target - a thread or a CPU that is monitored
 * @instances: privileged ones first, as counters are handed out in this order
 * @lock: keeps a thread from being loaded while it is held
 * @cpu: where it is loaded, or -1. A CPU's target is always loaded.
 * @host: the data of that CPU, while it is loaded
 * @paused: the thread is in or near a ptrace stop, and stays unloaded
 * @exposed: the thread is loaded, and can read counters in user mode
 * @nr_readers: mappings that ask for that
 * @moves: the scheduler's count of the thread's migrations, at its last load
 * @paid_until: when its overflows so far are within the allowed rate again
 * @copied_until: likewise for the copies of its stack at waits
 * @last_cost: the ns that its last overflow seemed to cost
 * @task: the thread, or NULL
 * @links_lock: is taken to change @instances and @nr_users, besides the right to
 *	the target, so that its holder may look at them from any CPU
 * @nr_users: a thread's instances and readers, and attaches in progress
 * @nr_listeners: the instances that want user events
 * @rcu: delays freeing until no hook can be looking
 */
struct pfm_target {
	struct list_head instances;
	raw_spinlock_t lock;
	int cpu;
	struct pfm_cpu *host;
	bool paused;
	bool exposed;
	unsigned int nr_readers;
	u64 moves;
	u64 paid_until;
	u64 copied_until;
	s64 last_cost;
	struct task_struct *task;
	raw_spinlock_t links_lock;
	unsigned int nr_users;
	atomic_t nr_listeners;
	struct rcu_head rcu;
};

/* Needs the right to @target, or its links_lock. Safe in NMI on its CPU. */
#define pfm_for_each_instance(inst, target) \
	list_for_each_entry(inst, &(target)->instances, node)

/* Makes the zeroed @target that of @task, or of @cpu if @task is NULL. */
static inline void pfm_target_init(struct pfm_target *target, struct task_struct *task, int cpu)
{
	INIT_LIST_HEAD(&target->instances);
	raw_spin_lock_init(&target->lock);
	raw_spin_lock_init(&target->links_lock);
	target->task = task;
	target->cpu = task ? -1 : cpu;
	target->moves = task ? task->se.nr_migrations : 0;
}

#endif /* _PERFMON_TARGET_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* A target is a thread or a CPU, with the instances that are attached to it. */
#ifndef _PERFMON_TARGET_H
#define _PERFMON_TARGET_H

#include <linux/rculist.h>
#include <linux/spinlock.h>

#include "instance.h"

/**
 * struct pfm_need - how many hardware counters are wanted
 * @all: by all instances
 * @privileged: by those from which perf cannot recall them
 */
struct pfm_need {
	unsigned int all;
	unsigned int privileged;
};

/**
 * struct pfm_target - a thread or a CPU that is monitored
 * @instances: privileged ones first, as counters are handed out in this order
 * @lock: keeps a thread from being loaded while it is held
 * @cpu: where it is loaded, or -1. A CPU's target is always loaded.
 * @free: the counters that its instances may still take, while it is loaded
 * @paused: the thread is in or near a ptrace stop, and stays unloaded
 * @exposed: the thread is loaded, and can read counters in user mode
 * @nr_readers: mappings that ask for that. Like instances, they keep the target.
 * @moves: the scheduler's count of the thread's migrations, at its last load
 * @paid_until: when its overflows so far are within the allowed rate again
 * @last_cost: the ns that its last overflow seemed to cost
 * @task: the thread, or NULL
 * @nr_instances: length of @instances
 * @nr_listeners: those of them that want user events
 * @need: of its instances together
 * @rcu: delays freeing until no hook can be looking
 *
 * The fields from @nr_instances on are under pfm_attach_lock.
 */
struct pfm_target {
	struct list_head instances;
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
	unsigned int nr_instances;
	unsigned int nr_listeners;
	struct pfm_need need;
	struct rcu_head rcu;
};

/* For the CPU on which @target is loaded, with interrupts off. Safe in NMI. */
#define pfm_for_each_instance(inst, target) \
	list_for_each_entry(inst, &(target)->instances, node)

/* Makes the zeroed @target that of @task, or of @cpu if @task is NULL. */
static inline void pfm_target_init(struct pfm_target *target, struct task_struct *task, int cpu)
{
	INIT_LIST_HEAD(&target->instances);
	raw_spin_lock_init(&target->lock);
	target->task = task;
	target->cpu = task ? -1 : cpu;
	target->moves = task ? task->se.nr_migrations : 0;
}

#endif /* _PERFMON_TARGET_H */

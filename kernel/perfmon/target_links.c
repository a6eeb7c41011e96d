// SPDX-License-Identifier: GPL-2.0
/*
 * The links from a thread to its target, and from a target to its instances.
 * Hooks and NMIs follow them without a lock, so each is changed with the right
 * to the target (locking.c).
 *
 * A thread has a target for as long as that has users. Only somebody whom the gate
 * has let through adds instances to a thread, so no two do so at once, but closing
 * a descriptor can remove one at any time. No lock is shared between threads.
 */

#include <linux/perfmon.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "extension.h"
#include "interrupt.h"
#include "locking.h"
#include "run.h"
#include "switch.h"
#include "target_links.h"

/**
 * struct link_change - a change that needs the right to a target
 * @target: the target
 * @inst: the instance that joins or leaves it, if any
 * @was_last: the target has lost its last user
 */
struct link_change {
	struct pfm_target *target;
	struct pfm_instance *inst;
	bool was_last;
};

/* Return: the target of @task, or NULL if it has none. */
struct pfm_target *pfm_find_target(struct task_struct *task)
{
	struct pfm_target *target;
	bool alive;

	guard(rcu)();

	target = READ_ONCE(task->pfm_target);
	if (!target)
		return NULL;

	raw_spin_lock_irq(&target->links_lock);
	alive = target->nr_users;
	target->nr_users += alive;
	raw_spin_unlock_irq(&target->links_lock);
	return alive ? target : NULL;
}

/**
 * pfm_create_target - give a thread that has no target a new, empty one
 * @task: the caller, or a thread that cannot run now
 * @stopped: that thread is in a ptrace stop, and loads its target when it resumes
 *
 * Return: the target, or NULL if there is no memory.
 */
struct pfm_target *pfm_create_target(struct task_struct *task, bool stopped)
{
	struct pfm_target *target = kzalloc_obj(*target, GFP_KERNEL_ACCOUNT);

	if (!target)
		return NULL;
	pfm_target_init(target, get_task_struct(task), -1);
	target->nr_users = 1;
	target->paused = stopped;

	local_irq_disable();
	/*
	 * Under PREEMPT_RT a frozen tracee can still be switched in, on its way
	 * into the stop. Pairs with the dependent loads in __perfmon_switch_in().
	 */
	smp_store_release(&task->pfm_target, target);
	if (task == current) {
		struct pfm_cpu *cpu = pfm_cpu_enter();

		pfm_load_thread(cpu, target);
		pfm_cpu_leave(cpu);
	}
	local_irq_enable();
	return target;
}

/* Adds a user to a thread's @target that has one already. Needs interrupts off. */
void pfm_get_target(struct pfm_target *target)
{
	raw_spin_lock(&target->links_lock);
	target->nr_users++;
	raw_spin_unlock(&target->links_lock);
}

static void pfm_drop_target_user(void *info)
{
	struct link_change *change = info;
	struct pfm_target *target = change->target;

	scoped_guard(raw_spinlock, &target->links_lock) {
		change->was_last = !--target->nr_users;
		if (change->was_last)
			WRITE_ONCE(target->task->pfm_target, NULL);
	}
	if (change->was_last && target->cpu >= 0)
		pfm_unload_thread(target->host);
}

static void free_target_if_unused(const struct link_change *change)
{
	struct pfm_target *target = change->target;

	if (change->was_last) {
		put_task_struct(target->task);
		kfree_rcu(target, rcu);
	}
}

/* Gives up a use of a thread's @target. May sleep. */
void pfm_put_target(struct pfm_target *target)
{
	struct link_change change = { target };

	pfm_call_with_target(target, pfm_drop_target_user, &change);
	free_target_if_unused(&change);
}

static void pfm_add_to_target(void *info)
{
	const struct link_change *change = info;
	struct pfm_target *target = change->target;
	struct pfm_instance *inst = change->inst;

	pfm_unloaded_hold(inst);
	WRITE_ONCE(inst->target, target);
	WRITE_ONCE(inst->task, target->task);
	/* The RCU forms keep the list whole for an NMI that walks it. */
	scoped_guard(raw_spinlock, &target->links_lock) {
		if (inst->ctx->privileged)
			list_add_rcu(&inst->node, &target->instances);
		else
			list_add_tail_rcu(&inst->node, &target->instances);
	}
	if (!target->task)
		__this_cpu_inc(perfmon_watchers);
	pfm_announce(inst, PFM_ATTACHING);
	if (pfm_is_due_to_run(inst))
		pfm_instance_release(inst, pfm_now());
	else
		pfm_unloaded_release(inst);
}

/*
 * Puts the detached @inst on @target, where it runs at once if it is started. It
 * takes over the caller's use of a thread's target.
 */
void pfm_link_instance(struct pfm_instance *inst, struct pfm_target *target)
{
	struct link_change change = { target, inst };

	pfm_call_with_target(target, pfm_add_to_target, &change);
}

static void pfm_remove_from_target(void *info)
{
	struct link_change *change = info;
	struct pfm_instance *inst = change->inst;

	pfm_instance_unload(inst, pfm_now_unless_idle(inst));
	pfm_announce(inst, PFM_DETACHING);
	scoped_guard(raw_spinlock, &change->target->links_lock)
		list_del_rcu(&inst->node);
	if (inst->task)
		pfm_drop_target_user(change);
	else
		__this_cpu_dec(perfmon_watchers);
	WRITE_ONCE(inst->task, NULL);
	/* Hands the right to the holder of the context's lock: pfm_call_with_instance(). */
	smp_store_release(&inst->target, NULL);
}

/* Takes @inst off its target, which may be freed. That interrupts at most the target's CPU. */
void pfm_unlink_instance(struct pfm_instance *inst)
{
	struct link_change change = { inst->target, inst };

	pfm_call_with_instance(inst, pfm_remove_from_target, &change);
	free_target_if_unused(&change);
}

bool pfm_target_is_full(struct pfm_target *target)
{
	struct pfm_instance *inst;
	unsigned int count = 0;

	raw_spin_lock_irq(&target->links_lock);
	pfm_for_each_instance(inst, target)
		count++;
	raw_spin_unlock_irq(&target->links_lock);
	return count == PFM_MAX_CONTEXTS;
}

/* The answer holds for as long as the caller has the lock of @ctx. */
bool pfm_thread_has_instance(struct task_struct *task, struct pfm_context *ctx)
{
	struct pfm_instance *inst;
	struct pfm_target *target;
	bool found = false;

	guard(rcu)();

	target = READ_ONCE(task->pfm_target);
	if (!target)
		return false;

	raw_spin_lock_irq(&target->links_lock);
	pfm_for_each_instance(inst, target)
		found |= inst->ctx == ctx;
	raw_spin_unlock_irq(&target->links_lock);
	return found;
}

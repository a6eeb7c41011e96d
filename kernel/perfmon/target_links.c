// SPDX-License-Identifier: GPL-2.0
/*
 * The links from a thread to its target, and from a target to its instances.
 * Hooks and NMIs follow them without a lock, so each is changed with the right
 * to the target (locking.c).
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

DEFINE_MUTEX(pfm_attach_lock);	/* see target_links.h */

struct new_link {
	struct pfm_instance *inst;
	struct pfm_target *target;
};

static void pfm_add_to_target(void *info)
{
	const struct new_link *link = info;
	struct pfm_target *target = link->target;
	struct pfm_instance *inst = link->inst;
	u64 now = pfm_now();

	pfm_instance_hold(inst, now);
	WRITE_ONCE(inst->target, target);
	WRITE_ONCE(inst->task, target->task);
	/* The RCU forms keep the list whole for an NMI that walks it. */
	if (inst->ctx->privileged)
		list_add_rcu(&inst->node, &target->instances);
	else
		list_add_tail_rcu(&inst->node, &target->instances);
	if (!target->task)
		__this_cpu_inc(perfmon_watchers);
	pfm_announce(inst, PFM_ATTACHING);
	pfm_instance_release(inst, now);
}

/* Puts the detached @inst on @target, where it runs at once if it is started. */
void pfm_link_instance(struct pfm_instance *inst, struct pfm_target *target)
{
	struct new_link link = { inst, target };

	target->nr_instances++;
	pfm_call_with_target(target, pfm_add_to_target, &link);
}

static void pfm_remove_from_target(void *info)
{
	struct pfm_instance *inst = info;

	pfm_instance_unload(inst, pfm_now());
	pfm_announce(inst, PFM_DETACHING);
	list_del_rcu(&inst->node);
	if (!inst->task)
		__this_cpu_dec(perfmon_watchers);
	WRITE_ONCE(inst->task, NULL);
	/* Hands the right to the holder of the context's lock: pfm_call_with_instance(). */
	smp_store_release(&inst->target, NULL);
}

void pfm_unlink_instance(struct pfm_instance *inst)
{
	inst->target->nr_instances--;
	pfm_call_with_instance(inst, pfm_remove_from_target, inst);
}

/**
 * pfm_link_target - give a thread its new, empty target
 * @target: the target of the caller, or of a thread that cannot run now
 * @stopped: that thread is in a ptrace stop, and loads its target when it resumes
 */
void pfm_link_target(struct pfm_target *target, bool stopped)
{
	get_task_struct(target->task);
	target->paused = stopped;

	local_irq_disable();
	/*
	 * Under PREEMPT_RT a frozen tracee can still be switched in, on its way
	 * into the stop. Pairs with the dependent loads in __perfmon_switch_in().
	 */
	smp_store_release(&target->task->pfm_target, target);
	if (target->task == current) {
		struct pfm_cpu *cpu = pfm_cpu_enter();

		pfm_load_thread(cpu, target);
		pfm_cpu_leave(cpu);
	}
	local_irq_enable();
}

static void pfm_take_target_from_thread(void *info)
{
	struct pfm_target *target = info;

	WRITE_ONCE(target->task->pfm_target, NULL);
	if (target->cpu >= 0)
		pfm_unload_thread(this_cpu_ptr(&pfm_cpu));
}

/* Frees a thread's target once neither an instance nor a user-mode reader needs it. */
void pfm_free_target_if_unused(struct pfm_target *target)
{
	if (!target->task || target->nr_instances || target->nr_readers)
		return;

	pfm_call_with_target(target, pfm_take_target_from_thread, target);
	put_task_struct(target->task);
	kfree_rcu(target, rcu);
}

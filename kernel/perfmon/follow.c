// SPDX-License-Identifier: GPL-2.0
/*
 * Following: the copies of a context that further threads carry.
 *
 * The configuration cannot be written while copies live, so every copy has the
 * sets and PMDs of the root.
 */

#include <linux/ptrace.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "attach.h"
#include "follow.h"
#include "monitor.h"
#include "target.h"

static void free_copy(struct pfm_context *copy)
{
	pfm_sets_free(copy);
	kfree(copy);
}

/* Threads that live for less than a turn must not all count the same set. */
static struct pfm_set *first_set(struct pfm_context *copy)
{
	struct pfm_set *set = pfm_set_find(copy, 0);
	unsigned int skip = ++copy->monitor->next_turn % copy->nr_sets;

	while (skip-- && set->timeout)
		set = pfm_set_next(copy, set);
	return set;
}

static int take_state(struct pfm_context *copy, void *arg)
{
	struct pfm_context *model = arg;

	copy->started = READ_ONCE(model->started);
	copy->start_on_exec = READ_ONCE(model->start_on_exec);
	return 0;
}

static int attach_copy(struct pfm_context *model, struct task_struct *task, bool inherited)
{
	struct pfm_context *copy = kzalloc(sizeof(*copy), GFP_KERNEL_ACCOUNT);
	struct pfm_monitor *mon = model->monitor;
	int err;

	if (!copy)
		return -ENOMEM;

	pfm_context_init(copy, mon, model->regs);
	take_state(copy, model);

	err = pfm_sets_clone(copy, model);
	if (!err) {
		pfm_set_activate(copy, first_set(copy));
		err = pfm_attach_thread(copy, task, inherited);
	}
	if (err) {
		free_copy(copy);
		return err;
	}

	list_add_tail(&copy->sibling, &mon->copies);
	mon->nr_copies++;
	/* The model's thread starts and stops it without a lock, and may just have. */
	return inherited ? 0 : pfm_context_change(copy, take_state, model);
}

static bool carries(struct task_struct *task, struct pfm_monitor *mon)
{
	struct pfm_context *ctx;

	lockdep_assert_held(&pfm_attach_lock);

	if (task->pfm_target) {
		pfm_for_each_context(ctx, task->pfm_target)
			if (ctx->monitor == mon)
				return true;
	}
	return false;
}

/* Gives a copy to @task, which the gate has let through. */
int pfm_follow_add(struct pfm_monitor *mon, struct task_struct *task)
{
	scoped_guard(mutex, &pfm_attach_lock)
		if (carries(task, mon))
			return -EEXIST;
	return attach_copy(&mon->root, task, false);
}

static void list_unmonitored(struct pfm_monitor *mon, struct task_struct *process, s32 *tid,
			     unsigned int count)
{
	struct task_struct *thread;
	s32 *end = tid + count;

	memset(tid, 0, count * sizeof(*tid));
	guard(mutex)(&pfm_attach_lock);

	read_lock(&tasklist_lock);
	for_each_thread(process, thread) {
		/* A thread that is exiting starts no other. */
		if (tid < end && !(READ_ONCE(thread->flags) & PF_EXITING) && !carries(thread, mon))
			*tid++ = task_pid_vnr(thread);
	}
	read_unlock(&tasklist_lock);
}

/**
 * pfm_read_unmonitored - list the threads of a process that lack a context
 * @ctx: the root
 * @vector: thread IDs. The first names the process; the list then ends with 0.
 * @count: length of @vector, which the list may fill
 *
 * /proc cannot tell a profiler when it has reached every thread: a listing
 * misses those that start one another faster than it is read. This one is of a
 * single moment. If it is empty and @ctx follows, no thread can escape any more.
 *
 * Return: 0, -ESRCH, or -EPERM if the caller may not inspect that process.
 */
int pfm_read_unmonitored(struct pfm_context *ctx, void *vector, unsigned int count)
{
	struct task_struct *process = find_get_task_by_vpid(*(s32 *)vector);
	bool allowed;

	if (!process)
		return -ESRCH;
	allowed = ptrace_may_access(process, PTRACE_MODE_READ_REALCREDS);
	if (allowed)
		list_unmonitored(ctx->monitor, process, vector, count);
	put_task_struct(process);
	return allowed ? 0 : -EPERM;
}

/* Being monitored never makes a fork fail. The owner learns of the gap. */
void pfm_follow_child(struct pfm_context *parent, struct task_struct *child)
{
	if (attach_copy(parent, child, true))
		pfm_note_loss(parent, PFM_STATUS_LOST_THREAD);
}

/*
 * The root has been started. Copies that were made while it was stopped stay so,
 * as their threads are not in a ptrace stop, and the sum will lack them. So
 * it will the threads that were lost meanwhile.
 */
void pfm_follow_started(struct pfm_monitor *mon)
{
	bool on_exec = mon->root.start_on_exec;
	struct pfm_context *copy;

	if (atomic_read(&mon->status) & (PFM_STATUS_LOST_THREAD | PFM_STATUS_SECURE_EXEC))
		atomic_or(PFM_SHORT, &mon->status);
	pfm_for_each_copy(copy, mon)
		if (!READ_ONCE(copy->started) && !(on_exec && READ_ONCE(copy->start_on_exec)))
			atomic_or(PFM_STATUS_LOST_THREAD | PFM_SHORT, &mon->status);
}

/* Adds a detached copy to the root's sums, and frees it. */
void pfm_follow_end(struct pfm_context *copy)
{
	struct pfm_monitor *mon = copy->monitor;
	struct pfm_set *set, *sum = pfm_set_find(&mon->root, 0);
	unsigned int slot;

	pfm_for_each_set(set, copy) {
		pfm_for_each_slot(slot, set->readable)
			sum->pmds[slot]->inherited += pfm_pmd_count(set->pmds[slot]);
		sum->inherited.duration += set->duration;
		sum->inherited.missed += set->missed;
		sum->inherited.runs += set->runs;
		sum = pfm_set_next(&mon->root, sum);
	}
	mon->inherited_time += copy->time_enabled;
	mon->inherited_stamp = max(mon->inherited_stamp, copy->stamp);

	list_del(&copy->sibling);
	mon->nr_copies--;
	free_copy(copy);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * The word that tells a thread whether anybody listens to its events.
 *
 * The word is a hint that saves the system call: it is 1 while a context that
 * wants events is attached to the thread or to any CPU. Only the thread itself
 * writes it, on its way to user mode.
 */

#include <linux/perfmon.h>
#include <linux/resume_user_mode.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "../target.h"
#include "event_word.h"

/* Instances on any CPU that want events. */
static atomic_t cpu_listeners;

/* Has @task write its word again before it next runs in user mode. */
void pfm_event_word_stale(struct task_struct *task)
{
	if (READ_ONCE(task->pfm_event_word))
		set_notify_resume(task);
}

/* @count instances that want events have come to @target, or have left it if negative. */
void pfm_listeners_add(struct pfm_target *target, int count)
{
	atomic_t *listeners = target->task ? &target->nr_listeners : &cpu_listeners;
	struct task_struct *process, *thread;
	/* A full barrier, so either we see a thread's new word, or it sees this. */
	int before = atomic_fetch_add(count, listeners);

	if (before && before + count)
		return;

	if (target->task) {
		pfm_event_word_stale(target->task);
		return;
	}

	guard(rcu)();

	for_each_process_thread(process, thread)
		pfm_event_word_stale(thread);
}

static bool thread_has_listeners(void)
{
	struct pfm_target *target;

	guard(rcu)();

	target = READ_ONCE(current->pfm_target);
	return atomic_read(&cpu_listeners) || (target && atomic_read(&target->nr_listeners));
}

/* If the word can no longer be written, as after munmap(), the thread ceases to have one. */
void __perfmon_update_event_word(void)
{
	u32 __user *word = current->pfm_event_word;

	if (word && put_user((u32)thread_has_listeners(), word))
		WRITE_ONCE(current->pfm_event_word, NULL);
}

int pfm_event_word_set(u32 __user *word)
{
	if (!IS_ALIGNED((unsigned long)word, sizeof(*word)))
		return -EINVAL;
	if (word && current->pfm_event_word && word != current->pfm_event_word)
		return -EBUSY;

	WRITE_ONCE(current->pfm_event_word, word);
	/* Pairs with the barrier in pfm_listeners_add(). */
	smp_mb();
	__perfmon_update_event_word();
	return current->pfm_event_word == word ? 0 : -EFAULT;
}

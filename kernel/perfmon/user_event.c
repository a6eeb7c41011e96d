// SPDX-License-Identifier: GPL-2.0
/*
 * Events that programs emit, and the word that says if anybody listens.
 *
 * The word is a hint that saves the system call: it is 1 while a context that
 * wants events is attached to the thread or to any CPU. Only the thread itself
 * writes it, on its way to user mode.
 */

#include <linux/perfmon.h>
#include <linux/resume_user_mode.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "attach.h"
#include "cpu.h"
#include "ring.h"
#include "user_event.h"

/* Under pfm_attach_lock. */
static unsigned int cpu_listeners;

static __always_inline bool listens(struct pfm_context *ctx)
{
	struct pfm_monitor *mon = ctx->monitor;

	if (!ctx->running || !(mon->flags & PFM_FL_USER_EVENTS))
		return false;
	/* A thread's own contexts ended when it gained privilege, or came after. */
	return ctx->task || mon->privileged || !current->pfm_secure;
}

static __always_inline void write_event(struct pfm_context *ctx, u32 type,
					const void *payload, size_t size)
{
	size_t total = sizeof(u64) + ALIGN(size, sizeof(u64));
	bool counts = pfm_stream_with(ctx, PFM_RING_EVENT_COUNTS);
	u16 misc = PERF_RECORD_MISC_USER;
	struct pfm_record record __uninitialized;

	if (counts) {
		pfm_context_sync(ctx, pfm_now());
		total += pfm_counts_size(ctx->active->readable);
		misc |= PFM_RECORD_MISC_COUNTS;
	}
	if (!pfm_record_begin(&record, ctx, PFM_RECORD_USER_EVENT, misc, total))
		return;

	pfm_record_put_pair(&record, type, size);
	pfm_record_put_bytes(&record, payload, size);
	if (counts)
		pfm_record_put_counts(&record, ctx->active, ctx->active->readable);
	pfm_record_end(&record);
}

/* Gives an event to every running context that watches the caller and wants it. */
void pfm_user_event(u32 type, const void *payload, size_t size)
{
	struct pfm_context *ctx;
	struct pfm_cpu *cpu;

	if (!perfmon_active())
		return;

	guard(irq)();

	cpu = pfm_cpu_enter();
	pfm_for_each_local_context(ctx, cpu)
		if (listens(ctx))
			write_event(ctx, type, payload, size);
	pfm_cpu_leave(cpu);
}

void pfm_event_word_stale(struct task_struct *task)
{
	if (READ_ONCE(task->pfm_event_word))
		set_notify_resume(task);
}

/* @count contexts that want events have come to @target, or left it. */
void pfm_listeners_add(struct pfm_target *target, int count)
{
	unsigned int *listeners = target->task ? &target->nr_listeners : &cpu_listeners;
	struct task_struct *process, *thread;
	bool had_any = *listeners;

	lockdep_assert_held(&pfm_attach_lock);

	WRITE_ONCE(*listeners, *listeners + count);
	if (had_any && *listeners)
		return;

	/* Either we see a thread's new word, or it sees this: pfm_event_word_set(). */
	smp_mb();
	if (target->task) {
		pfm_event_word_stale(target->task);
		return;
	}

	guard(rcu)();

	for_each_process_thread(process, thread)
		pfm_event_word_stale(thread);
}

static bool is_heard(void)
{
	struct pfm_target *target;

	guard(rcu)();

	target = READ_ONCE(current->pfm_target);
	return READ_ONCE(cpu_listeners) || (target && READ_ONCE(target->nr_listeners));
}

/* A word that can no longer be written is forgotten. */
void pfm_event_word_update(void)
{
	u32 __user *word = current->pfm_event_word;

	if (word && put_user((u32)is_heard(), word))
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
	pfm_event_word_update();
	return current->pfm_event_word == word ? 0 : -EFAULT;
}

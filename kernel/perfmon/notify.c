// SPDX-License-Identifier: GPL-2.0
/*
 * Telling a context's user of an overflow or of data, and blocking its thread.
 *
 * A thread that monitors itself raises its own SIGIO on the way back to user
 * mode. A signal that an irq_work raised could arrive after the thread had
 * called exec, and would kill the new program.
 */

#include <linux/perfmon.h>
#include <linux/sched/signal.h>
#include <linux/wait_bit.h>

#include "cpu.h"
#include "create.h"
#include "current_thread.h"
#include "notify.h"
#include "set.h"

/* Wakes the readers of @inst's context, and has SIGIO raised for it. */
void pfm_notify(struct pfm_instance *inst)
{
	if (inst->attached_itself) {
		WRITE_ONCE(inst->signal_due, true);
		set_thread_flag(TIF_NOTIFY_RESUME);
	}
	/*
	 * An NMI returns to user mode without looking at the thread's flags. The
	 * interrupt that this queues comes right after, and does look.
	 */
	pfm_messages_wake_soon(&inst->ctx->messages, !inst->attached_itself);
}

/* The PMDs in @slots have overflowed at @ip, and @inst has been masked for it. */
void pfm_notify_overflow(struct pfm_instance *inst, u64 slots, u64 ip)
{
	struct pfm_context *ctx = inst->ctx;

	if (!(ctx->flags & PFM_FL_OVFL_NO_MSG))
		pfm_message_post(&ctx->messages, &(struct pfm_message) {
			.ip = ip,
			.slots = slots,
			.pid = pfm_pid(ctx, current),
			.tid = pfm_tid(ctx, current),
			.set = inst->active->id,
			.cpu = smp_processor_id(),
		});
	if (inst->halt == PFM_MASKED_AND_BLOCKING)
		set_thread_flag(TIF_NOTIFY_RESUME);
	pfm_notify(inst);
}

/* Drops the messages and the signal that a detached context has not delivered. */
void pfm_notify_reset(struct pfm_context *ctx)
{
	ctx->root.signal_due = false;
	pfm_messages_clear(&ctx->messages);
}

static bool test_and_clear_signal_due(struct pfm_instance *inst)
{
	bool due = READ_ONCE(inst->signal_due);

	if (due)
		WRITE_ONCE(inst->signal_due, false);
	return due;
}

static bool thread_must_block(void)
{
	struct pfm_target *target;
	struct pfm_instance *inst;

	guard(irq)();

	target = this_cpu_ptr(&pfm_cpu)->thread;
	if (target) {
		pfm_for_each_instance(inst, target)
			if (READ_ONCE(inst->halt) == PFM_MASKED_AND_BLOCKING)
				return true;
	}
	return false;
}

void __perfmon_return_to_user(void)
{
	struct pfm_context *contexts[PFM_MAX_CONTEXTS];
	unsigned int count = pfm_get_own_contexts(contexts, test_and_clear_signal_due);

	while (count--) {
		pfm_messages_signal(&contexts[count]->messages);
		pfm_context_put(contexts[count]);
	}

	/*
	 * A signal ends the wait, so that it can stop or kill the thread. The flag
	 * brings the thread back here before it can run in user mode.
	 */
	if (wait_var_event_interruptible(&current->pfm_target, !thread_must_block()))
		set_thread_flag(TIF_NOTIFY_RESUME);
}

/*
 * Wakes @task, as an instance that may have blocked it has been restarted or
 * detached. Only its address is used, so it may have been freed.
 */
void pfm_unblock(struct task_struct *task)
{
	/* Orders that change before the look for a waiter, as wake_up_var() asks. */
	smp_mb();
	wake_up_var(&task->pfm_target);
}

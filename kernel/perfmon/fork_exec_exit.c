// SPDX-License-Identifier: GPL-2.0
/* What fork, exec and exit do to the calling thread's instances. */

#include <linux/perfmon.h>
#include <linux/sched/signal.h>

#include "attach.h"
#include "cpu.h"
#include "current_thread.h"
#include "exec_signal.h"
#include "follow.h"
#include "locking.h"
#include "loss.h"
#include "start_stop.h"
#include "state.h"

static bool follows_new_threads(struct pfm_instance *inst)
{
	return inst->ctx->flags & PFM_FL_FOLLOW;
}

static void copy_instance_to_child(struct pfm_instance *inst, void *child)
{
	pfm_follow_child(inst, child);
}

void __perfmon_fork(struct task_struct *child)
{
	pfm_for_own_instances(follows_new_threads, copy_instance_to_child, child);
}

/* The instance ends first, so that nothing is counted or recorded after its last records. */
static int write_last_records(struct pfm_instance *inst, void *unused)
{
	pfm_state_end(inst);
	pfm_tell_watchers(inst, unload);
	pfm_tell_extensions(on.end, inst);
	return 0;
}

/*
 * Detaches an instance from the calling thread, and queues the end message if
 * it was the context's last. A thread that attached it itself needs no message,
 * unless @always_tell.
 */
static void end_own_instance(struct pfm_instance *inst, bool always_tell)
{
	bool tell = always_tell || !inst->attached_itself;
	struct pfm_context *ctx = inst->ctx;

	pfm_instance_change(inst, write_last_records, NULL);
	pfm_detach(inst);
	if (tell && !pfm_is_attached(ctx))
		pfm_message_post_end(&ctx->messages);
}

static void stop_instance_signals(struct pfm_instance *inst, void *unused)
{
	pfm_stop_signals_for_exec(inst->ctx, inst->attached_itself);
}

/* The old program's handlers are about to go, and from then on a signal would be fatal. */
void __perfmon_exec_begins(void)
{
	pfm_for_own_instances(NULL, stop_instance_signals, NULL);
}

static void instance_sees_exec(struct pfm_instance *inst, void *secure)
{
	if (*(bool *)secure) {
		pfm_note_lost_target(inst, PFM_STATUS_SECURE_EXEC);
		end_own_instance(inst, true);
	} else if (inst->state == PFM_STARTS_AT_EXEC) {
		pfm_start_own(inst);
	}
}

/* A CPU's instance goes on, but may have to hide the new program from here on. */
static void tell_cpu_of_secure_exec(void)
{
	struct pfm_instance *inst;

	guard(irq)();

	pfm_for_each_instance(inst, &this_cpu_ptr(&pfm_cpu)->target)
		pfm_tell_watchers(inst, split);
}

void __perfmon_exec(bool secure)
{
	if (secure)
		tell_cpu_of_secure_exec();
	pfm_for_own_instances(NULL, instance_sees_exec, &secure);
}

static void instance_sees_exit(struct pfm_instance *inst, void *unused)
{
	/* If another thread's exec is why this one exits, our signal would reach that program. */
	if (READ_ONCE(current->signal->group_exec_task))
		pfm_stop_signals_for_exec(inst->ctx, false);
	end_own_instance(inst, follows_new_threads(inst));
}

void __perfmon_exit(void)
{
	pfm_for_own_instances(NULL, instance_sees_exit, NULL);
}

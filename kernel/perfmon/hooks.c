// SPDX-License-Identifier: GPL-2.0
/* What fork, exec, exit and ptrace stops do to the calling thread's contexts. */

#include <linux/perfmon.h>
#include <linux/sched/signal.h>

#include "attach.h"
#include "cpu.h"
#include "follow.h"
#include "monitor.h"
#include "notify.h"
#include "ring.h"
#include "sideband.h"
#include "trace.h"
#include "user_event.h"

/* Calls @fn for each of the caller's contexts, under its monitor's lock. */
static void for_own_contexts(bool (*wanted)(struct pfm_context *ctx),
			     void (*fn)(struct pfm_context *ctx, void *arg), void *arg)
{
	struct pfm_monitor *monitors[PFM_MAX_CONTEXTS];
	unsigned int count;

	if (!READ_ONCE(current->pfm_target))
		return;

	count = pfm_own_monitors(monitors, wanted);
	for (unsigned int i = 0; i < count; i++) {
		scoped_guard(mutex, &monitors[i]->lock) {
			/* It may have been closed meanwhile. */
			struct pfm_context *ctx = pfm_own_context(monitors[i]);

			if (ctx)
				fn(ctx, arg);
		}
		pfm_monitor_put(monitors[i]);
	}
}

static bool follows(struct pfm_context *ctx)
{
	return ctx->monitor->flags & PFM_FL_FOLLOW;
}

static void inherit(struct pfm_context *ctx, void *child)
{
	pfm_follow_child(ctx, child);
}

void __perfmon_fork(struct task_struct *child)
{
	pfm_sideband_fork(child);
	for_own_contexts(follows, inherit, child);
	pfm_event_word_stale(child);
}

static int write_last_records(struct pfm_context *ctx, void *unused)
{
	/* Nothing is counted or recorded after these records. */
	ctx->masked = true;
	ctx->ended = true;
	pfm_sideband_exit(ctx);
	return 0;
}

static void end(struct pfm_context *ctx, bool tell_self)
{
	struct pfm_monitor *mon = ctx->monitor;
	bool tell = tell_self || !ctx->self;

	if (pfm_has_trace(ctx))
		pfm_trace_detach(ctx);
	pfm_context_change(ctx, write_last_records, NULL);
	pfm_detach(ctx);
	if (tell && !pfm_monitor_attached(mon))
		pfm_notify_end(mon);
}

static void silence(struct pfm_context *ctx, void *unused)
{
	pfm_notify_exec(ctx->monitor, ctx->self);
}

/* The old program's handlers are about to go, and from then on a signal would be fatal. */
void __perfmon_exec_begins(void)
{
	for_own_contexts(NULL, silence, NULL);
}

static void exec_context(struct pfm_context *ctx, void *secure)
{
	if (*(bool *)secure) {
		pfm_note_loss(ctx, PFM_STATUS_SECURE_EXEC);
		end(ctx, true);
	} else if (ctx->start_on_exec) {
		pfm_set_own_state(ctx, PFM_ST_START);
	}
}

void __perfmon_exec(bool secure)
{
	for_own_contexts(NULL, exec_context, &secure);
}

static void exit_context(struct pfm_context *ctx, void *unused)
{
	/* Another thread's exec may be why this one exits. */
	if (READ_ONCE(current->signal->group_exec_task))
		pfm_notify_exec(ctx->monitor, false);
	end(ctx, follows(ctx));
}

void __perfmon_exit(void)
{
	/*
	 * A thread finds its contexts through the target that is loaded. That
	 * is all of them if it has passed every hook, as the model in
	 * tools/testing/perfmon/ordering/exit.pml shows.
	 */
	for_own_contexts(NULL, exit_context, NULL);
	pfm_sideband_exit_on_cpu();
}

/*
 * Unloading turns overflows into samples and publishes the counts. The barrier
 * in ptrace_stop() then orders all that before the stop, and nothing is written
 * for this thread until it resumes.
 */
void __perfmon_pause(void)
{
	struct pfm_context *ctx;
	struct pfm_cpu *cpu;

	/* siglock leaves interrupts on under PREEMPT_RT. */
	guard(irqsave)();

	cpu = pfm_cpu_enter();
	if (cpu->thread) {
		u64 now = pfm_now();

		pfm_for_each_context(ctx, cpu->thread) {
			pfm_context_unload(ctx, now);
			pfm_ring_report_loss(ctx, false);
		}
		cpu->thread->paused = true;
		pfm_cpu_unload_thread(cpu);
	}
	pfm_cpu_leave(cpu);
}

void __perfmon_unpause(void)
{
	struct pfm_target *target;

	guard(irq)();

	target = READ_ONCE(current->pfm_target);
	if (target && target->paused) {
		struct pfm_cpu *cpu = pfm_cpu_enter();

		target->paused = false;
		pfm_cpu_load_thread(cpu, target);
		pfm_cpu_leave(cpu);
	}
}

void __perfmon_return_to_user(void)
{
	if (READ_ONCE(current->pfm_target))
		pfm_notify_return_to_user();
	pfm_event_word_update();
}

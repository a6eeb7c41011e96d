// SPDX-License-Identifier: GPL-2.0
/*
 * The records of a thread's leaving its CPU and coming back, which give its time
 * on and off a CPU exactly, and the sample that shows where it waits.
 *
 * That sample is taken as the thread leaves, and so cannot say for how long. But
 * a profiler then also has the waits that are not over when it ends.
 */

#include "../policy.h"
#include "../target.h"
#include "switches.h"
#include "write_sample.h"

/* Return: 0 if the caller may have the records of switches that @arg asks for, or -errno. */
int pfm_switches_check(const struct pfm_ring_arg *arg)
{
	u32 flags = arg->flags;

	if ((flags & PFM_RING_SWITCH && !pfm_stamps_events(arg->sample_type)) ||
	    (flags & PFM_RING_WAITS && !(flags & PFM_RING_SWITCH)))
		return -EINVAL;
	if (!(flags & PFM_RING_WAITS_KERNEL))
		return 0;
	if (!(flags & PFM_RING_WAITS) || !(arg->sample_type & PERF_SAMPLE_CALLCHAIN))
		return -EINVAL;
	return pfm_allow(PFM_ACCESS_KERNEL);
}

/* Whoever chooses the target needs the right that the creator needed: pfm_may_attach(). */
int pfm_switches_allow_attach(struct pfm_context *ctx)
{
	bool kernel = pfm_stream_with(&ctx->root, PFM_RING_WAITS_KERNEL);

	return kernel ? pfm_allow(PFM_ACCESS_KERNEL) : 0;
}

/*
 * A thread's record has the time at which its task clock stopped or started, so
 * that this clock and the time off a CPU neither overlap nor leave a gap.
 */
static void write_switch_record(struct pfm_instance *inst, u16 misc)
{
	u64 time = inst->task && !inst->halt ? inst->stamp : 0;
	struct pfm_record record;

	if (pfm_record_begin_switch(&record, inst, misc, time))
		pfm_record_end(&record);
}

void pfm_record_arrival(struct pfm_instance *inst)
{
	if (pfm_is_recording(inst))
		write_switch_record(inst, 0);
}

void pfm_record_departure(struct pfm_instance *inst)
{
	bool preempted = task_is_runnable(current) && !inst->target->paused;

	if (!pfm_is_recording(inst))
		return;
	write_switch_record(inst, PERF_RECORD_MISC_SWITCH_OUT |
				  (preempted ? PERF_RECORD_MISC_SWITCH_OUT_PREEMPT : 0));
	/* The idle thread waits for nothing, and one that has exited never comes back. */
	if (pfm_stream_with(inst, PFM_RING_WAITS) && !is_idle_task(current) &&
	    !(current->flags & PF_EXITING))
		pfm_write_wait(inst);
}

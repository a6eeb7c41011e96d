// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping trace that holds the host's PIDs out of containers.
 *
 * The hardware can tag trace with a "context ID", which is the thread's PID in
 * the initial namespace. A descriptor can be passed into a container, so an AUX
 * area either may hold such IDs or may be mapped there, whichever is asked for
 * first. That is never undone, because old trace stays in the area and a
 * mapping cannot be taken back.
 */

#include "context_ids.h"

enum id_policy {
	UNDECIDED,
	MAY_HOLD_IDS,
	MAPPED_IN_CONTAINER,
};

/* Return: 0 if @wanted is the policy of @trace from now on, or -EXDEV if the other is. */
static int decide_id_policy(struct pfm_trace *trace, enum id_policy wanted)
{
	enum id_policy old = atomic_cmpxchg(&trace->id_policy, UNDECIDED, wanted);

	return old == UNDECIDED || old == wanted ? 0 : -EXDEV;
}

/* A trace unit is being told to capture context IDs. */
int pfm_trace_allow_ids(struct pfm_trace *trace)
{
	if (!trace->ctx->privileged || trace->ctx->pid_ns != &init_pid_ns)
		return -EXDEV;
	return decide_id_policy(trace, MAY_HOLD_IDS);
}

/* The caller wants to attach the context, or to read it. */
int pfm_trace_allow_caller(struct pfm_trace *trace)
{
	if (task_is_in_init_pid_ns(current))
		return 0;
	return atomic_read(&trace->id_policy) == MAY_HOLD_IDS ? -EXDEV : 0;
}

/* The caller wants to map the context's buffer. */
int pfm_trace_allow_map(struct pfm_trace *trace)
{
	return task_is_in_init_pid_ns(current) ? 0 : decide_id_policy(trace, MAPPED_IN_CONTAINER);
}

/* SPDX-License-Identifier: GPL-2.0 */
/* The stop-and-attach gate. */
#ifndef _PERFMON_PTRACE_GATE_H
#define _PERFMON_PTRACE_GATE_H

#include <linux/ptrace.h>

#include "context.h"

/**
 * struct pfm_pass - permission to touch a context, until pfm_gate_leave()
 * @frozen: the tracee that is held off its CPU, or NULL
 */
struct pfm_pass {
	struct task_struct *frozen;
};

int pfm_gate_context(struct pfm_pass *pass, struct pfm_context *ctx, bool reading);
int pfm_gate_thread(struct pfm_pass *pass, struct task_struct *task);

/* A frozen thread cannot exit, so @pass needs no reference to it, even across a detach. */
static inline void pfm_gate_leave(struct pfm_pass *pass)
{
	if (pass->frozen)
		ptrace_thaw_tracee(pass->frozen);
}

#endif /* _PERFMON_PTRACE_GATE_H */

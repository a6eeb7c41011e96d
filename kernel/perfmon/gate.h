/* SPDX-License-Identifier: GPL-2.0 */
/* The stop-and-attach gate. */
#ifndef _PERFMON_GATE_H
#define _PERFMON_GATE_H

#include "context.h"

/**
 * struct pfm_pass - leave to touch a context, until pfm_gate_leave()
 * @frozen: the tracee that is held off its CPU, or NULL
 */
struct pfm_pass {
	struct task_struct *frozen;
};

int pfm_gate_context(struct pfm_pass *pass, struct pfm_context *ctx, bool reading);
int pfm_gate_thread(struct pfm_pass *pass, struct task_struct *task);
void pfm_gate_leave(struct pfm_pass *pass);

#endif /* _PERFMON_GATE_H */

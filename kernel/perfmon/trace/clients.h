/* SPDX-License-Identifier: GPL-2.0 */
/* Getting a context its handles on perf's trace drivers, and giving them back. */
#ifndef _PERFMON_CLIENTS_H
#define _PERFMON_CLIENTS_H

#include "aux_area.h"

int pfm_trace_may_attach(struct pfm_context *ctx);
int pfm_trace_claim(struct pfm_context *ctx, struct task_struct *task, int cpu);
void pfm_trace_release(struct pfm_context *ctx);

#endif /* _PERFMON_CLIENTS_H */

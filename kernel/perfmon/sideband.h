/* SPDX-License-Identifier: GPL-2.0 */
/* The records that say which thread is which, and what it has mapped. */
#ifndef _PERFMON_SIDEBAND_H
#define _PERFMON_SIDEBAND_H

#include "context.h"

void pfm_sideband_fork(struct task_struct *child);
void pfm_sideband_exit(struct pfm_context *ctx);
void pfm_sideband_exit_on_cpu(void);

#endif /* _PERFMON_SIDEBAND_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Keeping a context's SIGIO from the program that its process execs. */
#ifndef _PERFMON_EXEC_SIGNAL_H
#define _PERFMON_EXEC_SIGNAL_H

#include "context.h"

void pfm_stop_signals_for_exec(struct pfm_context *ctx, bool attached_itself);

#endif /* _PERFMON_EXEC_SIGNAL_H */

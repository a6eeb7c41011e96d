/* SPDX-License-Identifier: GPL-2.0 */
/* What follows an overflow: samples, resets, masking and set switches. */
#ifndef _PERFMON_OVERFLOW_H
#define _PERFMON_OVERFLOW_H

#include "../instance.h"

void pfm_overflow(struct pfm_instance *inst, struct pt_regs *regs, bool may_wait);
void pfm_count_throttle(struct pfm_context *ctx);
int pfm_overflow_restart(struct pfm_instance *inst);
void pfm_overflow_init(void);

#endif /* _PERFMON_OVERFLOW_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Reading the counts of driven events. */
#ifndef _PERFMON_DRIVEN_READ_H
#define _PERFMON_DRIVEN_READ_H

#include "types.h"

int pfm_driven_read(struct pfm_context *ctx, void *vector, unsigned int count);
u64 pfm_driven_missed(struct pfm_instance *inst);
u64 pfm_driven_count(struct pfm_instance *inst, unsigned int n, u64 *id);

#endif /* _PERFMON_DRIVEN_READ_H */

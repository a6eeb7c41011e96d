/* SPDX-License-Identifier: GPL-2.0 */
/* The trace units' registers, and their files in sysfs. */
#ifndef _PERFMON_UNITS_H
#define _PERFMON_UNITS_H

#include "aux_area.h"

struct kobject;

int pfm_trace_write_pmc(struct pfm_context *ctx, const struct pfarg_pmr *pmr, unsigned int slot);
int pfm_trace_source(struct pfm_context *ctx, struct perf_aux_source *source);
int pfm_trace_units_init(struct kobject *folder);

#endif /* _PERFMON_UNITS_H */

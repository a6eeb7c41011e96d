/* SPDX-License-Identifier: GPL-2.0 */
/* Taking a sample from one of perf's drivers to the ring. */
#ifndef _PERFMON_DRIVEN_SAMPLES_H
#define _PERFMON_DRIVEN_SAMPLES_H

#include "types.h"

void pfm_driven_overflow(struct perf_event *perf, struct perf_sample_data *data,
			 struct pt_regs *regs);

#endif /* _PERFMON_DRIVEN_SAMPLES_H */

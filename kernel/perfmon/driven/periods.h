/* SPDX-License-Identifier: GPL-2.0 */
/* When a part's next sample is due, and how many events each stands for. */
#ifndef _PERFMON_DRIVEN_PERIODS_H
#define _PERFMON_DRIVEN_PERIODS_H

#include "types.h"

void pfm_periods_init(struct pfm_driven_parts *parts);
void pfm_period_begin_first(struct pfm_driven_part *part);
u64 pfm_period_end(struct pfm_driven_parts *parts, struct pfm_driven_part *part, u64 events);
void pfm_periods_watch(struct pfm_driven_parts *parts);

#endif /* _PERFMON_DRIVEN_PERIODS_H */

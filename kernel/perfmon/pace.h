/* SPDX-License-Identifier: GPL-2.0 */
/* Choosing the periods of a PMD that is to overflow at a given frequency. */
#ifndef _PERFMON_PACE_H
#define _PERFMON_PACE_H

#include "set.h"

void pfm_pace_begin(struct pfm_set *set, struct pfm_pmd *pmd, u64 *latest);
void pfm_pace_overflow(struct pfm_set *set, struct pfm_pmd *pmd);
u64 pfm_pace_review(struct pfm_set *set);

/*
 * Offers @period to threads that start later. Every thread of a context writes to
 * @latest, so small changes are not worth the cache line. Safe in NMI.
 */
static inline void pfm_share_period(u64 *latest, u64 period)
{
	if (abs_diff(READ_ONCE(*latest), period) > period / 8)
		WRITE_ONCE(*latest, period);
}

#endif /* _PERFMON_PACE_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Reading registers. */
#ifndef _PERFMON_READ_H
#define _PERFMON_READ_H

#include "loss.h"
#include "set.h"

/* Return: the PMDs of the root's @set that have counted for all the time that they should. */
static inline u64 pfm_exact_slots(struct pfm_context *ctx, struct pfm_set *set)
{
	if (unlikely(set->duration != ctx->root.time_enabled ||
		     set->missed | ctx->root.time_masked || pfm_counts_are_short(ctx)))
		return 0;
	return set->counting & set->readable & ~set->gaps;
}

/* Each fills in a vector of records up to the first bad one, under the context's lock. */
int pfm_read_pmcs(struct pfm_context *ctx, void *vector, unsigned int count);
int pfm_read_pmds(struct pfm_context *ctx, void *vector, unsigned int count);
int pfm_read_pmd_attrs(struct pfm_context *ctx, void *vector, unsigned int count);
int pfm_read_pmd_times(struct pfm_context *ctx, void *vector, unsigned int count);

u64 pfm_final_slots(struct pfm_instance *root, u64 slots);
int pfm_read_own_pmds(struct pfm_context *ctx, struct pfarg_pmr *pmr, unsigned int count);
bool pfm_read_own_exact_times(struct pfm_context *ctx, struct pfarg_pmd_timed *timed,
			      unsigned int count);

#endif /* _PERFMON_READ_H */

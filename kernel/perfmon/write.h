/* SPDX-License-Identifier: GPL-2.0 */
/* Writing registers. */
#ifndef _PERFMON_WRITE_H
#define _PERFMON_WRITE_H

#include "context.h"

/*
 * Each applies a vector of records in order, under the context's lock, and
 * returns 0 or the error of the first bad record.
 */
int pfm_write_pmcs(struct pfm_context *ctx, void *vector, unsigned int count);
int pfm_write_pmds(struct pfm_context *ctx, void *vector, unsigned int count);
int pfm_write_pmd_attrs(struct pfm_context *ctx, void *vector, unsigned int count);

#endif /* _PERFMON_WRITE_H */

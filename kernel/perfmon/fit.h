/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a set's events can get counters, as far as that can be told before they run. */
#ifndef _PERFMON_FIT_H
#define _PERFMON_FIT_H

#include "set.h"
#include "target.h"

/*
 * These need the context's lock, and what keeps others from attaching to the
 * target: the gate for a thread, and pfm_cpus_lock for a CPU.
 */
int pfm_claim_for_instance(struct pfm_instance *inst, struct pfm_target *target);
int pfm_claim_for_set(struct pfm_set *set, const struct pfm_demand *demand, u8 pmus);
void pfm_inherit_claims(struct pfm_instance *copy, const struct pfm_instance *model);

unsigned int pfm_counters_claimed(const struct pfm_instance *inst);
unsigned int pfm_counters_free(unsigned int id);
int pfm_read_fit(struct pfm_context *ctx, void *vector, unsigned int count);

#endif /* _PERFMON_FIT_H */

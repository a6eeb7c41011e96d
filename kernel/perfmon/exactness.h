/* SPDX-License-Identifier: GPL-2.0 */
/* A PMD's value together with all that says how far it can be trusted. */
#ifndef _PERFMON_EXACTNESS_H
#define _PERFMON_EXACTNESS_H

#include "set.h"

/**
 * struct pfm_reading - a PMD of one instance, or its sum over a context's
 * @value: its value
 * @count: its events since it was written
 * @last_reset: the value from which it last counted
 * @times: what it covers. Masked time counts as enabled, active and missed, and
 *	is not given by itself.
 * @stamp: when it held
 * @stale: a thread has run on since then
 * @growing: the context has been stopped, but a followed thread counts on
 * @gap: it is short, whatever @times say
 */
struct pfm_reading {
	u64 value;
	u64 count;
	u64 last_reset;
	struct pfm_times times;
	u64 stamp;
	bool stale;
	bool growing;
	bool gap;
};

/* Return: the masked time of @inst since its stamp, which takes no counter to know. */
static inline u64 pfm_unpublished_masked_time(const struct pfm_instance *inst)
{
	return READ_ONCE(inst->activity) == PFM_MISSING ?
	       max(pfm_now(), inst->stamp) - inst->stamp : 0;
}

/* A stop reaches only the root, as the copies' threads are in no ptrace stop. */
static inline bool pfm_copy_outlives_stop(const struct pfm_instance *copy)
{
	return pfm_is_started(copy) && READ_ONCE(copy->ctx->root.state) == PFM_STOPPED;
}

/* These need the right to the instance, or a read section of its sequence count. */
void pfm_take_reading(struct pfm_set *set, unsigned int slot, struct pfm_reading *reading);
u32 pfm_running_flags(struct pfm_instance *inst, unsigned int slot);

/* These need the context's lock. */
bool pfm_may_ask_to_publish(struct pfm_instance *inst);
void pfm_refresh_context(struct pfm_context *ctx);
void pfm_reading_add_stamp(struct pfm_reading *sum, u64 stamp, bool stale);
void pfm_sum_readings(struct pfm_set *set, unsigned int slot, struct pfm_reading *sum);
void pfm_remember_gaps(struct pfm_set *set);
void pfm_move_losses_to_pmds(struct pfm_context *ctx);

u32 pfm_reading_flags(const struct pfm_context *ctx, const struct pfm_reading *reading,
		      bool counting);

#endif /* _PERFMON_EXACTNESS_H */

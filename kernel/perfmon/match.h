/* SPDX-License-Identifier: GPL-2.0 */
/* Finding a counter for each of several events, where not every counter suits each. */
#ifndef _PERFMON_MATCH_H
#define _PERFMON_MATCH_H

#include <linux/bits.h>
#include <linux/perfmon_backend.h>

/**
 * struct pfm_demand - events that need counters at the same time
 * @nr: how many
 * @whole: they take all the counters that are offered
 * @paired: those that take the counter above their own as well
 * @allowed: the counters that suit each
 */
struct pfm_demand {
	unsigned int nr;
	bool whole;
	u32 paired;
	u32 allowed[PFM_MAX_COUNTERS];
};

/**
 * struct pfm_match - events that have counters, numbered as they were added
 * @nr: how many
 * @used: their counters
 * @firm: those of @used whose events cannot be moved to others
 * @paired: the events that have the counter above their own as well
 * @suitable: the counters that suit any of the events
 * @index: the counter of each event
 * @owner: the event on each counter that is @used and not @firm
 * @allowed: the counters that suit each event
 */
struct pfm_match {
	unsigned int nr;
	u32 used;
	u32 firm;
	u32 paired;
	u32 suitable;
	u8 index[PFM_MAX_COUNTERS];
	u8 owner[PFM_MAX_COUNTERS];
	u32 allowed[PFM_MAX_COUNTERS];
};

static inline void pfm_demand_init(struct pfm_demand *demand, const struct pfm_backend *backend)
{
	demand->nr = 0;
	demand->paired = 0;
	demand->whole = backend && backend->leasing.indivisible;
}

/* A second register is asked for as one more event, which follows its own. */
static inline void pfm_demand_add(struct pfm_demand *demand, const struct pfm_counter *counter)
{
	unsigned int event = demand->nr;

	demand->allowed[event] = counter->allowed;
	demand->nr = event + 1;
	if (likely(!counter->traits))
		return;
	if (counter->traits & PFM_COUNTER_PAIRED)
		demand->paired |= BIT(event);
	if (counter->traits & PFM_COUNTER_SECOND && demand->nr < PFM_MAX_COUNTERS)
		demand->allowed[demand->nr++] = counter->second.allowed;
}

static inline void pfm_match_init(struct pfm_match *match)
{
	match->nr = 0;
	match->used = 0;
	match->firm = 0;
	match->paired = 0;
	match->suitable = 0;
}

/* Return: the one or two counters that event number @event has. */
static inline u32 pfm_match_counters(const struct pfm_match *match, unsigned int event)
{
	return (match->paired & BIT(event) ? 3U : 1U) << match->index[event];
}

bool pfm_match_demand(struct pfm_match *match, const struct pfm_demand *demand, const u32 *offers,
		      unsigned int nr_offers);
bool pfm_demand_fits(const struct pfm_demand *demand, u32 counters);
void pfm_match_strangers(struct pfm_match *match, u32 counters, u32 allowed);
void pfm_match_running(struct pfm_match *match, const struct pfm_counter *list, u32 counters);

#endif /* _PERFMON_MATCH_H */

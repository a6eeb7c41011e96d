// SPDX-License-Identifier: GPL-2.0
/*
 * Finding a counter for each of several events, where not every counter suits each.
 *
 * Events are added one at a time. If every counter that suits the new one is in
 * use, we look for a chain of events that can each move over, the last of them
 * to an unused counter. That finds a counter for all whenever there is a way, in
 * whatever order they come.
 *
 * Counters are offered in groups, from the cheapest to take to the dearest, and
 * no group is touched while the earlier ones will do. Within a group the highest
 * counter goes first. That is a fixed counter if one suits, and otherwise one of
 * the general counters that choosy events cannot use anyway.
 *
 * Everything here is safe in NMI.
 */

#include <linux/bitops.h>

#include "match.h"

/* Return: the number of a new event, which has no counter yet. */
static unsigned int add_event(struct pfm_match *match, u32 allowed)
{
	match->suitable |= allowed;
	match->allowed[match->nr] = allowed;
	return match->nr++;
}

static void put_on_counter(struct pfm_match *match, unsigned int event, unsigned int counter)
{
	match->index[event] = counter;
	match->owner[counter] = event;
}

/* Searches, breadth first, for a chain from @event to one of the @unused counters. */
static bool move_others_over(struct pfm_match *match, unsigned int event, u32 unused)
{
	/* The events to look at, and for each counter the event that could take it. */
	u8 queue[PFM_MAX_COUNTERS] __uninitialized, taker[PFM_MAX_COUNTERS] __uninitialized;
	u32 unseen = match->used & ~match->firm;
	unsigned int head = 0, tail = 0, mover = event, counter;

	while (!(match->allowed[mover] & unused)) {
		for (u32 next = match->allowed[mover] & unseen; next; next &= next - 1) {
			taker[__ffs(next)] = mover;
			queue[tail++] = match->owner[__ffs(next)];
		}
		unseen &= ~match->allowed[mover];
		if (head == tail)
			return false;
		mover = queue[head++];
	}

	counter = __fls(match->allowed[mover] & unused);
	match->used |= BIT(counter);
	while (mover != event) {
		unsigned int left = match->index[mover];

		put_on_counter(match, mover, counter);
		counter = left;
		mover = taker[left];
	}
	put_on_counter(match, event, counter);
	return true;
}

static bool place_single(struct pfm_match *match, unsigned int event, const u32 *offers,
			 unsigned int nr_offers)
{
	for (unsigned int i = 0; i < nr_offers; i++) {
		u32 unused = offers[i] & match->suitable & ~match->used;

		if (unused && move_others_over(match, event, unused))
			return true;
	}
	return false;
}

/* Return: the lower counter of the best pair for @event, which may be in use; or -1. */
static int find_pair(const struct pfm_match *match, unsigned int event, const u32 *offers,
		     unsigned int nr_offers)
{
	u32 offered = 0;

	for (unsigned int i = 0; i < nr_offers; i++) {
		u32 unused, movable, pairs;

		offered |= offers[i];
		unused = offered & ~match->used;
		movable = unused | (match->used & ~match->firm);
		pairs = match->allowed[event] & unused & (unused >> 1) ?:
			match->allowed[event] & movable & (movable >> 1);
		/* Whatever makes way for the pair needs an unused counter in its place. */
		if (pairs && hweight32(unused) >= 2)
			return __fls(pairs);
	}
	return -1;
}

/*
 * A pair stays where it is put, and the single events that were there move. The
 * processors that have pairs let a single event use any counter, so that is enough.
 */
static bool place_pair(struct pfm_match *match, unsigned int event, const u32 *offers,
		       unsigned int nr_offers)
{
	int low = find_pair(match, event, offers, nr_offers);
	u32 evicted;

	if (low < 0)
		return false;

	evicted = match->used & 3U << low;
	match->used |= 3U << low;
	match->firm |= 3U << low;
	match->paired |= BIT(event);
	match->index[event] = low;
	for (; evicted; evicted &= evicted - 1)
		if (!place_single(match, match->owner[__ffs(evicted)], offers, nr_offers))
			return false;
	return true;
}

/*
 * Mostly the cheapest @offer has an unused counter for each event. This places the
 * first events of @demand for as long as that is so, just where the search would.
 *
 * Return: how many it has placed.
 */
static unsigned int place_easy_events(struct pfm_match *match, const struct pfm_demand *demand,
				      u32 offer)
{
	unsigned int i, first = match->nr, count = demand->paired ? 0 : demand->nr;
	u32 used = match->used, suitable = match->suitable;

	for (i = 0; i < count && demand->allowed[i] & offer & ~used; i++) {
		u32 allowed = demand->allowed[i];
		unsigned int counter = __fls(allowed & offer & ~used);

		used |= BIT(counter);
		suitable |= allowed;
		match->allowed[first + i] = allowed;
		put_on_counter(match, first + i, counter);
	}
	match->nr = first + i;
	match->used = used;
	match->suitable = suitable;
	return i;
}

/**
 * pfm_match_demand - add events to a match
 * @match: the match, whose events may move to other counters
 * @demand: the events
 * @offers: masks of the counters that may be taken, the cheapest first
 * @nr_offers: length of @offers
 *
 * Return: whether all found counters. If not, @match is of no further use.
 */
bool pfm_match_demand(struct pfm_match *match, const struct pfm_demand *demand, const u32 *offers,
		      unsigned int nr_offers)
{
	if (match->nr + demand->nr > PFM_MAX_COUNTERS)
		return false;

	for (unsigned int i = place_easy_events(match, demand, offers[0]); i < demand->nr; i++) {
		unsigned int event = add_event(match, demand->allowed[i]);

		if (demand->paired & BIT(i) ? !place_pair(match, event, offers, nr_offers) :
					      !place_single(match, event, offers, nr_offers))
			return false;
	}

	if (demand->whole) {
		for (unsigned int i = 0; i < nr_offers; i++)
			match->used |= offers[i];
		match->firm = match->used;
	}
	return true;
}

bool pfm_demand_fits(const struct pfm_demand *demand, u32 counters)
{
	struct pfm_match match __uninitialized;

	pfm_match_init(&match);
	return pfm_match_demand(&match, demand, &counters, 1);
}

/* Adds an event on each of the unused @counters, of which we know only that it suits @allowed. */
void pfm_match_strangers(struct pfm_match *match, u32 counters, u32 allowed)
{
	match->used |= counters;
	for (; counters; counters &= counters - 1)
		put_on_counter(match, add_event(match, allowed), __ffs(counters));
}

/* Adds the events in @list on the @counters that they have now, none of which is used. */
void pfm_match_running(struct pfm_match *match, const struct pfm_counter *list, u32 counters)
{
	const struct pfm_counter *counter;

	match->used |= counters;
	match->firm |= counters;
	pfm_for_each_counter(counter, list) {
		unsigned int event = add_event(match, counter->allowed);

		put_on_counter(match, event, counter->index);
		if (counter->traits & PFM_COUNTER_PAIRED)
			match->paired |= BIT(event);
		else
			match->firm &= ~BIT(counter->index);
		if (counter->traits & PFM_COUNTER_SECOND) {
			event = add_event(match, counter->second.allowed);
			put_on_counter(match, event, counter->second.index);
			match->firm &= ~BIT(counter->second.index);
		}
	}
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping AUX clients and other events from using one exclusive PMU together.
 *
 * perf refuses an event if its task's context has another for the same PMU and
 * CPU. A client's event is in no context, so it *reserves* the task here.
 *
 * A client also runs in tasks that it has not reserved. So whichever event comes
 * to a CPU second is refused there.
 */

#include <linux/hash.h>

#include "aux_exclusive.h"

#define BUCKET_BITS	6

/* Reservations, by their task. They are linked by @hlist_entry, which only software events use. */
static struct bucket {
	spinlock_t lock;	/* for @events */
	struct hlist_head events;
} buckets[1 << BUCKET_BITS] = {
	[0 ... (1 << BUCKET_BITS) - 1] = { .lock = __SPIN_LOCK_UNLOCKED(buckets.lock) },
};

DEFINE_PER_CPU(struct perf_event *, perf_exclusive_events[PERF_MAX_EXCLUSIVE]);

static struct bucket *bucket_of(struct perf_event *event)
{
	return &buckets[hash_ptr(event->hw.target, BUCKET_BITS)];
}

static bool bucket_has_rival(struct bucket *bucket, struct perf_event *event)
{
	struct perf_event *other;

	hlist_for_each_entry(other, &bucket->events, hlist_entry)
		if (other->hw.target == event->hw.target && other->pmu == event->pmu &&
		    (other->cpu == event->cpu || other->cpu < 0 || event->cpu < 0))
			return true;
	return false;
}

/* Return: false if another client has the task of @event, which then reserves nothing. */
bool perf_exclusive_reserve(struct perf_event *event)
{
	struct bucket *bucket = bucket_of(event);
	bool alone;

	spin_lock(&bucket->lock);
	alone = !bucket_has_rival(bucket, event);
	if (alone)
		hlist_add_head(&event->hlist_entry, &bucket->events);
	spin_unlock(&bucket->lock);
	return alone;
}

/* It does nothing if @event has reserved nothing. */
void perf_exclusive_unreserve(struct perf_event *event)
{
	struct bucket *bucket = bucket_of(event);

	spin_lock(&bucket->lock);
	hlist_del_init(&event->hlist_entry);
	spin_unlock(&bucket->lock);
}

/* Return: whether a client has the task of the new @event, and its PMU. */
bool perf_exclusive_is_reserved(struct perf_event *event)
{
	struct bucket *bucket = bucket_of(event);
	bool reserved;

	spin_lock(&bucket->lock);
	reserved = bucket_has_rival(bucket, event);
	spin_unlock(&bucket->lock);
	return reserved;
}

/* Return: -EBUSY if the PMU is taken, or else what its driver returns. */
int perf_exclusive_add(struct perf_event *event)
{
	struct perf_event **events = this_cpu_ptr(perf_exclusive_events), **slot = NULL;
	int err;

	lockdep_assert_irqs_disabled();
	for (unsigned int i = 0; i < PERF_MAX_EXCLUSIVE; i++) {
		if (!events[i])
			slot = &events[i];
		else if (events[i]->pmu == event->pmu)
			return -EBUSY;
	}
	if (!slot)
		return -EBUSY;

	err = event->pmu->add(event, PERF_EF_START);
	if (!err)
		*slot = event;
	return err;
}

void perf_exclusive_del(struct perf_event *event)
{
	struct perf_event **events = this_cpu_ptr(perf_exclusive_events);

	event->pmu->del(event, 0);
	for (unsigned int i = 0; i < PERF_MAX_EXCLUSIVE; i++)
		if (events[i] == event)
			events[i] = NULL;
}

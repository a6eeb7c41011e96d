/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A driven event is one that a driver of perf's runs for a context: a tracepoint,
 * a software event, or a hardware event with precise samples or branch records.
 * Each instance has a perf event for it, which is that instance's *part* of it.
 */
#ifndef _PERFMON_DRIVEN_TYPES_H
#define _PERFMON_DRIVEN_TYPES_H

#include <linux/hrtimer.h>
#include <linux/perf_hosted.h>

#include "../context.h"
#include "../pace.h"

/**
 * struct pfm_tally - a count, and the time that it covers
 * @count: the events
 * @enabled: ns for which they were to be counted
 * @missed: the part of @enabled in which they may not have been
 */
struct pfm_tally {
	u64 count;
	u64 enabled;
	u64 missed;
};

/**
 * struct pfm_driven_event - what all parts of a driven event share
 * @attr: for perf
 * @id: its name in ring records
 * @pmu_bit: the bit of its PMU's ID, or 0 if it is no hardware event
 * @approximate: its count is never exact
 * @interval: the ns that are wanted between its samples, or 0
 * @period: the events for each sample, or 0 if it has none. With an @interval, that
 *	is a recent period of any part.
 * @keeper: a perf event that is never enabled, or NULL. The first event of a
 *	tracepoint patches code, and the last waits for a grace period. With this
 *	one in place, no attach, fork or exit has to.
 * @ended: the sums of the parts that have been closed
 */
struct pfm_driven_event {
	struct perf_event_attr attr;
	u64 id;
	u8 pmu_bit;
	bool approximate;
	u64 interval;
	u64 period;
	struct perf_event *keeper;
	struct pfm_tally ended;
};

/**
 * struct pfm_driven - a context's driven events
 * @cred: those of whoever attached it, in whose name its parts are opened at a fork
 * @events: the events. They change only while no instance is attached.
 */
struct pfm_driven {
	const struct cred *cred;
	struct pfm_driven_event events[];
};

/**
 * struct pfm_driven_part - a driven event on one thread or CPU
 * @perf: the perf event
 * @event: what it is a part of
 * @inst: the instance that it is for
 * @tally: its count is as of when the parts last ceased to admit
 * @excluded: the part of the perf event's count that was not admitted
 * @left: the events up to the next sample, unless the hardware counts those down
 * @pending: the events for which that will stand, besides the hardware's since @sampled
 * @sampled: its count at the last sample of a hardware event that has an interval
 * @pace: how its period adapts, if its event has an interval
 * @waiting: a hardware event was not counting at the last look
 * @throttled: a record has said so
 */
struct pfm_driven_part {
	struct perf_event *perf;
	struct pfm_driven_event *event;
	struct pfm_instance *inst;
	struct pfm_tally tally;
	u64 excluded;
	u64 left;
	u64 pending;
	u64 sampled;
	struct pfm_pace pace;
	bool waiting;
	bool throttled;
};

/**
 * struct pfm_driven_parts - an instance's parts
 * @seq: odd while the tallies change
 * @admitting: what the perf events count and sample now is the instance's
 * @loaded: they are admitting, and the instance is on a CPU
 * @enabled: the perf events are
 * @sealed: the instance has left its target, so they admit nothing any more
 * @has_hardware: some part is of a hardware event
 * @timed: some such event has an interval
 * @timer: looks for those whose samples are overdue
 * @timer_left: its time, while they are not @loaded
 * @stamp: the time up to which the tallies' times are complete
 * @time: ns for which they have been @loaded, which serves all but hardware events
 * @nr: length of @part
 * @part: in the order of the context's events
 *
 * All but @enabled need the right to the instance (locking.c).
 */
struct pfm_driven_parts {
	seqcount_t seq;
	bool admitting;
	bool loaded;
	bool enabled;
	bool sealed;
	bool has_hardware;
	bool timed;
	struct hrtimer timer;
	ktime_t timer_left;
	u64 stamp;
	u64 time;
	unsigned int nr;
	struct pfm_driven_part part[];
};

#define pfm_for_each_part(one, parts) \
	for ((one) = (parts)->part; (one) < (parts)->part + (parts)->nr; (one)++)

#endif /* _PERFMON_DRIVEN_TYPES_H */

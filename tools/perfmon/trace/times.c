// SPDX-License-Identifier: GPL-2.0
/* A branch trace has few timestamps, or none. Between two, each instruction gets an equal share. */
#include <sys/param.h>

#include "array.h"
#include "times.h"
#include "util.h"

/*
 * Nothing says when a chunk began, and its thread may have slept since the one before.
 * This limit leaves a long sleep in the call that made it.
 */
#define INSTRUCTION_NS_MAX	10

void trace_clock_read(struct trace_clock *clock, struct cursor body)
{
	struct {
		__u8 has_zero;
		__u8 is_short;
	} flags;

	clock->shift = take_u64(&body);
	clock->mult = take_u64(&body);
	clock->zero = take_u64(&body);
	if (body.overrun || clock->shift >= 64)
		*clock = (struct trace_clock){};
	/* Only perf writes the rest. */
	clock->base = take_u64(&body);
	clock->mask = take_u64(&body);
	take_into(&body, &flags, sizeof(flags));
	if (!flags.is_short)
		clock->mask = ~0ULL;
}

__u64 trace_clock_ns(const struct trace_clock *clock, __u64 timestamp)
{
	__u64 count = clock->base + ((timestamp - clock->base) & clock->mask);
	__u64 low = count & ((1ULL << clock->shift) - 1);

	if (!timestamp || !clock->mult)
		return 0;
	return clock->zero + (count >> clock->shift) * clock->mult +
	       (low * clock->mult >> clock->shift);
}

void timetable_mark(struct timetable *table, __u64 instructions, __u64 time)
{
	if (table->nr)
		time = MAX(time, table->marks[table->nr - 1].time);
	table->marks = must(array_grow(table->marks, table->nr, sizeof(*table->marks)));
	table->marks[table->nr++] = (struct time_mark){ instructions, time };
}

void timetable_close(struct timetable *table, __u64 instructions, __u64 earliest, __u64 latest)
{
	struct time_mark first, last;
	__u64 before;

	if (table->nr) {
		last = table->marks[table->nr - 1];
		latest = MIN(latest,
			     last.time + (instructions - last.instructions) * INSTRUCTION_NS_MAX);
	}
	timetable_mark(table, instructions, latest);

	first = table->marks[0];
	before = MIN(first.time - MIN(earliest, first.time),
		     first.instructions * INSTRUCTION_NS_MAX);
	timetable_mark(table, 0, 0);
	memmove(table->marks + 1, table->marks, (table->nr - 1) * sizeof(first));
	table->marks[0] = (struct time_mark){ 0, first.time - before };
}

__u64 timetable_time(struct timetable *table, __u64 instructions)
{
	const struct time_mark *from, *to;

	while (table->at + 2 < table->nr && table->marks[table->at + 1].instructions < instructions)
		table->at++;
	from = &table->marks[table->at];
	to = from + 1;
	if (instructions >= to->instructions)
		return to->time;
	return from->time + (__u64)((double)(to->time - from->time) *
				    (instructions - from->instructions) /
				    (to->instructions - from->instructions));
}

void timetable_free(struct timetable *table)
{
	free(table->marks);
}

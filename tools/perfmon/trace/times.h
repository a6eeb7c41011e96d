/* SPDX-License-Identifier: GPL-2.0 */
/* Gives a time to what hardware trace says. */
#ifndef PFM_TRACE_TIMES_H
#define PFM_TRACE_TIMES_H

#include "data/cursor.h"

/* From a TIME_CONV record. All zeros if there is none. */
struct trace_clock {
	__u64 shift;
	__u64 mult;
	__u64 zero;
	/* A counter of less than 64 bits has wrapped to the first value from @base on. */
	__u64 base;
	__u64 mask;
};

void trace_clock_read(struct trace_clock *clock, struct cursor body);
/* The time of a timestamp, or 0 if that is unknown. */
__u64 trace_clock_ns(const struct trace_clock *clock, __u64 timestamp);

/* So many instructions of a chunk had run at this time. */
struct time_mark {
	__u64 instructions;
	__u64 time;
};

/* The times of one chunk of branch trace. All zeros to begin with. */
struct timetable {
	struct time_mark *marks;
	size_t nr;
	size_t at;
};

void timetable_mark(struct timetable *table, __u64 instructions, __u64 time);
/* Call it after the last mark. The chunk has @instructions, and lies in [earliest, latest]. */
void timetable_close(struct timetable *table, __u64 instructions, __u64 earliest, __u64 latest);
/* The time at which so many instructions had run. That number must not fall. */
__u64 timetable_time(struct timetable *table, __u64 instructions);
void timetable_free(struct timetable *table);

#endif /* PFM_TRACE_TIMES_H */

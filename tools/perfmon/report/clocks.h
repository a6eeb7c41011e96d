/* SPDX-License-Identifier: GPL-2.0 */
/* Divides the life of each thread into its time on a CPU and off it, by the records of switches. */
#ifndef PFM_REPORT_CLOCKS_H
#define PFM_REPORT_CLOCKS_H

#include "input.h"

enum thread_state {
	THREAD_RUNS,
	THREAD_WAITS,
	/* It could run, but has no CPU. */
	THREAD_IS_READY,
	NR_THREAD_STATES,
};

/* A stretch of one state that passes the filter. */
struct span {
	__u32 pid;
	__u32 tid;
	/* Where the thread runs, or last ran. */
	__u32 cpu;
	enum thread_state state;
	__u64 from;
	__u64 to;
};

/* All zeros, but for the first three fields, to begin with. */
struct clocks {
	struct input *input;
	void (*handle)(const struct span *span, void *arg);
	void *arg;

	/* The rest is private. */
	void *threads;
	__u64 now;
	bool window_closed;
	__u32 execing;
};

bool has_switches(const struct reader *reader);
/* Takes every record, in time order. It does nothing if the recording has no switches. */
void clocks_update(struct clocks *clocks, const struct record *record);
void clocks_finish(struct clocks *clocks);

#endif /* PFM_REPORT_CLOCKS_H */

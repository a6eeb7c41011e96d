/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parts of a run that are measured, as -D and --control choose them.
 *
 * Only its tracer can start a thread's context, and only at a ptrace stop. So the
 * contexts run throughout, and pfm leaves out what falls outside the windows.
 */
#ifndef PFM_WINDOW_H
#define PFM_WINDOW_H

#include <getopt.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

/* Above the values that commands give their own long options. */
#define OPTION_CONTROL	0x1000

#define WINDOW_SHORT_OPTIONS "D:"
#define WINDOW_HELP								\
	"  -D, --delay MS         leave out the first MS milliseconds; -1: until 'enable'\n" \
	"      --control SPEC     obey 'enable', 'disable' and 'stop' from fifo:PATH[,ACK]\n" \
	"                         or fd:N[,ACK]\n"

/* All zeros is one window for the whole run. */
struct windows {
	/* What the user asked for. */
	bool delayed;
	/* In ns, or 0 to wait for a command. */
	__u64 delay;
	bool controlled;
	int control_fd;
	/* Or -1. */
	int ack_fd;

	/* Called when a window has opened or closed, before the command is acknowledged. */
	void (*changed)(void *data, bool open, __u64 time);
	void *data;

	/* The rest is private. The first window opens at the first edge, and closes at the next. */
	__u64 *edges;
	size_t nr_edges;
	__u64 opens_at;
	bool ended;
	char command[32];
	size_t length;
};

/* Takes one result of getopt_long(). False if it is not one of the options above. */
bool window_option(struct windows *windows, int option, const char *argument);
/* Dies if the options make no sense together. */
void window_check(const struct windows *windows);

static inline bool window_is_chosen(const struct windows *windows)
{
	return windows->delayed || windows->controlled;
}

/* A run begins now. It may be the second, with pfm stat -r. */
void window_begin(struct windows *windows);
/* What to poll for commands, or -1. */
int window_fd(const struct windows *windows);
/* The earlier of @deadline and the end of the delay. 0 is never. */
__u64 window_deadline(const struct windows *windows, __u64 deadline);
/* Acts on the delay and on commands. Returns false if it was told to stop. */
bool window_update(struct windows *windows);
/* Closes the last window, and warns if there was none. A second call does nothing. */
void window_end(struct windows *windows);

static inline bool window_is_open(const struct windows *windows)
{
	return windows->nr_edges % 2;
}

/* The ns between two times that lie in a window. */
__u64 window_overlap(const struct windows *windows, __u64 from, __u64 to);

static inline bool window_contains(const struct windows *windows, __u64 time)
{
	return window_overlap(windows, time, time + 1);
}

#endif /* PFM_WINDOW_H */

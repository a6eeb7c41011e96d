/* SPDX-License-Identifier: GPL-2.0 */
/* Pairs the markers of each system call's entry and exit, and names the call. */
#ifndef PFM_REPORT_SYSCALLS_H
#define PFM_REPORT_SYSCALLS_H

#include "input.h"

/* All zeros, but for the first three fields, to begin with. */
struct syscalls {
	struct input *input;
	/* One of the markers is NULL if the other has no partner, and @name is NULL then. */
	void (*handle)(const char *name, const struct record *entry, const struct record *exit,
		       void *arg);
	void *arg;

	void *threads;
};

/* Takes every record, in time order. Returns whether it is one of the two markers. */
bool syscalls_update(struct syscalls *syscalls, const struct record *record);
void syscalls_finish(struct syscalls *syscalls);

#endif /* PFM_REPORT_SYSCALLS_H */

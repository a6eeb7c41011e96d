/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
/* Hiding a ptrace stop from the system call that it interrupts. */
#ifndef PERFMON_RESTART_H
#define PERFMON_RESTART_H

#include <stdbool.h>
#include <sys/types.h>

#include "internal.h"

/* The call in which a thread slept before it was stopped. */
struct sleep {
	long number;
	unsigned long long argument[6], sp, pc;
	/* The times that the thread had gone to sleep; 0 if this is no call to restart. */
	long sleeps;
};

/* Looks at a tracee before it is asked to stop. Returns whether it is asleep. */
__hidden bool perfmon_note_sleep(pid_t tid, struct sleep *sleep);
/*
 * The tracee is in the stop that we asked for, or in one for @signal. If that made
 * a wait without a time limit fail with EINTR, and no handler is to run, the tracee
 * goes back into that wait.
 */
__hidden void perfmon_restart_call(pid_t tid, const struct sleep *sleep, int signal);

#endif /* PERFMON_RESTART_H */

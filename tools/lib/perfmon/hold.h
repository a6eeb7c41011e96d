/* SPDX-License-Identifier: GPL-2.0 */
/* Holding a thread in a ptrace stop, as the kernel demands for an attach. */
#ifndef PERFMON_HOLD_H
#define PERFMON_HOLD_H

#include <sys/types.h>

#include "internal.h"

struct hold {
	pid_t pid;
	pid_t tid;
	/* The signal that the thread was about to take when it stopped, or 0. */
	int signal;
};

/* Stops hold->tid, a thread of hold->pid. -ESRCH if it has exited. */
__hidden int perfmon_hold(struct hold *hold, struct perfmon_error *err);
__hidden void perfmon_release(const struct hold *hold);

/* A field of /proc/TID/status that is a number, or a negative errno. */
__hidden long perfmon_status_number(pid_t tid, const char *field);

/* pfm_attach() then pfm_set_state(), unless @state is 0. @what is "thread" or "CPU". */
__hidden int perfmon_attach(int fd, int flags, const char *what, int target, int state,
			    struct perfmon_error *err);

#endif /* PERFMON_HOLD_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Runs part of a test in another process, which may be in a container. */
#ifndef ELSEWHERE_H
#define ELSEWHERE_H

#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/*
 * Waits for a child that shares our descriptors, runs @fn, and is alone in a new
 * PID namespace if @contained. Returns true if it ran to its end.
 */
static inline bool elsewhere(bool contained, void (*fn)(void *arg), void *arg)
{
	long flags = CLONE_FILES | SIGCHLD | (contained ? CLONE_NEWPID : 0);
	pid_t child = syscall(__NR_clone, flags, 0, 0, 0, 0);
	int status;

	if (!child) {
		fn(arg);
		_exit(0);
	}
	return child > 0 && waitpid(child, &status, 0) == child && !status;
}

#endif /* ELSEWHERE_H */

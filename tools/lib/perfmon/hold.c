// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <perfmon/system.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hold.h"

#define FIRST_PAUSE_US		20
#define LONGEST_PAUSE_US	10000
#define PATIENCE_SECONDS	10

static int status_field(pid_t tid, const char *field, char *value, size_t size)
{
	size_t length = strlen(field);
	int ret = -ENOENT;
	char line[256];
	FILE *status;

	snprintf(line, sizeof(line), "/proc/%d/status", tid);
	status = fopen(line, "re");
	if (!status)
		return -errno;
	while (ret && fgets(line, sizeof(line), status)) {
		if (strncmp(line, field, length) || line[length] != ':')
			continue;
		snprintf(value, size, "%s", line + length + strspn(line + length, ":\t "));
		ret = 0;
	}
	fclose(status);
	return ret;
}

long perfmon_status_number(pid_t tid, const char *field)
{
	char value[32];

	return status_field(tid, field, value, sizeof(value)) ?: atol(value);
}

static bool is_zombie(pid_t tid)
{
	char state[32];

	return !status_field(tid, "State", state, sizeof(state)) && strchr("ZX", *state);
}

static int fail_exited(const struct hold *hold, struct perfmon_error *err)
{
	return perfmon_fail(err, ESRCH, "thread %d has exited", hold->tid);
}

static int fail_seize(const struct hold *hold, int code, struct perfmon_error *err)
{
	long tracer = perfmon_status_number(hold->tid, "TracerPid");
	char text[32];

	if (code == ESRCH || is_zombie(hold->tid) || (kill(hold->tid, 0) && errno == ESRCH))
		return fail_exited(hold, err);
	if (tracer > 0) {
		perfmon_read_line(text, sizeof(text), "/proc/%ld/comm", tracer);
		return perfmon_fail(err, EBUSY, "thread %d is already traced by PID %ld (%s)\n"
				    "Detach that tracer. It can attach again once monitoring runs.",
				    hold->tid, tracer, text);
	}
	if (perfmon_status_number(hold->tid, "Kthread") > 0)
		return perfmon_fail(err, code, "cannot attach to %d, a kernel thread\n"
				    "Monitor the CPU that it runs on.", hold->tid);
	perfmon_read_line(text, sizeof(text), "/proc/sys/kernel/yama/ptrace_scope");
	return perfmon_fail(err, code, "no permission to attach to thread %d: ptrace: %m\n%s",
			    hold->tid, atoi(text) ?
			    "Run with CAP_SYS_PTRACE, or lower kernel.yama.ptrace_scope." :
			    "Run as its owner, or with CAP_SYS_PTRACE.");
}

/* Returns 1 if the thread has stopped, 0 if it has yet to, or -ESRCH. */
static int has_stopped(struct hold *hold)
{
	siginfo_t info = {};

	/*
	 * Without WNOWAIT the kernel forgets the signal that stopped the thread,
	 * and it would be lost if we were killed before we had passed it on.
	 */
	if (waitid(P_PID, hold->tid, &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL)) {
		if (hold->tid == hold->pid)
			return -ESRCH;
		/* A thread that execs takes the number of its process. */
		hold->tid = hold->pid;
		return 0;
	}
	/* Nothing reports a main thread's exit while other threads live. */
	if (!info.si_pid)
		return is_zombie(hold->tid) ? -ESRCH : 0;
	if (info.si_code == CLD_TRAPPED) {
		hold->signal = info.si_status >> 8 == PTRACE_EVENT_STOP ? 0 : info.si_status;
		return 1;
	}
	/* Hand the dead thread back to its parent, unless we are that parent. */
	if (hold->tid != hold->pid || perfmon_status_number(hold->tid, "PPid") != getpid())
		waitpid(hold->tid, NULL, WNOHANG | __WALL);
	return -ESRCH;
}

int perfmon_hold(struct hold *hold, struct perfmon_error *err)
{
	long pause = FIRST_PAUSE_US, patience = PATIENCE_SECONDS * 1000000L;
	int stopped;

	if (ptrace(PTRACE_SEIZE, hold->tid, NULL, NULL))
		return fail_seize(hold, errno, err);
	ptrace(PTRACE_INTERRUPT, hold->tid, NULL, NULL);

	while (!(stopped = has_stopped(hold))) {
		if (patience < 0)
			return perfmon_fail(err, ETIMEDOUT, "thread %d did not stop within %d s\n"
					    "It may be frozen, or in an uninterruptible sleep.",
					    hold->tid, PATIENCE_SECONDS);
		usleep(pause);
		patience -= pause;
		if (pause < LONGEST_PAUSE_US)
			pause *= 2;
	}
	return stopped < 0 ? fail_exited(hold, err) : 0;
}

void perfmon_release(const struct hold *hold)
{
	ptrace(PTRACE_DETACH, hold->tid, NULL, (void *)(long)hold->signal);
}

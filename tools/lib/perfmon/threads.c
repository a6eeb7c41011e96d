// SPDX-License-Identifier: GPL-2.0
/*
 * Attaching to running threads.
 *
 * A thread that has no context yet can start another behind our back, so a
 * process is scanned until a pass finds nothing to do. Threads started by one
 * that follows have a copy already, and the kernel says so with EEXIST.
 */
#include <dirent.h>
#include <errno.h>
#include <perfmon/attach.h>
#include <perfmon/syscalls.h>
#include <perfmon/system.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "hold.h"

/* Short-lived threads justify another pass only this often, or it never ends. */
#define MAX_PASSES_FOR_EXITS	8

struct attacher {
	const struct perfmon_attach_request *request;
	struct perfmon_threads *threads;
	struct perfmon_error *err;
	struct perfmon_ids seen;
	/* The one context of PERFMON_SHARED, or one that waits for a thread; or -1. */
	int fd;
	struct hold *held;
	size_t nr_held;
	/* Threads that were monitored already, or had gone when their turn came. */
	size_t nr_inherited, nr_exited;
};

static int remember(struct attacher *at, const struct hold *hold)
{
	struct perfmon_threads *threads = at->threads;
	struct perfmon_thread *thread;

	thread = reallocarray(threads->thread, threads->nr + 1, sizeof(*thread));
	if (!thread)
		return perfmon_fail_memory(at->err);
	threads->thread = thread;
	thread += threads->nr++;
	*thread = (struct perfmon_thread){ .pid = hold->pid, .tid = hold->tid, .fd = at->fd };
	perfmon_read_line(thread->comm, sizeof(thread->comm), "/proc/%d/comm", hold->tid);
	return 0;
}

static int attach_held(struct attacher *at, const struct hold *hold)
{
	bool shared = at->request->sharing == PERFMON_SHARED;
	int ret;

	if (at->fd < 0)
		at->fd = at->request->create(hold->tid, at->request->data, at->err);
	if (at->fd < 0)
		return at->fd;

	if (shared && at->threads->nr)
		ret = perfmon_attach(at->fd, PFM_ATTACH_ADD, "thread", hold->tid, 0, at->err);
	else
		ret = perfmon_attach(at->fd, 0, "thread", hold->tid, PFM_ST_START, at->err);
	ret = ret ?: remember(at, hold);
	if (!ret && !shared)
		at->fd = -1;
	return ret;
}

static int keep_held(struct attacher *at, const struct hold *hold)
{
	struct hold *grown = reallocarray(at->held, at->nr_held + 1, sizeof(*grown));

	if (!grown) {
		perfmon_release(hold);
		return perfmon_fail_memory(at->err);
	}
	at->held = grown;
	at->held[at->nr_held++] = *hold;
	return 0;
}

/* A shared context would end if its first thread exited before it had a second. */
static bool must_stay_held(const struct attacher *at)
{
	return at->request->sharing == PERFMON_SEPARATE_FOLLOWING ||
	       (at->request->sharing == PERFMON_SHARED && !at->threads->nr);
}

/* Returns 0 also for a thread that needs nothing, or has exited. */
static int attach_thread(struct attacher *at, pid_t pid, pid_t tid)
{
	struct hold hold = { .pid = pid, .tid = tid };
	int ret = perfmon_ids_add(&at->seen, tid);

	if (ret <= 0)
		return ret ? perfmon_fail_memory(at->err) : 0;

	ret = perfmon_hold(&hold, at->err);
	if (!ret && must_stay_held(at)) {
		ret = keep_held(at, &hold) ?: attach_held(at, &hold);
	} else if (!ret) {
		ret = attach_held(at, &hold);
		perfmon_release(&hold);
	}
	at->nr_inherited += ret == -EEXIST;
	at->nr_exited += ret == -ESRCH;
	return ret == -EEXIST || ret == -ESRCH ? 0 : ret;
}

static int scan_process(struct attacher *at, pid_t pid)
{
	struct dirent *entry;
	char path[32];
	int ret = 0;
	DIR *tasks;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	tasks = opendir(path);
	if (!tasks && errno == ENOENT)
		return 0;
	if (!tasks)
		return perfmon_fail(at->err, errno, "cannot read %s: %m", path);
	while (!ret && (entry = readdir(tasks)))
		if (atoi(entry->d_name) > 0)
			ret = attach_thread(at, pid, atoi(entry->d_name));
	closedir(tasks);
	return ret;
}

static int attach_process(struct attacher *at, pid_t pid)
{
	for (unsigned int pass = 1;; pass++) {
		size_t attached = at->threads->nr, exited = at->nr_exited;
		int ret = scan_process(at, pid);

		if (ret || at->request->sharing == PERFMON_SEPARATE)
			return ret;
		if (at->threads->nr == attached &&
		    (at->nr_exited == exited || pass >= MAX_PASSES_FOR_EXITS))
			return 0;
	}
}

static int attach_target(struct attacher *at, pid_t id, bool whole)
{
	const char *what = whole ? "process" : "thread";
	size_t covered = at->threads->nr + at->nr_inherited;
	long pid = perfmon_status_number(id, "Tgid");
	bool again = perfmon_ids_has(&at->seen, id);
	int ret;

	if (pid < 0 && access("/proc/self", F_OK))
		return perfmon_fail(at->err, ENOENT, "/proc is not mounted\n"
				    "Run 'mount -t proc none /proc'.");
	if (pid == -ENOENT || pid == -ESRCH)
		return perfmon_fail(at->err, ESRCH, "there is no %s %d", what, id);
	if (pid < 0)
		return perfmon_fail(at->err, -pid, "cannot read /proc/%d/status: %m", id);

	ret = whole ? attach_process(at, pid) : attach_thread(at, pid, id);
	if (!ret && !again && at->threads->nr + at->nr_inherited == covered)
		return perfmon_fail(at->err, ESRCH, "%s %d has exited", what, id);
	return ret;
}

int perfmon_attach_threads(const struct perfmon_attach_request *request,
			   struct perfmon_threads *threads, struct perfmon_error *err)
{
	struct attacher at = { .request = request, .threads = threads, .err = err, .fd = -1 };
	int ret = 0;

	*threads = (struct perfmon_threads){};
	for (size_t i = 0; i < request->pids.nr && !ret; i++)
		ret = attach_target(&at, request->pids.id[i], true);
	for (size_t i = 0; i < request->tids.nr && !ret; i++)
		ret = attach_target(&at, request->tids.id[i], false);

	for (size_t i = 0; i < at.nr_held; i++)
		perfmon_release(&at.held[i]);
	free(at.held);
	free(at.seen.id);
	return ret;
}

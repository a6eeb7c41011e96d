/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Putting a context on a new program, on running threads or on a CPU. A thread
 * is held in a ptrace stop only while its context is attached and started.
 */
#ifndef PERFMON_ATTACH_H
#define PERFMON_ATTACH_H

#include <linux/types.h>
#include <perfmon/error.h>
#include <stdbool.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * struct perfmon_ids - process, thread or CPU numbers; all zeros is none
 * @id: the numbers, ascending, each once; release with free()
 * @nr: how many
 */
struct perfmon_ids {
	int *id;
	size_t nr;
};

/**
 * perfmon_ids_add() - add a number unless it is there
 * @ids: the numbers
 * @id: the new one
 *
 * Return: 1 if it was added, 0 if it was there, or -ENOMEM.
 */
int perfmon_ids_add(struct perfmon_ids *ids, int id);

/**
 * perfmon_ids_has() - look for a number
 * @ids: the numbers
 * @id: the one to look for
 *
 * Return: whether it is there.
 */
bool perfmon_ids_has(const struct perfmon_ids *ids, int id);

/**
 * perfmon_ids_parse() - add the numbers of a list
 * @ids: the numbers
 * @text: such as "1, 4 5", or with @ranges "0,2-3"
 * @ranges: whether ranges are allowed
 *
 * Return: 0, -EINVAL or -ENOMEM.
 */
int perfmon_ids_parse(struct perfmon_ids *ids, const char *text, bool ranges);

/**
 * struct perfmon_child - a forked process that has yet to exec
 * @pid: the process, which the caller must wait for
 * @release: the pipe on which it waits. If that is closed, the process exits.
 * @result: brings back a failure to exec
 * @program: what it will run
 */
struct perfmon_child {
	pid_t pid;
	int release[2];
	int result;
	const char *program;
};

/**
 * perfmon_child_fork() - fork a process that waits to run a command
 * @child: the result
 * @argv: the command, looked up in PATH
 * @prepare: called in the new process, or NULL
 * @err: the failure
 *
 * Return: 0 or a negative errno.
 */
int perfmon_child_fork(struct perfmon_child *child, char *const argv[], void (*prepare)(void),
		       struct perfmon_error *err);

/**
 * perfmon_child_attach() - attach a context that starts when the child execs
 * @child: from perfmon_child_fork()
 * @fd: a programmed context
 * @err: the failure
 *
 * Return: 0 or a negative errno.
 */
int perfmon_child_attach(struct perfmon_child *child, int fd, struct perfmon_error *err);

/**
 * perfmon_child_exec() - let the child exec, and wait until it has
 * @child: from perfmon_child_fork()
 * @err: the failure
 *
 * Return: 0, or the negative errno of the exec.
 */
int perfmon_child_exec(struct perfmon_child *child, struct perfmon_error *err);

/**
 * struct perfmon_thread - a thread that was attached to
 * @pid: its process
 * @tid: the thread
 * @fd: its context
 * @comm: its name at the time
 */
struct perfmon_thread {
	pid_t pid;
	pid_t tid;
	int fd;
	char comm[16];
};

/**
 * struct perfmon_threads - threads that were attached to; all zeros is none
 * @thread: the threads; release with free()
 * @nr: how many
 */
struct perfmon_threads {
	struct perfmon_thread *thread;
	size_t nr;
};

/**
 * enum perfmon_sharing - how running threads get their contexts
 * @PERFMON_SHARED: one following context for all
 * @PERFMON_SEPARATE: one each, which does not follow
 * @PERFMON_SEPARATE_FOLLOWING: one each, which follows. All the threads are
 *	held at once, so that a new one is not counted twice.
 */
enum perfmon_sharing {
	PERFMON_SHARED,
	PERFMON_SEPARATE,
	PERFMON_SEPARATE_FOLLOWING,
};

/**
 * struct perfmon_attach_request - running threads to monitor
 * @pids: processes, with all their threads
 * @tids: single threads
 * @sharing: how many contexts
 * @create: returns a programmed context for a thread, or a negative errno with
 *	the failure described. The contexts are the caller's to close.
 * @data: passed to @create
 */
struct perfmon_attach_request {
	struct perfmon_ids pids;
	struct perfmon_ids tids;
	enum perfmon_sharing sharing;
	int (*create)(pid_t tid, void *data, struct perfmon_error *err);
	void *data;
};

/**
 * perfmon_attach_threads() - attach to running threads and start monitoring
 * @request: which
 * @threads: those that were attached to
 * @err: the failure
 *
 * No thread is left traced, and none loses a signal.
 *
 * Return: 0 or a negative errno.
 */
int perfmon_attach_threads(const struct perfmon_attach_request *request,
			   struct perfmon_threads *threads, struct perfmon_error *err);

/**
 * perfmon_attach_self() - attach to the calling thread, without starting
 * @fd: a programmed context
 * @err: the failure
 *
 * Return: 0 or a negative errno.
 */
int perfmon_attach_self(int fd, struct perfmon_error *err);

/**
 * perfmon_attach_cpu() - attach to a CPU and start monitoring
 * @fd: a programmed context with ``PFM_FL_SYSTEM_WIDE``
 * @cpu: the CPU
 * @err: the failure
 *
 * Return: 0 or a negative errno.
 */
int perfmon_attach_cpu(int fd, int cpu, struct perfmon_error *err);

#ifdef __cplusplus
}
#endif

#endif /* PERFMON_ATTACH_H */

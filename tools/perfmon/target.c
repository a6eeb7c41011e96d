// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <perfmon/syscalls.h>
#include <perfmon/system.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "signals.h"
#include "target.h"
#include "util.h"

/* Exit statuses, as a shell gives them. */
#define EXIT_CANNOT_RUN	126
#define EXIT_NOT_FOUND	127
#define EXIT_SIGNAL	128

static void parse_ids(struct perfmon_ids *ids, const char *text, bool ranges, const char *usage)
{
	if (perfmon_ids_parse(ids, text, ranges))
		die_usage("%s, not '%s'", usage, text);
}

bool target_option(struct target *target, int option, const char *argument)
{
	switch (option) {
	case 'p':
		parse_ids(&target->pids, argument, false, "-p takes process IDs such as 12,34");
		return true;
	case 't':
		parse_ids(&target->tids, argument, false, "-t takes thread IDs such as 12,34");
		return true;
	case 'C':
		parse_ids(&target->cpus, argument, true, "-C takes CPUs such as 0,2-3");
		return true;
	case 'a':
		target->all_cpus = true;
		return true;
	case 'i':
		target->no_inherit = true;
		return true;
	default:
		return false;
	}
}

static void check_cpus(struct target *target)
{
	struct perfmon_ids online = {};
	char list[4096];

	if (perfmon_read_line(list, sizeof(list), "/sys/devices/system/cpu/online") ||
	    perfmon_ids_parse(&online, list, true))
		die("cannot tell which CPUs are online\nRun 'mount -t sysfs none /sys'.");
	if (!target->cpus.nr) {
		target->cpus = online;
		return;
	}
	for (size_t i = 0; i < target->cpus.nr; i++)
		if (!perfmon_ids_has(&online, target->cpus.id[i]))
			die("CPU %d is offline or absent\nThe online CPUs are %s.",
			    target->cpus.id[i], list);
	free(online.id);
}

void target_check(struct target *target, char **argv)
{
	bool threads = target->pids.nr || target->tids.nr;
	bool cpus = target->all_cpus || target->cpus.nr;

	target->argv = *argv ? argv : NULL;
	if (threads && cpus)
		die_usage("monitor either threads (-p, -t) or CPUs (-a, -C), not both");
	if (!threads && !cpus && !target->argv)
		die_usage("nothing to monitor: give a command, -p PID, -t TID, -C CPU or -a");
	if (cpus)
		check_cpus(target);
}

bool target_is_command(const struct target *target)
{
	return !target->pids.nr && !target->tids.nr && !target->cpus.nr;
}

struct opener {
	struct target *target;
	target_create_fn create;
	void *data;
};

static int add_context(struct opener *opener, int cpu, pid_t tid)
{
	struct target *target = opener->target;
	int flags = cpu >= 0 ? PFM_FL_SYSTEM_WIDE : target->no_inherit ? 0 : PFM_FL_FOLLOW;
	int fd = opener->create(flags, opener->data);

	if (fcntl(fd, F_SETFL, O_NONBLOCK))
		die("cannot set up the context: %m");
	target->context = xreallocarray(target->context, target->nr_contexts + 1,
					sizeof(*target->context));
	target->context[target->nr_contexts++] =
		(struct target_context){ .fd = fd, .cpu = cpu, .tid = tid };
	return fd;
}

static int add_thread_context(pid_t tid, void *opener, struct perfmon_error *err)
{
	return add_context(opener, -1, tid);
}

/* Each thread or CPU may need a descriptor. The command keeps the user's limit. */
static struct rlimit inherited_files;

static void raise_file_limit(void)
{
	struct rlimit most;

	if (inherited_files.rlim_max || getrlimit(RLIMIT_NOFILE, &inherited_files))
		return;
	most = (struct rlimit){ inherited_files.rlim_max, inherited_files.rlim_max };
	setrlimit(RLIMIT_NOFILE, &most);
}

static void prepare_command(void)
{
	signals_restore();
	setrlimit(RLIMIT_NOFILE, &inherited_files);
}

static int attach_threads(struct opener *opener, struct perfmon_error *err)
{
	struct target *target = opener->target;
	struct perfmon_attach_request request = {
		.pids = target->pids,
		.tids = target->tids,
		.sharing = target->no_inherit ? PERFMON_SEPARATE :
			   target->per_thread ? PERFMON_SEPARATE_FOLLOWING : PERFMON_SHARED,
		.create = add_thread_context,
		.data = opener,
	};
	int ret = perfmon_attach_threads(&request, &target->threads, err);
	struct target_context *last;

	if (ret)
		return ret;
	/* The last context is spare if its thread died during the attach. */
	last = &target->context[target->nr_contexts - 1];
	if (last->fd != target->threads.thread[target->threads.nr - 1].fd) {
		last->ended = true;
		target->nr_ended++;
	}
	return 0;
}

static int attach(struct opener *opener, struct perfmon_error *err)
{
	struct target *target = opener->target;
	int ret = 0;

	if (target_is_command(target))
		return perfmon_child_attach(&target->child,
					    add_context(opener, -1, target->child.pid), err);
	if (!target->cpus.nr)
		return attach_threads(opener, err);
	for (size_t i = 0; i < target->cpus.nr && !ret; i++)
		ret = perfmon_attach_cpu(add_context(opener, target->cpus.id[i], -1),
					 target->cpus.id[i], err);
	return ret;
}

void target_open(struct target *target, target_create_fn create, void *data)
{
	struct opener opener = { target, create, data };
	int signal_fd = signals_take();
	struct perfmon_error err;

	raise_file_limit();
	target->status = 0;
	if (target->argv && perfmon_child_fork(&target->child, target->argv, prepare_command, &err))
		die_error(&err);
	if (attach(&opener, &err))
		die_error(&err);

	target->polled = xcalloc(target->nr_contexts + 1, sizeof(*target->polled));
	for (size_t i = 0; i < target->nr_contexts; i++)
		target->polled[i] = (struct pollfd){ target->context[i].fd, POLLIN, 0 };
	target->polled[target->nr_contexts] = (struct pollfd){ signal_fd, POLLIN, 0 };
}

void target_start(struct target *target)
{
	struct perfmon_error err;

	if (!target->argv)
		return;
	if (perfmon_child_exec(&target->child, &err)) {
		warning("%s", err.cause);
		exit(err.code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
	}
	target->child_running = true;
}

static void reap_command(struct target *target)
{
	int status;

	if (!target->child_running ||
	    wait4(target->child.pid, &status, WNOHANG, &target->usage) <= 0)
		return;
	target->child_running = false;
	target->done = true;
	if (!WIFSIGNALED(status)) {
		target->status = WEXITSTATUS(status);
	} else if (!target->terminated || WTERMSIG(status) != SIGTERM) {
		target->status = EXIT_SIGNAL + WTERMSIG(status);
		if (!target->interrupted && WTERMSIG(status) != SIGPIPE)
			warning("%s: %s", target->argv[0], strsignal(WTERMSIG(status)));
	}
}

void target_terminate(struct target *target)
{
	if (!target->child_running)
		target->done = true;
	else if (!target->terminated)
		kill(target->child.pid, SIGTERM);
	target->terminated = true;
}

/*
 * The first signal is the command's to act on, and its exit ends the run. If
 * it holds out, a second one ends the run without it.
 */
static void interrupt(struct target *target, int number, bool from_terminal)
{
	if (!target->child_running) {
		target->done = true;
	} else if (target->interrupted) {
		target->done = true;
		target->status = EXIT_SIGNAL + number;
	} else if (!from_terminal) {
		/* A shell starts its background jobs with SIGINT ignored. */
		kill(target->child.pid, signals_ignored(number) ? SIGTERM : number);
	}
	target->interrupted = number;
}

static void read_signals(struct target *target)
{
	bool from_terminal;
	int number;

	while ((number = signals_next(&from_terminal))) {
		if (number == SIGCHLD)
			reap_command(target);
		else
			interrupt(target, number, from_terminal);
	}
}

static void read_messages(struct target *target, size_t index)
{
	struct target_context *context = &target->context[index];
	struct pfarg_msg message;

	while (!context->ended && read(context->fd, &message, sizeof(message)) == sizeof(message)) {
		if (message.type != PFM_MSG_END)
			continue;
		context->ended = true;
		target->polled[index].fd = -1;
		/* A command that is itself monitored has yet to give its status. */
		if (++target->nr_ended == target->nr_contexts && !target_is_command(target))
			target_terminate(target);
	}
}

bool target_wait(struct target *target, __u64 deadline)
{
	__u64 now = now_ns(), left = deadline > now ? deadline - now : 0;
	struct timespec timeout = { left / NSEC_PER_SEC, left % NSEC_PER_SEC };

	if (target->done)
		return false;
	if (ppoll(target->polled, target->nr_contexts + 1, deadline ? &timeout : NULL, NULL) < 0 &&
	    errno != EINTR)
		die("cannot wait for the target: %m");

	if (target->polled[target->nr_contexts].revents)
		read_signals(target);
	for (size_t i = 0; i < target->nr_contexts; i++)
		if (target->polled[i].revents)
			read_messages(target, i);
	return !target->done;
}

void target_stop(struct target *target)
{
	/* This fails only where the CPU has gone, which the status reports. */
	for (size_t i = 0; i < target->nr_contexts; i++)
		if (target->context[i].cpu >= 0)
			perfmon_sys_set_state(target->context[i].fd, 0, PFM_ST_STOP);
}

void target_warn_missed(const struct target *target)
{
	__u64 missed = 0;
	__u32 flags = 0;

	for (size_t i = 0; i < target->nr_contexts; i++) {
		struct pfarg_status status;

		if (perfmon_sys_read(target->context[i].fd, 0, PFM_RW_STATUS, &status,
				     sizeof(status)))
			continue;
		flags |= status.flags;
		missed += status.time_missed;
		if (status.flags & PFM_STATUS_CPU_OFFLINE)
			warning("CPU %d went offline during the run", target->context[i].cpu);
	}
	if (flags & PFM_STATUS_SECURE_EXEC)
		warning("a thread ran a privileged program, and was not monitored from then on");
	if (flags & PFM_STATUS_LOST_THREAD)
		warning("some new threads were not followed, for want of memory or counters");
	if (missed)
		warning("%.3f ms ran without hardware counters\n"
			"A privileged user took them, or the PMU does not cover that CPU.",
			(double)missed / NSEC_PER_MSEC);
}

void target_close(struct target *target)
{
	for (size_t i = 0; i < target->nr_contexts; i++)
		close(target->context[i].fd);
	free(target->context);
	free(target->polled);
	free(target->threads.thread);
	target->context = NULL;
	target->polled = NULL;
	target->threads = (struct perfmon_threads){};
	target->nr_contexts = 0;
	target->nr_ended = 0;
	target->terminated = false;
	target->done = false;
}

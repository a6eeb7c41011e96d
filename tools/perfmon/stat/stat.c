// SPDX-License-Identifier: GPL-2.0
/* pfm stat: runs the target and reads its counters. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "commands.h"
#include "exits.h"
#include "print.h"
#include "replace.h"
#include "util.h"

/* More than threads take to die of a signal. */
#define EXIT_NS		(2 * NSEC_PER_MSEC)

struct stat_run {
	struct stat_options options;
	FILE *out;
	int out_fd;
	struct exit_log exits;
	__u64 start;
	/* The work of attaching to running threads, and what was counted between windows. */
	struct table left_out;
	/* The last read of the contexts, while no window is open. */
	struct table at_close;
	/* The rest of the counts, as of the last read. */
	struct table counts;
	size_t nr_first_threads;
	/* Some thread was not monitored at the start; and at the last read. */
	bool missed_at_start, missed_at_read;
	/* The run has been cut short, and the last read was at its limit. */
	bool cut;
	__u64 nr_intervals;
};

/* A running thread has its own context. Those of a command are yet to come. */
static bool logs_exits(const struct target *target)
{
	return target->per_thread && target_is_command(target);
}

static int create_context(int flags, void *data)
{
	struct stat_run *run = data;
	struct perfmon_error err;
	int fd;

	if (!(flags & PFM_FL_SYSTEM_WIDE))
		flags |= PFM_FL_PUBLISH_ON_READ;
	fd = logs_exits(&run->options.target) ? exit_log_open(&run->exits, flags, &err) :
						perfmon_context_create(flags, NULL, &err);
	if (fd < 0)
		die_error(&err);
	target_limit(&run->options.target, fd);
	if (perfmon_context_program(fd, &run->options.events, &err))
		die_error(&err);
	return fd;
}

static void add_context(struct row *row, int fd, const struct stat_options *options)
{
	/* A thread is never stopped for a read: somebody else may trace it by now. */
	int flags = options->target.cpus.nr ? 0 : PFM_READ_SNAPSHOT;
	struct perfmon_count *counts = xcalloc(options->events.nr, sizeof(*counts));
	struct perfmon_error err;

	if (perfmon_context_read(fd, flags, &options->events, counts, &err))
		die_error(&err);
	for (size_t e = 0; e < options->events.nr; e++)
		count_add(&row->count[e], &counts[e]);
	free(counts);
}

static struct table read_table(const struct stat_run *run)
{
	const struct stat_options *options = &run->options;
	const struct target *target = &options->target;
	struct table table = { .nr_events = options->events.nr, .runs = 1 };
	const struct places *places = &options->places;

	if (target->per_thread && !logs_exits(target)) {
		for (size_t i = 0; i < target->threads.nr; i++) {
			const struct perfmon_thread *thread = &target->threads.thread[i];
			char *label = xasprintf("%s-%d", thread->comm, thread->tid);

			add_context(table_add_row(&table, label, NULL), thread->fd, options);
		}
	} else {
		for (size_t p = 0; p < places->nr; p++)
			table_add_row(&table, xstrdup(places->place[p].label), &places->place[p]);
		if (!places->nr)
			table_add_row(&table, NULL, NULL);
		for (size_t i = 0; i < target->nr_contexts; i++)
			add_context(&table.row[places_find(places, target->context[i].cpu)],
				    target->context[i].fd, options);
	}
	table.elapsed = now_ns() - run->start;
	return table;
}

/* A thread that has a row of its own from the start has missed nothing. */
static void flag_missed_threads(const struct stat_run *run, struct table *table)
{
	for (size_t r = run->options.target.per_thread ? run->nr_first_threads : 0;
	     r < table->nr_rows; r++)
		for (size_t e = 0; e < table->nr_events; e++)
			table->row[r].count[e].flags |= PFM_REGFL_INCOMPLETE;
}

static void window_changed(void *data, bool open, __u64 time)
{
	struct stat_run *run = data;
	struct table now, gap;

	if (!window_is_chosen(&run->options.windows))
		return;
	now = read_table(run);
	if (open) {
		gap = table_since(&now, &run->at_close);
		table_add_run(&run->left_out, &gap);
		table_free(&gap);
	}
	table_free(&run->at_close);
	run->at_close = now;
}

static struct table read_windows(const struct stat_run *run)
{
	const struct windows *windows = &run->options.windows;
	const struct table nothing = {};
	struct table table = window_is_open(windows) || !window_is_chosen(windows) ?
			     read_table(run) : table_since(&run->at_close, &nothing);

	if (windows->nr_edges) {
		table_rebase(&table, &run->left_out);
	} else {
		struct table none = table_since(&table, &table);

		table_free(&table);
		table = none;
	}
	table.elapsed = now_ns() - run->start;
	table.time[TIME_DURATION] = !window_is_chosen(windows) ? table.elapsed :
				    window_overlap(windows, 0, run->start + table.elapsed);
	return table;
}

/* The totals are the last interval's reading, so the intervals add up to them. */
static void update_counts(struct stat_run *run)
{
	struct table now = read_windows(run);

	if (run->options.interval && !run->cut) {
		struct table delta = table_since(&now, &run->counts);

		if (run->missed_at_read)
			flag_missed_threads(run, &delta);
		print_interval(run->out, &run->options, &delta, now.elapsed);
		fflush(run->out);
		table_free(&delta);
		run->nr_intervals++;
	}
	if (run->missed_at_start)
		flag_missed_threads(run, &now);
	run->missed_at_read = run->options.target.threads_missing;
	table_free(&run->counts);
	run->counts = now;
}

static bool intervals_done(const struct stat_run *run)
{
	return run->options.interval_count && run->nr_intervals == run->options.interval_count;
}

/* Intervals end on a grid from the start, so that delays do not add up. */
static __u64 next_interval(const struct stat_run *run)
{
	__u64 interval = run->options.interval;

	if (!interval)
		return 0;
	return run->start + (run->counts.elapsed / interval + 1) * interval;
}

static void watch(struct stat_run *run)
{
	__u64 timeout = run->options.timeout ? run->start + run->options.timeout : 0;
	struct target *target = &run->options.target;
	struct windows *windows = &run->options.windows;
	__u64 tick = next_interval(run);

	while (target_wait_for(target, window_deadline(windows, earlier_time(tick, timeout)),
			       window_fd(windows))) {
		bool timed_out = !window_update(windows) || (timeout && now_ns() >= timeout);

		exit_log_drain(&run->exits);
		if (timed_out || (tick && now_ns() >= tick))
			update_counts(run);
		if (timed_out || intervals_done(run)) {
			run->cut = true;
			break;
		}
		tick = next_interval(run);
	}
}

/* Threads get their rows by exiting. That is worth a later read if it is all that they did. */
static bool has_barely_run(const struct stat_run *run)
{
	struct table now = read_table(run);
	__u64 ran = 0;

	/* An event may cover only one type of core. */
	for (size_t e = 0; e < now.nr_events; e++)
		ran = MAX(ran, now.row->count[e].time_enabled -
			       run->counts.row->count[e].time_enabled);
	table_free(&now);
	return ran < EXIT_NS;
}

/* The counts are those at the limit, however long the command takes to end. */
static void see_command_out(struct stat_run *run)
{
	struct target *target = &run->options.target;
	size_t exits = run->exits.nr;

	target_terminate(target);
	while (target_wait(target, 0))
		exit_log_drain(&run->exits);
	exit_log_drain(&run->exits);
	if (logs_exits(target) && has_barely_run(run))
		update_counts(run);
	else
		exit_log_truncate(&run->exits, exits);
}

static __u64 nanoseconds(const struct timeval *time)
{
	return time->tv_sec * NSEC_PER_SEC + time->tv_usec * NSEC_PER_USEC;
}

/* Opened first, so that a bad path costs no run. Not yet emptied, for the converse. */
static void open_output(struct stat_run *run)
{
	const struct stat_options *options = &run->options;

	if (options->output) {
		refuse_recording(options->output, "Give the counts another name.");
		run->out_fd = open(options->output, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC,
				   0666);
		if (run->out_fd < 0)
			die("cannot write %s: %m", options->output);
	} else {
		run->out_fd = fcntl(options->output_fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		if (run->out_fd < 0)
			die("cannot write to descriptor %d: %m", options->output_fd);
		if ((fcntl(run->out_fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
			die("cannot write to descriptor %d: it is read-only", options->output_fd);
	}
	run->out = open_stream(run->out_fd);
}

static void empty_output(const struct stat_run *run)
{
	/* EINVAL is for a device or a pipe. */
	if (run->options.output && !run->options.append && ftruncate(run->out_fd, 0) &&
	    errno != EINVAL)
		warning("cannot empty %s, so adding to it: %m", run->options.output);
}

static void run_once(struct stat_run *run, bool first)
{
	struct windows *windows = &run->options.windows;
	struct target *target = &run->options.target;

	target->repeated = !first;
	target_open(target, create_context, run);
	if (target->repeated && target->interrupted) {
		target_close(target);
		return;
	}
	run->missed_at_start = target->threads_missing;
	run->missed_at_read = target->threads_missing;
	run->cut = false;
	run->start = now_ns();
	run->nr_first_threads = target->threads.nr;
	if (target->pids.nr || target->tids.nr || window_is_chosen(windows)) {
		run->at_close = read_table(run);
		table_add_run(&run->left_out, &run->at_close);
	}
	window_begin(windows);
	target_start(target);
	if (first)
		empty_output(run);
	watch(run);

	target_stop(target);
	if (run->cut) {
		see_command_out(run);
	} else {
		exit_log_drain(&run->exits);
		update_counts(run);
	}
	window_end(windows);
	run->counts.elapsed = run->counts.time[TIME_DURATION];
	table_free(&run->left_out);
	table_free(&run->at_close);
	run->counts.time[TIME_USER] = nanoseconds(&target->usage.ru_utime);
	run->counts.time[TIME_SYSTEM] = nanoseconds(&target->usage.ru_stime);
	run->counts.no_usage = target->child_running;
	if (logs_exits(target))
		exit_log_split(&run->exits, &run->options.events, &run->counts);
	target_warn_missed(target);
	target_close(target);
}

int cmd_stat(int argc, char **argv)
{
	struct stat_run run = {};
	struct stat_options *options = &run.options;
	struct table total = {};
	int status = 0;

	stat_parse_options(options, argc, argv);
	options->windows.changed = window_changed;
	options->windows.data = &run;
	open_output(&run);
	do {
		run_once(&run, !total.runs);
		/* A run that was cut short would spoil the mean of whole ones. */
		if (!options->target.interrupted || !total.runs) {
			table_add_run(&total, &run.counts);
			columns_add_run(&options->columns, &total, &run.counts, options->scale);
		}
		table_free(&run.counts);
		status = options->target.status ?: status;
	} while (total.runs != options->repeat && !options->target.interrupted);

	print_totals(run.out, options, &total);
	close_output(run.out, options->output ?: "the counts");
	table_free(&total);
	stat_free_options(options);
	return status;
}

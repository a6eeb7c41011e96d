// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <perfmon/context.h>
#include <perfmon/syscalls.h>
#include <perfmon/system.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "existing.h"
#include "formats.h"
#include "mapped.h"
#include "recorder.h"
#include "replace.h"
#include "signals.h"
#include "sizes.h"
#include "stamps.h"
#include "util.h"

/* The reader is woken when this part of a ring is full, to leave it time. */
#define WATERMARK_PART		4
/* At most this much is not yet in the file, should pfm be killed. */
#define FLUSH_NS		(500 * NSEC_PER_MSEC)

static int create_with_rings(struct recorder *recorder, int flags)
{
	struct pfm_ring_arg *ring = &recorder->ring;
	struct perfmon_error err;
	int fd;

	flags |= PFM_FL_PUBLISH_ON_READ;
	flags |= recorder->plan.user_events ? PFM_FL_USER_EVENTS : 0;
	/* The user may have locked other memory, of which the budget knows nothing. */
	do {
		ring->watermark = ring->data_size / WATERMARK_PART;
		fd = perfmon_context_create(flags, ring, &err);
	} while (fd == -ENOMEM && sizes_shrink(recorder, ring));
	if (fd < 0)
		die_error(&err);
	return fd;
}

static void add_marker(int fd, const struct pfarg_marker *marker)
{
	int err = -perfmon_sys_write(fd, 0, PFM_RW_MARKER, marker, sizeof(*marker));

	if (err && access(PERFMON_SYSFS "/markers", F_OK))
		die("this kernel was built without markers");
	if (err == ENOENT)
		die("no marker matches '%s'\n'pfm list markers' shows them.", marker->pattern);
	if (err == EPERM || err == EACCES)
		die("no permission for markers, which show what the kernel does\n%s",
		    "Run as root or with CAP_PERFMON, or set kernel.perf_event_paranoid to -1.");
	if (err)
		die("cannot subscribe to the marker '%s': %s", marker->pattern, strerror(err));
}

static int create_context(int flags, void *data)
{
	struct recorder *recorder = data;
	int fd = create_with_rings(recorder, flags);
	struct perfmon_error err;

	target_limit(&recorder->target, fd);
	recorder->rings = xreallocarray(recorder->rings, recorder->nr_rings + 1,
					sizeof(*recorder->rings));
	if (perfmon_context_program(fd, &recorder->plan.events, &err) ||
	    perfmon_rings_map(&recorder->rings[recorder->nr_rings++], fd, &err))
		die_error(&err);
	if (recorder->plan.trace.unit) {
		trace_program(&recorder->plan.trace, fd);
		copier_add_areas(&recorder->copier, &recorder->rings[recorder->nr_rings - 1]);
	}
	for (size_t i = 0; i < recorder->nr_markers; i++)
		add_marker(fd, &recorder->markers[i]);
	return fd;
}

static bool is_left_out(const struct recorder *recorder, const struct perfmon_record *record)
{
	return (record->type == PFM_RECORD_MARKER || record->type == PFM_RECORD_USER_EVENT) &&
	       !window_contains(&recorder->windows, record->time);
}

static bool is_counted_sample(const struct recorder *recorder, const struct perfmon_record *record)
{
	/* The identifiers of the sampled events count from 1. */
	return record->type == PERF_RECORD_SAMPLE && !(record->misc & PFM_RECORD_MISC_WAIT) &&
	       !recorder->attaching && record->id - 1 < recorder->plan.nr_sampled;
}

static void count_sample(struct recorder *recorder, size_t index,
			 const struct perfmon_record_sample *sample)
{
	bool by_pmd = recorder->plan.events.event[index].kind != PERFMON_DRIVEN;

	shortfall_add_sample(&recorder->totals[index], sample->period, by_pmd ? sample->weight : 0);
}

static int copy_record(const struct perf_event_header *raw, void *data)
{
	struct recorder *recorder = data;
	const struct perfmon_layout layout = {
		.sz = sizeof(layout),
		.sample_type = recorder->ring.sample_type,
		.read_format = PERFMON_RING_READ_FORMAT,
		.user_regs = recorder->ring.user_regs,
		.branches = recorder->plan.branches,
	};
	struct perfmon_record record = { .sz = sizeof(record) };
	int ret = perfmon_record_decode(&layout, raw, raw->size, &record);

	if (ret < 0)
		return ret;
	if (is_left_out(recorder, &record))
		return 0;
	if (is_counted_sample(recorder, &record))
		count_sample(recorder, record.id - 1, &record.sample);
	recorder->has_addresses |= record.sample.addr;
	if (record.type == PERF_RECORD_LOST)
		recorder->lost_reported += record.lost.count;
	if (record.type == PERF_RECORD_MMAP2 && !(record.misc & PERF_RECORD_MISC_MMAP_DATA))
		stamp_mapping(&recorder->writer, &record);
	if (record.type == PERF_RECORD_AUX)
		copier_add_chunk(&recorder->copier, recorder->draining,
				 &recorder->rings[recorder->draining], raw);
	else if (record.type == PFM_RECORD_CRASH)
		flight_add_crash(&recorder->flight, &record);
	else if (record.type == PERF_RECORD_SAMPLE)
		live_add_sample(&recorder->live, raw, record.time);
	else
		writer_add(&recorder->writer, raw);
	return 0;
}

static void drain_rings(void *data)
{
	struct recorder *recorder = data;
	struct data_summary *summary = &recorder->writer.summary;
	__u64 before = now_ns();

	copier_look(&recorder->copier);
	summary->lost = 0;
	for (size_t i = 0; i < recorder->nr_rings; i++) {
		recorder->draining = i;
		if (perfmon_rings_drain(&recorder->rings[i], copy_record, recorder))
			die("a ring is corrupt; %s has what came before", recorder->path);
		summary->lost += perfmon_rings_lost(&recorder->rings[i]);
	}
	flight_update(&recorder->flight, before);
}

static void describe_threads(struct recorder *recorder)
{
	record_threads(&recorder->writer, &recorder->target, recorder->nr_described_threads);
	recorder->nr_described_threads = recorder->target.threads.nr;
}

static void copy_rings(struct recorder *recorder)
{
	__u64 before = now_ns();

	/* A thread that could not be stopped at first may have joined. */
	if (recorder->target.threads.nr > recorder->nr_described_threads)
		describe_threads(recorder);
	drain_rings(recorder);
	live_replay(&recorder->live, before);
	writer_end_round(&recorder->writer);
}

/* Adds the sampled events' counts to their totals, or with a @sign of -1 takes them away. */
static void add_counts(struct recorder *recorder, int sign)
{
	const struct plan *plan = &recorder->plan;
	struct perfmon_count *counts = xcalloc(plan->events.nr, sizeof(*counts));

	for (size_t i = 0; i < recorder->target.nr_contexts && plan->nr_sampled; i++) {
		if (perfmon_context_read(recorder->target.context[i].fd, PFM_READ_SNAPSHOT,
					 &plan->events, counts, NULL))
			continue;
		for (size_t e = 0; e < plan->nr_sampled; e++) {
			recorder->totals[e].told.count += sign * counts[e].value;
			recorder->totals[e].time += sign * counts[e].time_counted;
		}
	}
	free(counts);
}

static void tell_shortfalls(struct recorder *recorder)
{
	const struct plan *plan = &recorder->plan;
	const struct data_events events = { .events = plan->described, .nr = plan->nr_described };

	for (size_t e = 0; e < plan->nr_sampled; e++) {
		const struct perfmon_event *event = &plan->events.event[e];
		struct data_shortfall *totals = &recorder->totals[e].told;
		char *sentence;

		/* This clock counts the kernel's time too, and is meant to leave that unsampled. */
		if (event->kind == PERFMON_SOFTWARE && event->pmc == PFM_TASK_CLOCK_USER_ONLY)
			continue;
		if (!shortfall_matters(&recorder->totals[e], &plan->described[e].attr,
				       recorder->writer.summary.lost))
			continue;
		totals->id = e + 1;
		writer_envelope(&recorder->writer, DATA_RECORD_SHORTFALL, totals, sizeof(*totals));
		sentence = shortfall_text(totals, &events);
		warning("%s", sentence);
		free(sentence);
	}
}

static void note_status(struct recorder *recorder)
{
	struct data_summary *summary = &recorder->writer.summary;
	const struct target *target = &recorder->target;
	struct pfarg_status status;

	for (size_t i = 0; i < target->nr_contexts; i++) {
		if (perfmon_sys_read(target->context[i].fd, 0, PFM_RW_STATUS, &status,
				     sizeof(status)))
			continue;
		summary->status |= status.flags;
		summary->throttles += status.throttles;
		summary->time_missed += status.time_missed;
	}
}

/* The kernel reports a loss with the next record that fits, and there may be none. */
static void record_last_loss(struct recorder *recorder)
{
	const struct writer_trailer trailer = {
		.pid = DATA_KERNEL_PID,
		.tid = DATA_KERNEL_PID,
		.time = now_ns(),
	};
	const __u64 fields[] = { 0, recorder->writer.summary.lost - recorder->lost_reported };

	if (recorder->writer.summary.lost > recorder->lost_reported)
		writer_synthesize(&recorder->writer, PERF_RECORD_LOST, 0, fields, sizeof(fields),
				  NULL, &trailer);
}

static void open_file(struct recorder *recorder)
{
	const struct plan *plan = &recorder->plan;
	struct writer *writer = &recorder->writer;
	struct cursor tracing = formats_collect(plan->described, plan->nr_described);
	int fd = recorder->path ? replace_open(recorder->path, OUTPUT_RECORDING) : -1;

	if (recorder->path && lseek(fd, 0, SEEK_CUR) < 0)
		die("cannot record to %s: it is a pipe or a terminal", recorder->path);
	writer_open(writer, fd, plan->described, plan->nr_described, tracing);
	/* A flight recorder writes trace long after the mappings of its time. */
	writer->unordered = plan->trace.keep;
	live_open(&recorder->live, plan, writer, &recorder->windows, tracing);
	if (plan->off_cpu)
		writer_label(writer, plan->nr_described, DATA_WAIT_EVENT, NULL);
	for (size_t i = 0; i < plan->events.nr; i++)
		writer_label(writer, plan->events.event[i].pmd.reg_smpl_eventid,
			     plan->events.event[i].name, NULL);
	if (plan->trace.unit)
		trace_write_info(&plan->trace, writer);
	if (recorder->nr_markers)
		record_marker_formats(writer);
	record_kernel_build(writer);
	if (plan_samples_kernel(plan))
		record_kernel(writer);
	writer_end_round(writer);
	if (writer_failed(writer))
		die("cannot write %s: %s", recorder->path, strerror(writer->summary.error));
}

static void record_window(void *data, bool open, __u64 time)
{
	const struct data_window window = { time, open };
	struct recorder *recorder = data;

	if (recorder->plan.switches || window_is_chosen(&recorder->windows))
		writer_envelope(&recorder->writer, DATA_RECORD_WINDOW, &window, sizeof(window));
}

bool recorder_step(struct recorder *recorder, __u64 deadline, int fd)
{
	struct target *target = &recorder->target;

	deadline = earlier_time(deadline, recorder->flight.due);
	if (!target_wait_for(target, earlier_time(deadline, now_ns() + FLUSH_NS), fd))
		return false;
	if (target->prompted)
		flight_request(&recorder->flight);
	target->prompted = false;
	copy_rings(recorder);
	return true;
}

/* A full disk ends the recording, but it is no reason to kill the user's program. */
static void follow_target(struct recorder *recorder)
{
	struct windows *windows = &recorder->windows;
	struct target *target = &recorder->target;

	while (!writer_failed(&recorder->writer) && window_update(windows))
		if (!recorder_step(recorder, window_deadline(windows, 0), window_fd(windows)))
			return;
	if (!writer_failed(&recorder->writer))
		window_end(windows);
	if (writer_failed(&recorder->writer) && target_is_command(target))
		warning("cannot write %s: %s; the command runs on, unrecorded", recorder->path,
			strerror(recorder->writer.summary.error));
	else
		target_terminate(target);
	while (recorder_step(recorder, 0, -1))
		;
}

void recorder_start(struct recorder *recorder)
{
	struct target *target = &recorder->target;
	const struct plan *plan = &recorder->plan;

	recorder->ring = (struct pfm_ring_arg){
		.sample_type = plan->ring_sample_type,
		.id = 1,
		.flags = plan_ring_flags(plan) | trace_ring_flags(&plan->trace),
		.user_regs = plan->user_regs,
		.stack_size = plan->stack_size,
	};
	recorder->copier = (struct copier){ .event = &plan->trace, .writer = &recorder->writer };
	recorder->flight.copier = &recorder->copier;
	if (plan->trace.keep)
		signals_take_prompt();
	sizes_choose(recorder, &recorder->ring);
	open_file(recorder);
	record_window(recorder, false, now_ns());
	recorder->totals = xcalloc(plan->nr_sampled, sizeof(*recorder->totals));
	recorder->attaching = !target_is_command(target);
	target->while_attaching = drain_rings;
	target_open(target, create_context, recorder);
	/* Only now, so that the command does not inherit it. */
	signal(SIGXFSZ, SIG_IGN);
	describe_threads(recorder);
	if (target->threads_missing)
		recorder->writer.summary.status |= PFM_STATUS_LOST_THREAD;
	drain_rings(recorder);
	if (recorder->attaching)
		add_counts(recorder, -1);
	recorder->attaching = false;
	recorder->windows.changed = record_window;
	recorder->windows.data = recorder;
	window_begin(&recorder->windows);
	target_start(target);
	replace_commit();
}

void recorder_finish(struct recorder *recorder, char *const *argv)
{
	struct target *target = &recorder->target;

	target_stop(target);
	note_status(recorder);
	add_counts(recorder, 1);
	target_warn_missed(target);
	/* After the close, no thread adds to the rings. */
	target_close(target);
	window_end(&recorder->windows);
	copy_rings(recorder);
	flight_finish(&recorder->flight);
	live_finish(&recorder->live);
	record_last_loss(recorder);
	tell_shortfalls(recorder);
	writer_close(&recorder->writer, argv);
	if (recorder->keeps_files)
		keep_mapped_files(&recorder->live.machine, recorder->cache,
				  recorder->plan.trace.unit);
	recorder->path = replace_locate(recorder->path);
	if (recorder->writer.disturbed)
		die("another program wrote to %s during the recording, so it is damaged",
		    recorder->path);
}

void recorder_run(struct recorder *recorder, char *const *argv)
{
	recorder_start(recorder);
	follow_target(recorder);
	recorder_finish(recorder, argv);
}

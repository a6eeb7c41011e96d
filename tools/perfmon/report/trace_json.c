// SPDX-License-Identifier: GPL-2.0
/* Writes the Trace Event format. Events go out one by one, so memory does not grow. */
#include <search.h>
#include <stdlib.h>

#include "clocks.h"
#include "data/access.h"
#include "hit.h"
#include "marker.h"
#include "numbered.h"
#include "regions.h"
#include "symbols/variables.h"
#include "syscalls.h"
#include "trace/replay.h"
#include "util.h"
#include "views.h"

/* The CPUs are shown as the threads of a process, whose number no real one has. */
#define CPUS_PID	0x7f000000
/* Likewise, this is added to a thread's number for a second track. */
#define CALLS_TID	0x40000000

struct trace {
	struct input *input;
	struct regions regions;
	struct syscalls syscalls;
	struct clocks clocks;
	/* The CPUs whose tracks have been named. */
	void *cpus;
	struct trace_replay replay;
	/* Calls are on tracks of their own, and these threads' have been named. */
	bool calls_apart;
	void *call_tracks;
	__u64 nr_events;
};

static void set_text(struct json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, text_json(text));
}

static void set_number(struct json_object *object, const char *key, __u64 number)
{
	json_object_object_add(object, key, json_object_new_uint64(number));
}

/* The format counts in microseconds. The digits are given so that none is rounded. */
static void set_time(struct json_object *object, const char *key, __u64 ns)
{
	char *digits = xasprintf("%llu.%03llu", ns / NSEC_PER_USEC, ns % NSEC_PER_USEC);

	json_object_object_add(object, key, json_object_new_double_s(ns / 1e3, digits));
	free(digits);
}

static void set_count(struct trace *trace, struct json_object *args, __u64 id, __u64 value)
{
	char *key = text_printable(counter_name(&trace->input->reader, id));

	set_number(args, key, value);
	free(key);
}

/* It takes over @name and @args. */
static struct json_object *new_event(const struct record *record, const char *phase,
				     const char *category, struct json_object *name,
				     struct json_object *args)
{
	struct json_object *event = must(json_object_new_object());

	json_object_object_add(event, "name", name);
	set_text(event, "cat", category);
	set_text(event, "ph", phase);
	set_time(event, "ts", record->time);
	set_number(event, "pid", record->pid);
	set_number(event, "tid", record->tid);
	if (args)
		json_object_object_add(event, "args", args);
	return event;
}

static void emit(struct trace *trace, struct json_object *event)
{
	fputs(trace->nr_events++ ? ",\n" : "\n", trace->input->out);
	json_print(trace->input->out, event);
}

static void emit_instant(struct trace *trace, const struct record *record, const char *category,
			 struct json_object *name, struct json_object *args)
{
	struct json_object *event = new_event(record, "i", category, name, args);

	set_text(event, "s", "t");
	emit(trace, event);
}

static void emit_slice(struct trace *trace, const struct record *start, __u64 end,
		       const char *category, const char *name, struct json_object *args)
{
	struct json_object *event = new_event(start, "X", category, text_json(name), args);

	set_time(event, "dur", end - start->time);
	emit(trace, event);
}

/* A thread's slices must nest, so a region that overlaps another gets a track of its own. */
static void emit_overlapping(struct trace *trace, const struct region_call *call,
			     struct json_object *args)
{
	struct json_object *ends[] = {
		new_event(call->begin, "b", "region", text_json(call->name), args),
		new_event(call->end, "e", "region", text_json(call->name), NULL),
	};
	__u64 id = trace->nr_events;

	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		set_number(ends[i], "id", id);
		emit(trace, ends[i]);
	}
}

static void emit_region(const struct region_call *call, void *arg)
{
	struct json_object *args;
	struct trace *trace = arg;
	__u64 delta;

	if (!call->wanted)
		return;
	args = json_object_new_object();
	if (!call->begin || !call->end) {
		set_text(args, "status", call->begin ? "never ended" : "never began");
		emit_instant(trace, call->begin ?: call->end, "region", text_json(call->name),
			     args);
		return;
	}
	for (size_t i = 0; region_delta(call, i, &delta); i++)
		set_count(trace, args, call->end->counts.values[i].id, delta);
	if (call->doubts)
		set_text(args, "status", call->doubts & REGION_LOSS ? "records lost meanwhile" :
			 "counted part of the time");
	if (call->overlaps)
		return emit_overlapping(trace, call, args);
	emit_slice(trace, call->begin, call->end->time, "region", call->name, args);
}

static void emit_marker(struct trace *trace, const struct record *record)
{
	const struct reader *reader = &trace->input->reader;

	if (input_wants(trace->input, record))
		emit_instant(trace, record, "marker", text_json(marker_name(reader, record)),
			     marker_json(reader, record));
}

static void emit_syscall(const char *name, const struct record *entry, const struct record *exit,
			 void *arg)
{
	struct json_object *args, *result;
	struct trace *trace = arg;

	if (!name)
		return emit_marker(trace, entry ?: exit);
	if (!input_wants(trace->input, entry) && !input_wants(trace->input, exit))
		return;
	args = marker_json(&trace->input->reader, entry);
	result = marker_json(&trace->input->reader, exit);
	json_object_object_add(args, "result",
			       json_object_get(json_object_object_get(result, "result")));
	json_object_put(result);
	emit_slice(trace, entry, exit->time, "syscall", name, args);
}

static void emit_name(struct trace *trace, const struct record *record, const char *what,
		      const char *name)
{
	struct json_object *args = json_object_new_object();

	set_text(args, "name", name);
	emit(trace, new_event(record, "M", "__metadata", text_json(what), args));
}

static void name_cpu(struct trace *trace, const struct record *track, __u32 cpu)
{
	char *name;

	if (numbered_find(&trace->cpus, cpu))
		return;
	if (!trace->cpus)
		emit_name(trace, track, "process_name", "CPUs");
	numbered_get(&trace->cpus, cpu, sizeof(cpu));
	name = xasprintf("CPU %u", cpu);
	emit_name(trace, track, "thread_name", name);
	free(name);
}

/* A thread's time on a CPU crosses its system calls, so that goes on the CPU's track. */
static void emit_span(const struct span *span, void *arg)
{
	struct record start = { .pid = span->pid, .tid = span->tid, .time = span->from };
	struct trace *trace = arg;
	struct json_object *args;

	if (span->state != THREAD_RUNS)
		return emit_slice(trace, &start, span->to, "off-cpu",
				  span->state == THREAD_WAITS ? "waiting" : "preempted", NULL);
	args = json_object_new_object();
	set_number(args, "pid", span->pid);
	set_number(args, "tid", span->tid);
	set_number(args, "cpu", span->cpu);
	start.pid = CPUS_PID;
	start.tid = CPUS_PID + 1 + span->cpu;
	name_cpu(trace, &start, span->cpu);
	emit_slice(trace, &start, span->to, "cpu", machine_comm(&trace->input->machine, span->tid),
		   args);
}

/* Slices must nest, and a region or a wait does not with the calls that it begins and ends in. */
static bool has_other_slices(struct reader *reader)
{
	return has_switches(reader) || reader_has(reader, PFM_RECORD_USER_EVENT) ||
	       reader_has(reader, PFM_RECORD_MARKER);
}

static struct record call_track(struct trace *trace, const struct call_thread *thread, __u64 time)
{
	struct record track = { .pid = thread->pid, .tid = thread->tid, .time = time };
	char *name;

	if (!trace->calls_apart)
		return track;
	track.tid += CALLS_TID;
	if (numbered_find(&trace->call_tracks, track.tid))
		return track;
	numbered_get(&trace->call_tracks, track.tid, sizeof(track.tid));
	name = xasprintf("calls of %s %u", machine_comm(&trace->input->machine, thread->tid),
			 thread->tid);
	emit_name(trace, &track, "thread_name", name);
	free(name);
	return track;
}

static void emit_call(const struct call_thread *thread, const struct open_call *call, bool ended,
		      void *arg)
{
	bool began = call->origin != STEP_START;
	struct json_object *args;
	struct trace *trace = arg;
	struct record start;

	if (!filter_frame(&trace->input->filter, &call->function))
		return;
	start = call_track(trace, thread, call->since);
	args = json_object_new_object();
	set_text(args, "object", call->function.object);
	set_number(args, "depth", call - thread->stack);
	if (!began || !ended)
		set_text(args, "status", began ? "never ended" :
			 ended ? "never began" : "never began or ended");
	emit_slice(trace, &start, thread->now, "call", call->function.label, args);
}

static void emit_gap(const struct call_thread *thread, const struct call_step *step, void *arg)
{
	struct record gap;

	if (step->kind != STEP_GAP)
		return;
	gap = call_track(arg, thread, thread->now);
	emit_instant(arg, &gap, "loss", text_json("gap in the trace"), NULL);
}

static struct json_object *stack_json(struct machine *machine, const struct record *sample)
{
	struct json_object *stack = json_object_new_array();
	size_t depth = machine_unwind(machine, sample);

	for (size_t i = 0; i < depth; i++)
		json_object_array_add(stack, text_json(machine->stack[i].function));
	return stack;
}

static void emit_hit(struct trace *trace, const struct record *hit)
{
	struct json_object *args = hit_json(hit);

	/* No field has a space in its name. */
	if (hit->sample.nr_chain)
		json_object_object_add(args, "call stack", stack_json(&trace->input->machine, hit));
	emit_instant(trace, hit, "tracepoint", text_json(hit->event->name), args);
}

static void emit_sample(struct trace *trace, const struct record *sample)
{
	struct machine *machine = &trace->input->machine;
	struct json_object *args = json_object_new_object(), *stack = stack_json(machine, sample);
	const struct access access = access_of(sample);

	set_text(args, "event", sample->event->name);
	set_number(args, "period", sample->sample.period);
	set_text(args, "object", machine->stack[0].object);
	json_object_object_add(args, "stack", stack);
	if (access.has_address) {
		json_object_object_add(args, "address", json_address(access.address));
		set_text(args, "variable",
			 machine_variable(machine, sample->pid, access.address).name);
	}
	if (access.operation) {
		set_text(args, "level", level_names[access.level]);
		set_number(args, "latency", access.latency);
	}
	emit_instant(trace, sample, "sample", text_json(machine->stack[0].function), args);
}

static void emit_user_event(struct trace *trace, const struct record *record)
{
	const struct perfmon_record_payload *payload = &record->payload;
	struct json_object *args, *bytes;
	__u32 type = record->payload.type;

	if (type == PFM_EVENT_REGION_BEGIN || type == PFM_EVENT_REGION_END)
		return;
	args = json_object_new_object();
	for (size_t i = 0; i < record->counts.nr; i++)
		set_count(trace, args, record->counts.values[i].id, record->counts.values[i].value);
	if (type == PFM_EVENT_MARK)
		return emit_instant(trace, record, "mark",
				    text_json_n(payload->bytes, payload->size), args);
	bytes = json_object_new_array();
	for (size_t i = 0; i < payload->size; i++)
		json_object_array_add(bytes, json_object_new_int((unsigned char)payload->bytes[i]));
	set_number(args, "type", type);
	json_object_object_add(args, "payload", bytes);
	emit_instant(trace, record, "event", text_json("event"), args);
}

/* A thread needs its name even if it got it outside the time that is shown. */
static void emit_names(struct trace *trace, const struct record *record)
{
	struct machine *machine = &trace->input->machine;

	if (!filter_thread(&trace->input->filter, machine, record->pid, record->tid))
		return;
	emit_name(trace, record, "thread_name", machine_comm(machine, record->tid));
	if (record->pid == record->tid)
		emit_name(trace, record, "process_name", machine_comm(machine, record->tid));
}

static void emit_record(const struct record *record, void *arg)
{
	struct trace *trace = arg;
	struct json_object *args;

	if (trace_replay_add(&trace->replay, record) && trace->replay.kind == TRACE_ETM)
		trace->calls_apart = has_other_slices(&trace->input->reader);
	regions_update(&trace->regions, record);
	clocks_update(&trace->clocks, record);
	if (syscalls_update(&trace->syscalls, record))
		return;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		if (data_is_tracepoint(record->event))
			emit_hit(trace, record);
		else
			emit_sample(trace, record);
		break;
	case PFM_RECORD_USER_EVENT:
		if (input_wants(trace->input, record))
			emit_user_event(trace, record);
		break;
	case PFM_RECORD_MARKER:
		emit_marker(trace, record);
		break;
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
		emit_names(trace, record);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		args = json_object_new_object();
		set_number(args, "records", record->lost.count);
		emit_instant(trace, record, "loss", text_json("lost"), args);
		break;
	case PERF_RECORD_THROTTLE:
		emit_instant(trace, record, "loss", text_json("throttled"), NULL);
		break;
	}
}

void view_trace_json(struct input *input)
{
	struct trace trace = {
		.input = input,
		.regions.input = input,
		.regions.handle = emit_region,
		.regions.arg = &trace,
		.syscalls = { .input = input, .handle = emit_syscall, .arg = &trace },
		.clocks = { .input = input, .handle = emit_span, .arg = &trace },
		.replay.input = input,
		.replay.calls = { &input->machine, emit_gap, emit_call, &trace },
		.replay.timed = true,
	};

	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", input->out);
	regions_start(&trace.regions);
	input_walk(input, emit_record, &trace);
	regions_finish(&trace.regions);
	syscalls_finish(&trace.syscalls);
	clocks_finish(&trace.clocks);
	trace_replay_end(&trace.replay);
	tdestroy(trace.call_tracks, free);
	tdestroy(trace.cpus, free);
	fputs("\n],\"otherData\":", input->out);
	json_print(input->out, input_json(input));
	fputs("}\n", input->out);
	input_print_losses(input, stderr);
}

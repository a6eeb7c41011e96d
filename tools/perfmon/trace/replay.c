// SPDX-License-Identifier: GPL-2.0
/*
 * Decodes a recording's hardware trace as it is replayed.
 *
 * The bytes come in AUXTRACE records, which have no time. Each chunk of them is
 * decoded when its PERF_RECORD_AUX comes up, with what was mapped by then. It is
 * that record's thread's, but for SPE samples whose context ID names another.
 */
#include <stdlib.h>

#include "etm_replay.h"
#include "util.h"

static struct cursor body_of(const struct record *record)
{
	return (struct cursor){
		.at = (const char *)(record->raw + 1),
		.left = record->raw->size - sizeof(*record->raw),
	};
}

/* The ID 0 is the idle thread's, which never runs in user mode. */
static const struct thread *thread_of(struct machine *machine, const struct spe_sample *sample)
{
	if (!sample->has_context || (!sample->context && !sample->el))
		return NULL;
	return tasks_find_thread(&machine->tasks, sample->context);
}

static void add_sample(struct trace_replay *replay, const struct record *chunk,
		       const struct spe_sample *spe)
{
	struct input *input = replay->input;
	const struct thread *thread = thread_of(&input->machine, spe);
	struct trace_sample sample = { .access = spe_access(spe, replay->neoverse) };
	struct record origin = *chunk;

	if (thread) {
		origin.pid = thread->process->pid;
		origin.tid = thread->tid;
	}
	if (!filter_record(&input->filter, &input->machine, &origin))
		return;
	origin.time = trace_clock_ns(&replay->clock, spe->timestamp) ?: chunk->time;
	sample.frame = machine_locate_ip(&input->machine, origin.pid, spe->pc);
	if (filter_frame(&input->filter, &sample.frame))
		replay->listener.sample(&origin, &sample, replay->listener.arg);
}

static void decode_spe(struct trace_replay *replay, const struct record *chunk, const void *bytes)
{
	struct spe_reader reader = { .data = bytes, .size = chunk->aux.size };
	struct spe_sample sample;

	while (spe_next(&reader, &sample))
		add_sample(replay, chunk, &sample);
	replay->damaged += reader.damaged;
	replay->dropped += reader.dropped;
}

/* perf's own recordings of a thread do not say. */
static __u32 cpu_of_chunk(const struct record *record)
{
	const struct aux_record *aux = (const void *)record->raw;

	return record->cpu == PERFMON_NO_CPU && aux->header.size == sizeof(*aux) ?
	       aux->trailer.reserved : record->cpu;
}

static void add_chunk(struct trace_replay *replay, const struct record *record)
{
	struct input *input = replay->input;
	struct record origin = *record;
	const void *bytes = NULL;

	trace_count(&replay->totals, record->aux.size, record->aux.flags);
	origin.cpu = cpu_of_chunk(record);
	origin.event = replay->event;
	/* SPE's samples pass the filter one by one, as each may be another thread's. */
	if (record->aux.size && (replay->kind == TRACE_SPE ||
				 filter_record(&input->filter, &input->machine, &origin))) {
		bytes = pieces_find(&replay->pieces, record);
		replay->undecoded += !bytes;
	}
	if (replay->kind == TRACE_ETM)
		etm_replay_chunk(replay, &origin, bytes);
	else if (bytes && replay->listener.sample)
		decode_spe(replay, &origin, bytes);
}

static void read_info(struct trace_replay *replay, const struct record *record)
{
	const struct data_events *events = &replay->input->reader.events;
	struct cursor body = body_of(record);
	__u32 type;

	replay->kind = take_u32(&body);
	take_u32(&body);
	if (replay->kind != TRACE_SPE && replay->kind != TRACE_ETM)
		return input_add_gap(replay->input, "pfm does not decode this kind of trace, %s",
				     "such as Intel PT; perf report does");
	type = replay->kind == TRACE_SPE ? take_u64(&body) : etm_read_info(replay, &body);
	for (size_t i = 0; i < events->nr; i++)
		if (events->events[i].attr.type == type)
			replay->event = &events->events[i];
	replay->input->machine.data |= replay->kind == TRACE_SPE && replay->listener.sample;
	replay->neoverse = is_neoverse(replay->input->reader.cpu_model);
}

/* A chunk of a CPU's branch trace may be of many threads, and so is never decoded. */
static void add_piece(struct trace_replay *replay, const struct auxtrace *piece)
{
	if (piece->header.size >= sizeof(*piece) &&
	    (piece->cpu == PERFMON_NO_CPU || replay->kind == TRACE_SPE))
		pieces_add(&replay->pieces, piece);
}

bool trace_replay_add(struct trace_replay *replay, const struct record *record)
{
	if (record->type == DATA_RECORD_TIME_CONV)
		trace_clock_read(&replay->clock, body_of(record));
	if (!replay->event) {
		if (record->type == DATA_RECORD_AUXTRACE_INFO)
			read_info(replay, record);
		return replay->event;
	}

	if (record->type == PERF_RECORD_AUX)
		add_chunk(replay, record);
	else if (record->type == PERF_RECORD_AUX_OUTPUT_HW_ID)
		etm_set_trace_id(replay, record);
	else if (record->type == DATA_RECORD_AUXTRACE)
		add_piece(replay, (const void *)record->raw);
	else if (replay->kind == TRACE_ETM && replay->calls.machine)
		calls_update(&replay->calls, record);
	return false;
}

static void tell_gaps(const struct trace_replay *replay)
{
	char *truncations = trace_truncations(&replay->totals);
	char *collisions = trace_collisions(&replay->totals, replay->kind);
	struct input *input = replay->input;

	if (truncations)
		input_add_gap(input, "%s", truncations);
	if (collisions)
		input_add_gap(input, "%s", collisions);
	free(truncations);
	free(collisions);
	if (replay->undecoded)
		input_add_gap(input, "%s chunks of trace could not be decoded to their end",
			      grouped(replay->undecoded));
	if (replay->damaged)
		input_add_gap(input, "the trace is damaged in %s places: %s bytes were dropped",
			      grouped(replay->damaged), grouped(replay->dropped));
	if (replay->unreadable)
		input_add_gap(input, "%s times the trace entered code that cannot be read: %s",
			      grouped(replay->unreadable),
			      "the kernel's, generated code, or a changed or missing file's");
	if (replay->untimed)
		input_add_gap(input, "times are estimates in %s chunks without timestamps: %s",
			      grouped(replay->untimed),
			      "they are spread by instruction count; record with etm/timestamp/");
}

void trace_replay_end(struct trace_replay *replay)
{
	calls_finish(&replay->calls);
	tell_gaps(replay);
	etm_free_units(replay);
	pieces_free(&replay->pieces);
}

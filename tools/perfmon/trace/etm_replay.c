// SPDX-License-Identifier: GPL-2.0
/* Gives names and times to what the decoder finds in a chunk of branch trace. */
#include <stdlib.h>
#include <sys/param.h>

#include "etm_replay.h"
#include "util.h"

#define HW_ID_TRACE_ID	0xff

/* The trace unit of one CPU. */
struct etm_unit {
	/* The key of a hash table: the CPU's number. */
	__u64 key;
	struct etm_decoder decoder;
	/* When its last chunk ended, if it has had one. */
	bool used;
	__u64 time;
};

struct chunk {
	struct trace_replay *replay;
	struct record *origin;
	/* NULL unless calls are followed. */
	struct call_thread *thread;
	struct timetable times;
	__u64 instructions;
};

static struct etm_unit *find_unit(const struct trace_replay *replay, __u64 cpu)
{
	return hash_find(&replay->units, &cpu, 1);
}

__u32 etm_read_info(struct trace_replay *replay, struct cursor *body)
{
	struct etm_info info;

	take_into(body, &info, sizeof(info));
	while (body->left && !body->overrun) {
		struct etm_cpu cpu = {};
		const void *registers;
		struct etm_unit *unit;

		take_into(body, &cpu, offsetof(struct etm_cpu, registers));
		registers = take_array(body, cpu.nr_registers, sizeof(__u64));
		if (!registers || (cpu.magic != ETM_MAGIC_V4 && cpu.magic != ETM_MAGIC_ETE))
			break;
		if (find_unit(replay, cpu.cpu))
			continue;
		memcpy(cpu.registers, registers,
		       MIN(cpu.nr_registers, NR_ETM_REGISTERS) * sizeof(__u64));
		unit = hash_add(&replay->units, &cpu.cpu, 1, sizeof(*unit));
		unit->decoder.cpu = cpu;
		replay->first_unit = replay->first_unit ?: unit;
	}
	return info.type_and_cpus >> 32;
}

void etm_set_trace_id(struct trace_replay *replay, const struct record *record)
{
	struct etm_unit *unit = find_unit(replay, record->cpu);
	__u64 id = record->hw_id & HW_ID_TRACE_ID;

	if (!unit || unit->decoder.cpu.registers[ETM_TRACEIDR] == id)
		return;
	unit->decoder.cpu.registers[ETM_TRACEIDR] = id;
	etm_decoder_close(&unit->decoder);
}

static size_t read_code(void *arg, __u64 address, void *to, size_t size)
{
	const struct chunk *chunk = arg;

	return machine_read_code(&chunk->replay->input->machine, chunk->origin->pid, address, to,
				 size);
}

/* An inlined function is never called, so it has no part in a list of calls. */
static struct frame locate(const struct chunk *chunk, __u64 ip)
{
	struct machine *machine = &chunk->replay->input->machine;
	const struct frame *frame;

	if (ip == ETM_NOWHERE)
		return frame_of_nowhere();
	machine_locate_ip(machine, chunk->origin->pid, ip);
	for (frame = machine->stack; chunk->thread && frame->inlined;)
		frame++;
	return *frame;
}

/* The first pass, which only finds the times. */
static void note_time(void *arg, const struct etm_event *event)
{
	struct chunk *chunk = arg;
	__u64 time;

	if (event->kind == ETM_RANGE)
		chunk->instructions += event->range.nr;
	time = event->kind == ETM_TIMESTAMP ?
	       trace_clock_ns(&chunk->replay->clock, event->timestamp) : 0;
	if (time)
		timetable_mark(&chunk->times, chunk->instructions, time);
}

static void advance(struct chunk *chunk, unsigned int instructions)
{
	chunk->instructions += instructions;
	if (!chunk->times.nr)
		return;
	chunk->thread->now = MAX(timetable_time(&chunk->times, chunk->instructions),
				 chunk->thread->now);
	chunk->origin->time = chunk->thread->now;
}

static void take_range(struct chunk *chunk, __u64 start, __u64 end, unsigned int nr)
{
	const struct trace_listener *listener = &chunk->replay->listener;
	const struct frame frame = locate(chunk, start);

	advance(chunk, 0);
	if (chunk->thread)
		calls_range(chunk->thread, &frame, end);
	advance(chunk, nr);
	if (listener->range && filter_frame(&chunk->replay->input->filter, &frame))
		listener->range(chunk->origin, &frame, end - start, nr, listener->arg);
}

static void take_branch(struct chunk *chunk, const struct etm_branch *taken)
{
	const struct trace_listener *listener = &chunk->replay->listener;
	struct trace_branch branch = { .kind = taken->kind, .next = taken->next };

	if (taken->to == ETM_NOWHERE && !chunk->thread)
		return;
	branch.from = locate(chunk, taken->from);
	branch.to = locate(chunk, taken->to);
	if (listener->branch && taken->to != ETM_NOWHERE)
		listener->branch(chunk->origin, &branch, listener->arg);
	if (chunk->thread)
		calls_branch(chunk->thread, &branch);
}

static void take_event(void *arg, const struct etm_event *event)
{
	struct chunk *chunk = arg;

	if (event->kind == ETM_RANGE)
		take_range(chunk, event->range.start, event->range.end, event->range.nr);
	else if (event->kind == ETM_BRANCH)
		take_branch(chunk, &event->branch);
	else if (event->kind == ETM_UNREADABLE)
		chunk->replay->unreadable++;
	else if (event->kind == ETM_EXCEPTION && chunk->thread)
		calls_exception(chunk->thread, event->address);
	else if (event->kind == ETM_GAP && chunk->thread)
		calls_gap(chunk->thread);
}

static void decode(struct chunk *chunk, struct etm_unit *unit, const void *bytes)
{
	const struct perfmon_record_aux *aux = &chunk->origin->aux;
	bool raw = aux->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW;
	struct etm_listener listener = { read_code, note_time, chunk };
	struct trace_replay *replay = chunk->replay;
	__u64 end = chunk->origin->time;
	enum etm_result result;

	if (replay->timed) {
		etm_decode(&unit->decoder, raw, bytes, aux->size, &listener);
		replay->untimed += chunk->instructions && !chunk->times.nr;
		timetable_close(&chunk->times, chunk->instructions,
				MAX(chunk->thread->now, unit->time), end);
		chunk->instructions = 0;
	}
	listener.take = take_event;
	result = etm_decode(&unit->decoder, raw, bytes, aux->size, &listener);
	/* A flight recorder keeps only the end of a CPU's oldest chunk. */
	replay->undecoded += result == ETM_REJECTED || (result == ETM_NO_SYNC && unit->used);
	unit->used = true;
	unit->time = end;
	timetable_free(&chunk->times);
}

void etm_replay_chunk(struct trace_replay *replay, struct record *origin, const void *bytes)
{
	const __u64 lossy = PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_COLLISION;
	struct chunk chunk = { .replay = replay, .origin = origin };
	/* Like perf, assume the first if the chunk does not say. */
	struct etm_unit *unit = origin->cpu == PERFMON_NO_CPU ? replay->first_unit :
								find_unit(replay, origin->cpu);

	if (replay->calls.machine) {
		chunk.thread = calls_thread(&replay->calls, origin->pid, origin->tid);
		chunk.thread->cpu = origin->cpu;
	}
	if (bytes && unit)
		decode(&chunk, unit, bytes);
	replay->undecoded += bytes && !unit;
	if (chunk.thread && (origin->aux.flags & lossy || (origin->aux.size && !(bytes && unit))))
		calls_gap(chunk.thread);
}

static void unit_free(void *item)
{
	struct etm_unit *unit = item;

	etm_decoder_close(&unit->decoder);
	free(unit);
}

void etm_free_units(struct trace_replay *replay)
{
	hash_free(&replay->units, unit_free);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Decodes a recording's hardware trace as it is replayed, and sums it up.
 *
 * The bytes come in AUXTRACE records, which have no time. Each chunk of them is
 * decoded when its PERF_RECORD_AUX comes up, as that record's thread, and with
 * what was mapped by then. So context IDs are never needed.
 */
#include <search.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>

#include "array.h"
#include "etm_decode.h"
#include "replay.h"
#include "spe_decode.h"
#include "util.h"

#define HW_ID_TRACE_ID	0xff

struct chunk {
	struct etm_listener listener;
	struct trace_replay *replay;
	const struct record *record;
};

static struct cursor body_of(const struct record *record)
{
	return (struct cursor){
		.at = (const char *)(record->raw + 1),
		.left = record->raw->size - sizeof(*record->raw),
	};
}

static int row_compare(const void *a, const void *b)
{
	const struct trace_row *x = a, *y = b;
	const __u64 keys[][2] = {
		{ x->from.address, y->from.address }, { x->to.address, y->to.address },
		{ (uintptr_t)x->from.object, (uintptr_t)y->from.object },
		{ (uintptr_t)x->to.object, (uintptr_t)y->to.object }, { x->pid, y->pid },
		/* Two processes, or two files of one name, may have other code at one address. */
		{ (uintptr_t)x->from.function, (uintptr_t)y->from.function },
		{ (uintptr_t)x->to.function, (uintptr_t)y->to.function },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i][0] != keys[i][1])
			return keys[i][0] < keys[i][1] ? -1 : 1;
	return 0;
}

static void add_row(const struct chunk *chunk, enum trace_table which, struct trace_row seen)
{
	struct trace_rows *table = &chunk->replay->tables[which];
	struct trace_row **found = must(tsearch(&seen, &table->tree, row_compare));

	if (*found == &seen) {
		*found = xcalloc(1, sizeof(seen));
		**found = (struct trace_row){ .pid = seen.pid, .from = seen.from, .to = seen.to };
		table->rows = must(array_grow(table->rows, table->nr, sizeof(*table->rows)));
		table->rows[table->nr++] = *found;
	}
	(*found)->count++;
	(*found)->weight += seen.weight;
	(*found)->latency += seen.latency;
	table->weight += seen.weight;
}

static struct frame locate(const struct chunk *chunk, __u64 ip)
{
	const struct record sample = {
		.pid = chunk->record->pid,
		.misc = ip >> 63 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
		.sample.ip = ip,
	};

	return machine_locate(&chunk->replay->input->machine, &sample);
}

static bool is_wanted(const struct chunk *chunk, const struct frame *frame)
{
	return filter_frame(&chunk->replay->input->filter, frame);
}

static bool decode_spe(const struct chunk *chunk, const void *bytes, size_t size)
{
	struct spe_samples samples = {};
	int err = spe_decode(bytes, size, &samples);

	for (size_t i = 0; i < samples.count; i++) {
		const struct spe_sample *sample = &samples.at[i];
		struct trace_row row = { .weight = 1, .latency = sample->latency };

		row.from = locate(chunk, sample->pc);
		if (!is_wanted(chunk, &row.from))
			continue;
		add_row(chunk, TRACE_INSTRUCTIONS, row);
		row.from = (struct frame){ .address = sample->virt };
		row.pid = chunk->record->pid;
		if (sample->virt)
			add_row(chunk, TRACE_DATA, row);
	}
	free(samples.at);
	return !err;
}

static size_t read_code(struct etm_listener *listener, __u64 address, void *to, size_t size)
{
	const struct chunk *chunk = (void *)listener;

	return machine_read_code(&chunk->replay->input->machine, chunk->record->pid, address, to,
				 size);
}

static void add_range(struct etm_listener *listener, __u64 start, __u64 end, unsigned int nr)
{
	const struct chunk *chunk = (void *)listener;
	struct trace_row row = { .from = locate(chunk, start), .weight = nr };

	row.to.address = row.from.address + end - start;
	if (is_wanted(chunk, &row.from))
		add_row(chunk, TRACE_RANGES, row);
}

static void add_branch(struct etm_listener *listener, __u64 from, __u64 to)
{
	const struct chunk *chunk = (void *)listener;
	struct trace_row row = { .from = locate(chunk, from), .weight = 1 };

	row.to = locate(chunk, to);
	if (is_wanted(chunk, &row.from))
		add_row(chunk, TRACE_BRANCHES, row);
}

static struct etm_cpu *find_cpu(const struct trace_replay *replay, __u32 number)
{
	for (size_t i = 0; i < replay->nr_cpus; i++)
		if (replay->cpus[i].cpu == number)
			return &replay->cpus[i];
	return NULL;
}

/* perf's own recordings of a thread do not say. */
static bool chunk_has_cpu(const struct record *record, __u32 *cpu)
{
	const struct aux_record *aux = (const void *)record->raw;

	if (record->cpu != PERFMON_NO_CPU || aux->header.size != sizeof(*aux))
		return false;
	*cpu = aux->trailer.reserved;
	return true;
}

static const void *find_bytes(const struct trace_replay *replay, __u32 tid, __u64 offset,
			      __u64 size)
{
	/* The newest first: a piece's padding overlaps the piece after it. */
	for (size_t i = replay->nr_pieces; i--;) {
		const struct auxtrace *piece = replay->pieces[i];
		__u64 at = offset - piece->offset;

		if (piece->tid == tid && at < piece->size && size <= piece->size - at)
			return (const void *)piece + piece->header.size + at;
	}
	return NULL;
}

static void add_chunk(struct trace_replay *replay, const struct record *record)
{
	struct chunk chunk = { { read_code, add_range, add_branch, 0 }, replay, record };
	__u64 offset = record->aux.offset, size = record->aux.size, flags = record->aux.flags;
	struct record placed = *record;
	/* Like perf, assume the first if the chunk does not say. */
	const struct etm_cpu *cpu = chunk_has_cpu(record, &placed.cpu) ?
				    find_cpu(replay, placed.cpu) : replay->cpus;
	const void *bytes;

	if (!size || !filter_record(&replay->input->filter, &replay->input->machine, &placed))
		return;
	bytes = find_bytes(replay, record->tid, offset, size);
	if (bytes && replay->kind == TRACE_SPE)
		replay->undecoded += !decode_spe(&chunk, bytes, size);
	else
		replay->undecoded += !bytes || !cpu ||
				     !etm_decode(cpu, flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW,
						 bytes, size, &chunk.listener);
	replay->unreadable += chunk.listener.unreadable;
}

/* Returns the PMU's type. */
static __u32 read_etm_info(struct trace_replay *replay, struct cursor *body)
{
	struct etm_info info;

	take_into(body, &info, sizeof(info));
	while (body->left && !body->overrun) {
		struct etm_cpu cpu = {};
		const void *registers;

		take_into(body, &cpu, offsetof(struct etm_cpu, registers));
		registers = take_array(body, cpu.nr_registers, sizeof(__u64));
		if (!registers || (cpu.magic != ETM_MAGIC_V4 && cpu.magic != ETM_MAGIC_ETE))
			break;
		memcpy(cpu.registers, registers,
		       MIN(cpu.nr_registers, NR_ETM_REGISTERS) * sizeof(__u64));
		replay->cpus = must(array_grow(replay->cpus, replay->nr_cpus, sizeof(cpu)));
		replay->cpus[replay->nr_cpus++] = cpu;
	}
	return info.type_and_cpus >> 32;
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
	type = replay->kind == TRACE_SPE ? take_u64(&body) : read_etm_info(replay, &body);
	for (size_t i = 0; i < events->nr; i++)
		if (events->events[i].attr.type == type)
			replay->event = &events->events[i];
}

/* A CPU's trace is never decoded, and keeping it would make each chunk search all of it. */
static bool is_thread_piece(const struct record *record)
{
	const struct auxtrace *piece = (const void *)record->raw;

	return record->type == DATA_RECORD_AUXTRACE && piece->header.size >= sizeof(*piece) &&
	       piece->cpu == PERFMON_NO_CPU;
}

void trace_replay_add(struct trace_replay *replay, const struct record *record)
{
	struct etm_cpu *cpu;

	if (!replay->event) {
		if (record->type == DATA_RECORD_AUXTRACE_INFO)
			read_info(replay, record);
		return;
	}

	trace_count(&replay->totals, &record->decoded);
	if (record->type == PERF_RECORD_AUX) {
		add_chunk(replay, record);
	} else if (record->type == PERF_RECORD_AUX_OUTPUT_HW_ID) {
		cpu = find_cpu(replay, record->cpu);
		if (cpu)
			cpu->registers[ETM_TRACEIDR] = record->hw_id & HW_ID_TRACE_ID;
	} else if (is_thread_piece(record)) {
		replay->pieces = must(array_grow(replay->pieces, replay->nr_pieces,
						 sizeof(*replay->pieces)));
		replay->pieces[replay->nr_pieces++] = (const void *)record->raw;
	}
}

void trace_replay_end(struct trace_replay *replay)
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
	if (replay->unreadable)
		input_add_gap(input, "%s times the trace entered code that cannot be read: %s",
			      grouped(replay->unreadable),
			      "the kernel's, generated code, or a changed or missing file's");
}

void trace_replay_free(struct trace_replay *replay)
{
	for (size_t i = 0; i < NR_TRACE_TABLES; i++) {
		tdestroy(replay->tables[i].tree, free);
		free(replay->tables[i].rows);
	}
	free(replay->cpus);
	free(replay->pieces);
}

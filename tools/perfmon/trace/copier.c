// SPDX-License-Identifier: GPL-2.0
/*
 * Moves chunks of trace from the AUX areas to a recording.
 *
 * An area has the chunks of all threads that ran on its CPU, and perf tells those
 * apart only by context IDs, which a container cannot have. So the file gets one
 * *stream* for each thread, as if each had an area to itself.
 *
 * SPE with context IDs is the exception. perf takes those only from a CPU's
 * stream, and so the streams are then the CPUs'.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "array.h"
#include "copier.h"
#include "util.h"

/* No chunk with any trace in it is shorter. */
#define MIN_CHUNK	16

struct area {
	struct pfm_ring_page *page;
	/* Its memory, or a copy of that. */
	const char *bytes;
	/* Its head before the last drain, which has thus brought all records up to there. */
	__u64 announced;
	/* The chunks that are still to be written, oldest first. */
	struct aux_record *chunks;
	size_t nr_chunks;
	size_t room;
};

struct stream {
	/* A thread or a CPU. */
	__u64 key;
	__u32 index;
	/* Bytes in the file. */
	__u64 size;
	/* When the last chunk that was written over ended, or 0 if one has been written since. */
	__u64 forgotten;
};

struct chunk {
	struct aux_record record;
	const struct area *area;
	struct stream *stream;
};

static bool streams_are_cpus(const struct copier *copier)
{
	return copier->event->unit->kind == TRACE_SPE &&
	       copier->event->pmcs[0] & PFM_TRACE_CONTEXT_ID;
}

static struct stream *stream_of(struct copier *copier, const struct aux_record *chunk)
{
	__u64 key = streams_are_cpus(copier) ? chunk->trailer.cpu : chunk->trailer.tid;
	struct stream *stream = hash_find(&copier->streams, &key, 1);

	if (!stream) {
		stream = hash_add(&copier->streams, &key, 1, sizeof(*stream));
		stream->index = copier->streams.nr - 1;
	}
	return stream;
}

void copier_add_areas(struct copier *copier, const struct perfmon_rings *rings)
{
	for (unsigned int i = 0; i < rings->nr; i++) {
		struct pfm_ring_page *page = rings->base + i * rings->stride;

		copier->areas = must(array_grow(copier->areas, copier->nr_areas,
						sizeof(*copier->areas)));
		copier->areas[copier->nr_areas++] =
			(struct area){ .page = page, .bytes = (char *)page + page->aux_offset };
	}
}

void copier_look(struct copier *copier)
{
	/* Pairs with the kernel's release of the head. */
	for (struct area *area = copier->areas; area < copier->areas + copier->nr_areas; area++)
		area->announced = __atomic_load_n(&area->page->aux_head, __ATOMIC_ACQUIRE);
}

void copier_add_chunk(struct copier *copier, size_t index, const struct perfmon_rings *rings,
		      const struct perf_event_header *record)
{
	const struct aux_record *chunk = (const void *)record;
	struct area *area = &copier->areas[index * rings->nr + chunk->trailer.cpu % rings->nr];

	if (area->nr_chunks == area->room) {
		area->room = 2 * area->room + 1;
		area->chunks = xreallocarray(area->chunks, area->room, sizeof(*chunk));
	}
	area->chunks[area->nr_chunks++] = *chunk;
}

static void drop_oldest(struct area *area, size_t nr)
{
	if (!nr)
		return;
	area->nr_chunks -= nr;
	memmove(area->chunks, area->chunks + nr, area->nr_chunks * sizeof(*area->chunks));
}

static void note_forgotten(struct copier *copier, const struct aux_record *chunk, __u64 time)
{
	struct stream *stream = stream_of(copier, chunk);

	stream->forgotten = MAX(stream->forgotten, time);
}

static void forget_overwritten(struct copier *copier, struct area *area)
{
	__u64 kept = __atomic_load_n(&area->page->aux_kept, __ATOMIC_RELAXED);
	/* A CPU that cannot be traced has empty chunks without end. */
	size_t most = area->page->aux_size / MIN_CHUNK, nr;

	for (nr = 0; nr < area->nr_chunks; nr++) {
		struct aux_record *chunk = &area->chunks[nr];

		if (chunk->offset >= kept && area->nr_chunks - nr <= most)
			break;
		/* A branch trace's decoder finds its way in at the next sync. SPE has none. */
		if (copier->event->unit->kind == TRACE_ETM && chunk->offset < kept &&
		    chunk->offset + chunk->size > kept) {
			chunk->size -= kept - chunk->offset;
			chunk->offset = kept;
			note_forgotten(copier, chunk, chunk->trailer.time - 1);
			break;
		}
		note_forgotten(copier, chunk, chunk->trailer.time);
	}
	drop_oldest(area, nr);
}

void copier_forget(struct copier *copier)
{
	for (size_t i = 0; i < copier->nr_areas; i++)
		forget_overwritten(copier, &copier->areas[i]);
}

void copier_hold(struct copier *copier)
{
	for (size_t i = 0; i < copier->nr_areas; i++)
		__atomic_fetch_or(&copier->areas[i].page->aux_tail, PFM_AUX_HOLD, __ATOMIC_RELAXED);
}

/* The kernel may have been moving on just as it was told to hold. */
static void take_copy(struct copier *copier, struct area *area)
{
	size_t size = area->page->aux_size;

	area->bytes = memcpy(must(malloc(size)), area->bytes, size);
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	forget_overwritten(copier, area);
}

static void drop_copy(struct area *area)
{
	free((void *)area->bytes);
	area->bytes = (char *)area->page + area->page->aux_offset;
}

static void *copy_bytes(void *to, const struct chunk *chunk)
{
	const struct area *area = chunk->area;
	size_t at = chunk->record.offset & (area->page->aux_size - 1), size = chunk->record.size;
	size_t to_end = MIN(size, area->page->aux_size - at);

	return mempcpy(mempcpy(to, area->bytes + at, to_end), area->bytes, size - to_end);
}

static void write_record(struct copier *copier, struct aux_record record)
{
	trace_count(&copier->totals, record.size, record.flags);
	if (!streams_are_cpus(copier)) {
		record.trailer.reserved = record.trailer.cpu;
		record.trailer.cpu = PERFMON_NO_CPU;
	}
	writer_add(copier->writer, &record.header);
}

/* Returns the bytes that it has added to the stream. */
static size_t write_piece(struct copier *copier, const struct chunk *first, const struct chunk *end)
{
	const struct stream *stream = first->stream;
	struct auxtrace *piece;
	size_t size = 0;
	void *to;

	for (const struct chunk *chunk = first; chunk < end; chunk++)
		size += chunk->record.size;
	if (!size)
		return 0;

	size = DATA_ALIGN(size);
	piece = xcalloc(1, sizeof(*piece) + size);
	*piece = (struct auxtrace){
		.header = { DATA_RECORD_AUXTRACE, 0, sizeof(*piece) },
		.size = size,
		.offset = stream->size,
		.reference = now_ns(),
		.index = stream->index,
		.tid = streams_are_cpus(copier) ? (__u32)-1 : stream->key,
		.cpu = streams_are_cpus(copier) ? stream->key : PERFMON_NO_CPU,
	};
	to = piece + 1;
	for (const struct chunk *chunk = first; chunk < end; chunk++)
		to = copy_bytes(to, chunk);
	writer_add(copier->writer, &piece->header);
	free(piece);
	return size;
}

/* Between two snapshots, trace is missing. */
static void write_gap_before(struct copier *copier, const struct chunk *chunk)
{
	struct aux_record gap = chunk->record;

	gap.offset = chunk->stream->size;
	gap.size = 0;
	gap.flags = PERF_AUX_FLAG_TRUNCATED;
	gap.trailer.time = chunk->stream->forgotten;
	write_record(copier, gap);
}

static void write_stream(struct copier *copier, const struct chunk *first, const struct chunk *end)
{
	struct stream *stream = first->stream;
	__u64 offset = stream->size;

	/* Another CPU's area may reach further back, to before what this thread has lost. */
	while (first < end && first->record.trailer.time <= stream->forgotten)
		first++;
	if (first == end)
		return;
	if (stream->forgotten && stream->size)
		write_gap_before(copier, first);
	stream->forgotten = 0;

	stream->size += write_piece(copier, first, end);
	for (const struct chunk *chunk = first; chunk < end; chunk++) {
		struct aux_record record = chunk->record;

		record.offset = offset;
		offset += record.size;
		write_record(copier, record);
	}
}

static int chunk_compare(const void *a, const void *b)
{
	const struct chunk *x = a, *y = b;

	if (x->stream != y->stream)
		return x->stream->index < y->stream->index ? -1 : 1;
	if (x->record.trailer.time != y->record.trailer.time)
		return x->record.trailer.time < y->record.trailer.time ? -1 : 1;
	return (x->record.offset > y->record.offset) - (x->record.offset < y->record.offset);
}

static void write_chunks(struct copier *copier, struct chunk *chunks, size_t nr)
{
	if (nr)
		qsort(chunks, nr, sizeof(*chunks), chunk_compare);
	for (size_t first = 0, end = 0; first < nr; first = end) {
		while (end < nr && chunks[end].stream == chunks[first].stream)
			end++;
		write_stream(copier, chunks + first, chunks + end);
	}
}

/* Trace that precedes the head and has no record has lost it, and is freed too. */
static void free_room(const struct area *area)
{
	__u64 tail = area->nr_chunks ? area->chunks->offset : area->announced;

	/* The trace has been read before the hardware may write over it. */
	__atomic_store_n(&area->page->aux_tail, tail, __ATOMIC_RELEASE);
}

/*
 * The rings are drained one after another, so a thread's chunk can be seen before
 * an earlier one that it has left on another CPU. That is why newer chunks wait.
 */
void copier_write(struct copier *copier, __u64 time)
{
	struct area *area, *end = copier->areas + copier->nr_areas;
	struct chunk *chunks = NULL;
	size_t nr = 0, ready;

	for (area = copier->areas; area < end; area++) {
		if (copier->event->keep)
			take_copy(copier, area);
		for (ready = 0; ready < area->nr_chunks; ready++) {
			const struct aux_record *record = &area->chunks[ready];

			if (record->trailer.time >= time)
				break;
			chunks = must(array_grow(chunks, nr, sizeof(*chunks)));
			chunks[nr++] = (struct chunk){ *record, area, stream_of(copier, record) };
			area->announced = MAX(area->announced, record->offset + record->size);
		}
		drop_oldest(area, ready);
	}
	write_chunks(copier, chunks, nr);
	free(chunks);

	for (area = copier->areas; area < end; area++) {
		if (copier->event->keep)
			drop_copy(area);
		free_room(area);
	}
}

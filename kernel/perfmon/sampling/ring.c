// SPDX-License-Identifier: GPL-2.0
/*
 * Writing records to a ring, from a task, an interrupt or an NMI, without locks.
 *
 * A ring is written by one CPU at a time, with interrupts off: a thread's ring
 * by the CPU on which it is loaded, and a CPU's by that CPU. So writers only
 * ever nest, as NMIs and breakpoints do. Each claims space with a local
 * cmpxchg, and the outermost publishes the head once all have finished.
 *
 *   kernel                              reader
 *
 *   if (LOAD data_tail leaves room) {   LOAD data_head
 *                               (A)     acquire                (C)
 *           STORE records               LOAD records
 *           smp_wmb()           (B)     release                (D)
 *           STORE data_head             STORE data_tail
 *   }
 *
 * A is a control dependency, and pairs with D: no record is overwritten before
 * it has been read. B pairs with C: no record is read before it is whole.
 *
 * In overwrite mode there is no tail, and the reader checks afterwards:
 *
 *   STORE data_claimed                  LOAD records
 *   smp_wmb()                   (E)     read barrier           (F)
 *   STORE records                       LOAD data_claimed
 *
 * The tail is all that a writer reads from the shared memory, and it is only
 * ever compared. A wrong one makes the ring look full or gets unread records
 * overwritten, which harms its writer alone.
 */

#include <linux/string.h>

#include "../extension.h"
#include "../notify.h"
#include "ring.h"

#define HEADER_SIZE	sizeof(struct perf_event_header)
#define MAX_ID_SIZE	(4 * sizeof(u64))
#define LOST_SIZE	(HEADER_SIZE + 2 * sizeof(u64))
#define EXIT_SIZE	(HEADER_SIZE + 3 * sizeof(u64))
/* Kept free so that a thread's exit, and the loss before it, is always seen. */
#define EXIT_ROOM	(LOST_SIZE + EXIT_SIZE + 2 * MAX_ID_SIZE)

static inline void begin_ring_write(struct pfm_record *record, struct pfm_instance *inst)
{
	struct pfm_stream *stream = inst->ctx->output.stream;
	struct pfm_ring *ring = &stream->rings[stream->nr_rings > 1 ? smp_processor_id() : 0];

	lockdep_assert_irqs_disabled();
	record->inst = inst;
	record->ring = ring;
	record->stream = stream;
	record->data = ring->data;
	record->mask = stream->mask;
	WRITE_ONCE(ring->nest, ring->nest + 1);
	barrier();
}

static noinline void wake_ring_reader(struct pfm_record *record)
{
	struct pfm_ring *ring = record->ring;

	if (record->stream->flags & PFM_RING_OVERWRITE)
		return;

	/* Either this sees the poller, or the poller the head: pfm_ring_readable(). */
	smp_mb();
	if (READ_ONCE(ring->woken_at) != record->tail) {
		WRITE_ONCE(ring->woken_at, record->tail);
		pfm_notify(record->inst);
	}
}

static inline void end_ring_write(struct pfm_record *record)
{
	struct pfm_ring *ring = record->ring;
	u64 head;

	barrier();
	if (unlikely(ring->nest > 1)) {
		WRITE_ONCE(ring->nest, ring->nest - 1);
		return;
	}

	for (;;) {
		head = local64_read(&ring->head);
		smp_wmb(); /* B, pairs with C */
		WRITE_ONCE(ring->page->data_head, head);
		barrier();
		WRITE_ONCE(ring->nest, 0);
		barrier();
		/*
		 * A writer that interrupted us before nest was 0 has left it to us
		 * to publish its record. Go round again if there was one.
		 */
		if (likely(head == local64_read(&ring->head)))
			break;
		WRITE_ONCE(ring->nest, 1);
		barrier();
	}

	if (unlikely(head - record->tail >= record->stream->watermark))
		wake_ring_reader(record);
}

/*
 * Copies @own to the @shared page. A nested writer may store a newer value just
 * before we store ours, so repeat until ours is the newest.
 */
static void publish_ring_value(u64 *shared, local64_t *own)
{
	u64 value;

	do {
		value = local64_read(own);
		WRITE_ONCE(*shared, value);
		barrier();
	} while (value != local64_read(own));
}

/*
 * Claims @size bytes, if that leaves @spare free, and gives the record its time.
 *
 * The clock is read after the head and before the cmpxchg. A writer that gets in
 * between makes us try again, so times never fall along a ring. The first try
 * saves reading the clock if the caller has a @time, and no record is newer.
 */
static inline bool claim_ring_space(struct pfm_record *record, size_t size, size_t spare, u64 time)
{
	struct pfm_stream *stream = record->stream;
	bool overwrite = stream->flags & PFM_RING_OVERWRITE;
	struct pfm_ring *ring = record->ring;
	u64 room = stream->size - spare, head, next;

	record->tail = READ_ONCE(ring->page->data_tail);
	if (unlikely(size > room))
		return false;

	do {
		head = local64_read(&ring->head);
		barrier();
		record->time = time && time >= READ_ONCE(ring->time) ? time : pfm_now();
		WRITE_ONCE(ring->time, record->time);
		time = 0;
		next = overwrite ? head - size : head + size;
		if (!overwrite && unlikely(head - record->tail > room - size)) /* A, pairs with D */
			return false;
	} while (local64_cmpxchg(&ring->head, head, next) != head);

	record->at = (overwrite ? next : head) / sizeof(u64);
	if (unlikely(overwrite)) {
		publish_ring_value(&ring->page->data_claimed, &ring->head);
		smp_wmb(); /* E, pairs with F */
	}
	return true;
}

static inline void put_record_header(struct pfm_record *record, u32 type, u16 misc, size_t size)
{
	union {
		struct perf_event_header header;
		u64 word;
	} as = { .header = { type, misc, size } };

	pfm_record_put(record, as.word);
}

static inline void put_sample_id(struct pfm_record *record)
{
	struct pfm_stream *stream = record->stream;
	u64 sample_type = stream->sample_type;

	if (sample_type & PERF_SAMPLE_TID)
		pfm_record_put_task(record, current);
	if (sample_type & PERF_SAMPLE_TIME)
		pfm_record_put(record, record->time);
	if (sample_type & PERF_SAMPLE_CPU)
		pfm_record_put_pair(record, smp_processor_id(), 0);
	if (sample_type & PERF_SAMPLE_IDENTIFIER)
		pfm_record_put(record, stream->id);
}

/*
 * Claims @size bytes together with a loss record in front, and writes that. So a
 * reader never gets a later record without first learning of the loss.
 */
static noinline bool claim_after_loss(struct pfm_record *record, size_t size, size_t spare)
{
	struct pfm_stream *stream = record->stream;
	size_t lost_size = LOST_SIZE + stream->id_size;

	if (!claim_ring_space(record, lost_size + size, spare, 0))
		return false;

	put_record_header(record, PERF_RECORD_LOST, 0, lost_size);
	pfm_record_put(record, stream->id);
	pfm_record_put(record, local64_xchg(&record->ring->unreported, 0));
	put_sample_id(record);
	return true;
}

static noinline void count_lost_record(struct pfm_record *record)
{
	struct pfm_ring *ring = record->ring;

	local64_inc(&ring->unreported);
	local64_inc(&ring->lost);
	publish_ring_value(&ring->page->lost, &ring->lost);
	end_ring_write(record);
	wake_ring_reader(record);
}

static inline bool begin_record(struct pfm_record *record, struct pfm_instance *inst, u32 type,
				u16 misc, size_t size, u64 time)
{
	size_t spare = type == PERF_RECORD_EXIT ? 0 : EXIT_ROOM;
	bool claimed;

	begin_ring_write(record, inst);
	if (unlikely(local64_read(&record->ring->unreported)))
		claimed = claim_after_loss(record, size, spare);
	else
		claimed = claim_ring_space(record, size, spare, time);

	if (likely(claimed))
		put_record_header(record, type, misc, size);
	else
		count_lost_record(record);
	return claimed;
}

/**
 * pfm_record_begin - claim room for a record, and write its header
 * @record: filled in
 * @inst: an instance with a ring, loaded on this CPU
 * @type: PERF_RECORD_* or PFM_RECORD_*, but not a sample
 * @misc: for the header
 * @size: bytes between the header and the sample_id, a multiple of 8
 *
 * Context: interrupts off.
 * Return: true if the caller is to put @size bytes and end the record; false if
 * there was no room, and the loss has been counted.
 */
bool pfm_record_begin(struct pfm_record *record, struct pfm_instance *inst, u32 type,
		      u16 misc, size_t size)
{
	struct pfm_stream *stream = inst->ctx->output.stream;

	return begin_record(record, inst, type, misc, HEADER_SIZE + size + stream->id_size, 0);
}

/* The same for a switch, which has no body. A @time of 0 means now. */
bool pfm_record_begin_switch(struct pfm_record *record, struct pfm_instance *inst, u16 misc,
			     u64 time)
{
	size_t size = HEADER_SIZE + inst->ctx->output.stream->id_size;

	return begin_record(record, inst, PERF_RECORD_SWITCH, misc, size, time);
}

/* The same for a sample. Its @time is that at which its counters were stopped, or 0 for now. */
bool pfm_record_begin_sample(struct pfm_record *record, struct pfm_instance *inst, u16 misc,
			     size_t size, u64 time)
{
	return begin_record(record, inst, PERF_RECORD_SAMPLE, misc, HEADER_SIZE + size, time);
}

/* Puts @size bytes, and zeros up to a whole word. */
void pfm_record_put_bytes(struct pfm_record *record, const void *bytes, size_t size)
{
	u64 word, last = 0;

	for (; size >= sizeof(u64); size -= sizeof(u64), bytes += sizeof(u64)) {
		memcpy(&word, bytes, sizeof(word));
		pfm_record_put(record, word);
	}
	if (size) {
		memcpy(&last, bytes, size);
		pfm_record_put(record, last);
	}
}

static inline void put_pmd_counts(struct pfm_record *record, struct pfm_set *set, u64 slots)
{
	unsigned int slot;

	pfm_for_each_slot(slot, slots) {
		pfm_record_put(record, pfm_pmd_count(set->pmds[slot]));
		pfm_record_put(record, set->pmds[slot]->sampling.id);
	}
}

/* Puts a read_format. The caller has the right to the record's instance (locking.c). */
void pfm_record_put_counts(struct pfm_record *record, struct pfm_set *set, u64 slots)
{
	pfm_record_put(record, hweight64(slots));
	pfm_record_put(record, pfm_set_time_enabled(record->inst, set) + record->inst->time_masked);
	pfm_record_put(record, set->duration - set->missed);
	put_pmd_counts(record, set, slots);
}

/*
 * The same for the readable PMDs of @set, which may be NULL, and then the instance's
 * driven events. All share one running time, so that leaves out what any has missed.
 */
void pfm_record_put_driven_counts(struct pfm_record *record, struct pfm_set *set)
{
	const struct pfm_instance_ops *ops = &pfm_extensions[PFM_EXT_DRIVEN].on;
	struct pfm_instance *inst = record->inst;
	u64 enabled = (set ? pfm_set_time_enabled(inst, set) : inst->time_enabled) +
		      inst->time_masked;
	u64 running = set ? set->duration - set->missed : enabled;
	u64 slots = set ? set->readable : 0, id;

	pfm_record_put(record, hweight64(slots) + inst->ctx->nr_driven);
	pfm_record_put(record, enabled);
	pfm_record_put(record, running - min(running, ops->driven_missed(inst)));
	put_pmd_counts(record, set, slots);
	for (unsigned int n = 0; n < inst->ctx->nr_driven; n++) {
		pfm_record_put(record, ops->driven_count(inst, n, &id));
		pfm_record_put(record, id);
	}
}

/* Ends any record but a sample, with its sample_id. */
void pfm_record_end(struct pfm_record *record)
{
	put_sample_id(record);
	end_ring_write(record);
}

/* Likewise, and the ring is readable until the reader has consumed this record. */
void pfm_record_end_urgent(struct pfm_record *record)
{
	WRITE_ONCE(record->ring->urgent_until, local64_read(&record->ring->head));
	pfm_record_end(record);
	wake_ring_reader(record);
}

void pfm_record_end_sample(struct pfm_record *record)
{
	end_ring_write(record);
}

/* Counts a record that was lost for another reason than lack of room. */
void pfm_ring_lose(struct pfm_instance *inst)
{
	struct pfm_record record;

	begin_ring_write(&record, inst);
	record.tail = READ_ONCE(record.ring->page->data_tail);
	count_lost_record(&record);
}

/*
 * Writes the loss record that the next record would bring, if there is room.
 * The @last record of a thread may use the room that is kept for its exit.
 */
void pfm_ring_report_loss(struct pfm_instance *inst, bool last)
{
	struct pfm_record record;

	if (!pfm_stream_with(inst, 0))
		return;

	begin_ring_write(&record, inst);
	record.tail = local64_read(&record.ring->head);
	if (local64_read(&record.ring->unreported))
		claim_after_loss(&record, 0, last ? 0 : EXIT_ROOM);
	end_ring_write(&record);
}

/* Return: whether poll() should report @ring. The next record past the watermark wakes it. */
bool pfm_ring_readable(struct pfm_stream *stream, struct pfm_ring *ring)
{
	u64 tail, unread;

	WRITE_ONCE(ring->woken_at, PFM_RING_NOT_WOKEN);
	/* Pairs with the barrier in wake_ring_reader(). */
	smp_mb();
	tail = READ_ONCE(ring->page->data_tail);
	unread = READ_ONCE(ring->page->data_head) - tail;
	if (unread >= stream->watermark)
		return true;
	return unread && (local64_read(&ring->unreported) || READ_ONCE(ring->urgent_until) > tail);
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writing records to a ring, from a task, an interrupt or an NMI, without locks.
 * The usual steps are inline, so that a small record can stay in registers.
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
#ifndef _PERFMON_RING_H
#define _PERFMON_RING_H

#include <asm/local64.h>
#include <uapi/linux/perf_event.h>

#include "../set.h"

#define PFM_HEADER_SIZE	sizeof(struct perf_event_header)
#define PFM_MAX_ID_SIZE	(4 * sizeof(u64))
#define PFM_LOST_SIZE	(PFM_HEADER_SIZE + 2 * sizeof(u64))
#define PFM_EXIT_SIZE	(PFM_HEADER_SIZE + 3 * sizeof(u64))
/* Kept free so that a thread's exit, and the loss before it, is always seen. */
#define PFM_EXIT_ROOM	(PFM_LOST_SIZE + PFM_EXIT_SIZE + 2 * PFM_MAX_ID_SIZE)

/* For @woken_at. No tail has this value, as records are whole words. */
#define PFM_RING_NOT_WOKEN	1

/**
 * struct pfm_ring - the kernel's own copy of a ring's state
 * @head: end of the space that has been claimed
 * @nest: writers at work, each having interrupted the one before
 * @page: the page shared with the reader
 * @data: the records
 * @time: that of its newest record
 * @unreported: lost records that no loss record has told of
 * @lost: all lost records
 * @woken_at: the tail for which the reader was last woken
 * @urgent_until: the end of the last record that the reader is to see at once
 */
struct pfm_ring {
	local64_t head;
	unsigned int nest;
	struct pfm_ring_page *page;
	u64 *data;
	u64 time;
	local64_t unreported;
	local64_t lost;
	u64 woken_at;
	u64 urgent_until;
} ____cacheline_aligned_in_smp;

/**
 * struct pfm_stream - the state of the "ring" format: a context's rings
 * @size: bytes of data in each ring
 * @mask: words in each ring, less one
 * @watermark: unread bytes that wake the reader
 * @sample_type: PERF_SAMPLE_*
 * @id: the identifier in records that no PMD caused
 * @user_regs: the registers of PERF_SAMPLE_REGS_USER, or 0
 * @stack_size: the most bytes of PERF_SAMPLE_STACK_USER, or 0
 * @flags: PFM_RING_*
 * @id_size: bytes of the sample_id that ends such records
 * @sample_size: bytes of a sample's PFM_WORD_FIELDS
 * @nr_rings: length of @rings
 * @rings: one, or one for each CPU
 */
struct pfm_stream {
	u64 size;
	unsigned long mask;
	u64 watermark;
	u64 sample_type;
	u64 id;
	u64 user_regs;
	u32 stack_size;
	u32 flags;
	unsigned int id_size;
	unsigned int sample_size;
	unsigned int nr_rings;
	struct pfm_ring rings[];
};

/**
 * struct pfm_record - a record that is being written
 * @data: its ring's data
 * @at: index of the next word, before masking
 * @mask: words in the ring, less one
 * @time: its timestamp
 * @tail: the reader's position when it was begun
 * @ring: its ring
 * @stream: what that is part of
 * @inst: the instance that it is for
 *
 * Beginning a record fills in every field, so it may be __uninitialized.
 */
struct pfm_record {
	u64 *data;
	unsigned long at;
	unsigned long mask;
	u64 time;
	u64 tail;
	struct pfm_ring *ring;
	struct pfm_stream *stream;
	struct pfm_instance *inst;
};

/* Return: the stream of @inst if it has one with all of @flags, or NULL. */
static inline struct pfm_stream *pfm_stream_with(struct pfm_instance *inst, u32 flags)
{
	struct pfm_stream *stream = inst->ctx->output.stream;

	return stream && !(flags & ~stream->flags) ? stream : NULL;
}

/* Return: whether records have the thread and the time, which markers and events need. */
static inline bool pfm_stamps_events(u64 sample_type)
{
	return sample_type & PERF_SAMPLE_TID && sample_type & PERF_SAMPLE_TIME;
}

static inline bool pfm_has_user_chains(const struct pfm_stream *stream)
{
	return !(stream->flags & PFM_RING_NO_USER_CHAIN);
}

static inline void pfm_record_put(struct pfm_record *record, u64 word)
{
	record->data[record->at++ & record->mask] = word;
}

/* Two 32-bit fields, in this order in memory. */
static inline void pfm_record_put_pair(struct pfm_record *record, u32 first, u32 second)
{
	union {
		u32 halves[2];
		u64 word;
	} pair = { .halves = { first, second } };

	pfm_record_put(record, pair.word);
}

static inline void pfm_record_put_task(struct pfm_record *record, struct task_struct *task)
{
	struct pfm_context *ctx = record->inst->ctx;

	pfm_record_put_pair(record, pfm_pid(ctx, task), pfm_tid(ctx, task));
}

/* Bytes of a read_format with the PMDs in @slots. */
static inline size_t pfm_counts_size(u64 slots)
{
	return (3 + 2 * hweight64(slots)) * sizeof(u64);
}

/* Bytes that the driven events of @inst add to a read_format. */
static inline size_t pfm_driven_counts_size(const struct pfm_instance *inst)
{
	return inst->driven ? 2 * inst->ctx->nr_driven * sizeof(u64) : 0;
}

bool pfm_record_begin(struct pfm_record *record, struct pfm_instance *inst, u32 type,
		      u16 misc, size_t size);
bool pfm_record_begin_switch(struct pfm_record *record, struct pfm_instance *inst, u16 misc,
			     u64 time);
void pfm_record_put_bytes(struct pfm_record *record, const void *bytes, size_t size);
void pfm_record_put_counts(struct pfm_record *record, struct pfm_set *set, u64 slots);
void pfm_record_put_driven_counts(struct pfm_record *record, struct pfm_set *set);
void pfm_record_end(struct pfm_record *record);
void pfm_record_end_urgent(struct pfm_record *record);
void pfm_ring_lose(struct pfm_instance *inst);
void pfm_ring_report_loss(struct pfm_instance *inst, bool last);
bool pfm_ring_readable(struct pfm_stream *stream, struct pfm_ring *ring);
void pfm_ring_wake_reader(struct pfm_instance *inst, struct pfm_ring *ring, u64 tail);
void pfm_ring_publish_value(u64 *shared, local64_t *own);
bool pfm_ring_claim_or_lose(struct pfm_record *record, size_t size, size_t spare);

static inline void pfm_ring_enter(struct pfm_record *record, struct pfm_instance *inst)
{
	struct pfm_stream *stream = inst->ctx->output.stream;
	struct pfm_ring *ring = &stream->rings[stream->nr_rings > 1 ? smp_processor_id() : 0];

	lockdep_assert_irqs_disabled();
	record->inst = inst;
	record->ring = ring;
	record->stream = stream;
	record->data = ring->data;
	record->mask = stream->mask;
	record->tail = READ_ONCE(ring->page->data_tail);
	WRITE_ONCE(ring->nest, ring->nest + 1);
	barrier();
}

static __always_inline void pfm_ring_leave(struct pfm_record *record)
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
		pfm_ring_wake_reader(record->inst, ring, record->tail);
}

/*
 * Claims @size bytes, if that leaves @spare free, and gives the record its time.
 *
 * The clock is read after the head and before the cmpxchg. A writer that gets in
 * between makes us try again, so times never fall along a ring. The first try
 * saves reading the clock if the caller has a @time, and no record is newer.
 */
static __always_inline bool pfm_ring_claim(struct pfm_record *record, size_t size, size_t spare,
					   u64 time)
{
	struct pfm_stream *stream = record->stream;
	bool overwrite = stream->flags & PFM_RING_OVERWRITE;
	struct pfm_ring *ring = record->ring;
	u64 room = stream->size - spare, head, next;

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
		pfm_ring_publish_value(&ring->page->data_claimed, &ring->head);
		smp_wmb(); /* E, pairs with F */
	}
	return true;
}

static inline void pfm_record_put_header(struct pfm_record *record, u32 type, u16 misc, size_t size)
{
	union {
		struct perf_event_header header;
		u64 word;
	} as = { .header = { type, misc, size } };

	pfm_record_put(record, as.word);
}

/* Begins a record of @size bytes in all. A @time of 0 means now. Return: as pfm_record_begin(). */
static __always_inline bool pfm_ring_begin(struct pfm_record *record, struct pfm_instance *inst,
					   u32 type, u16 misc, size_t size, u64 time)
{
	size_t spare = type == PERF_RECORD_EXIT ? 0 : PFM_EXIT_ROOM;

	pfm_ring_enter(record, inst);
	if (unlikely(local64_read(&record->ring->unreported) ||
		     !pfm_ring_claim(record, size, spare, time))) {
		struct pfm_record in_memory = *record;

		if (!pfm_ring_claim_or_lose(&in_memory, size, spare))
			return false;
		*record = in_memory;
	}
	pfm_record_put_header(record, type, misc, size);
	return true;
}

/*
 * A program that gained privilege hides its events, registers and stack from
 * unprivileged CPU contexts. The thread's own instances ended at that exec, so any
 * that it has now were attached later, by somebody with the right to.
 */
static inline bool pfm_current_hides_from(const struct pfm_instance *inst)
{
	return !inst->task && !inst->ctx->privileged && current->pfm_secure;
}

#endif /* _PERFMON_RING_H */

// SPDX-License-Identifier: GPL-2.0
/* Writing records to a ring, and accounting for those that do not fit. */

#include <linux/string.h>

#include "../extension.h"
#include "../notify.h"
#include "ring.h"

/* Wakes the reader of @ring, unless that has been done since it came to this @tail. */
void pfm_ring_wake_reader(struct pfm_instance *inst, struct pfm_ring *ring, u64 tail)
{
	if (inst->ctx->output.stream->flags & PFM_RING_OVERWRITE)
		return;

	/* Either this sees the poller, or the poller the head: pfm_ring_readable(). */
	smp_mb();
	if (READ_ONCE(ring->woken_at) != tail) {
		WRITE_ONCE(ring->woken_at, tail);
		pfm_notify(inst);
	}
}

/*
 * Copies @own to the @shared page. A nested writer may store a newer value just
 * before we store ours, so repeat until ours is the newest.
 */
void pfm_ring_publish_value(u64 *shared, local64_t *own)
{
	u64 value;

	do {
		value = local64_read(own);
		WRITE_ONCE(*shared, value);
		barrier();
	} while (value != local64_read(own));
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
	size_t lost_size = PFM_LOST_SIZE + stream->id_size;

	if (!pfm_ring_claim(record, lost_size + size, spare, 0))
		return false;

	pfm_record_put_header(record, PERF_RECORD_LOST, 0, lost_size);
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
	pfm_ring_publish_value(&ring->page->lost, &ring->lost);
	pfm_ring_leave(record);
	pfm_ring_wake_reader(record->inst, record->ring, record->tail);
}

/* There has been a loss, or there is no room. Return: false if this record is lost too. */
bool pfm_ring_claim_or_lose(struct pfm_record *record, size_t size, size_t spare)
{
	if (local64_read(&record->ring->unreported) && claim_after_loss(record, size, spare))
		return true;
	count_lost_record(record);
	return false;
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

	size += PFM_HEADER_SIZE + stream->id_size;
	return pfm_ring_begin(record, inst, type, misc, size, 0);
}

/* The same for a switch, which has no body. A @time of 0 means now. */
bool pfm_record_begin_switch(struct pfm_record *record, struct pfm_instance *inst, u16 misc,
			     u64 time)
{
	size_t size = PFM_HEADER_SIZE + inst->ctx->output.stream->id_size;

	return pfm_ring_begin(record, inst, PERF_RECORD_SWITCH, misc, size, time);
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
	pfm_ring_leave(record);
}

/* Likewise, and the ring is readable until the reader has consumed this record. */
void pfm_record_end_urgent(struct pfm_record *record)
{
	WRITE_ONCE(record->ring->urgent_until, local64_read(&record->ring->head));
	pfm_record_end(record);
	pfm_ring_wake_reader(record->inst, record->ring, record->tail);
}

/* Counts a record that was lost for another reason than lack of room. */
void pfm_ring_lose(struct pfm_instance *inst)
{
	struct pfm_record record;

	pfm_ring_enter(&record, inst);
	count_lost_record(&record);
}

/*
 * Writes the loss record that the next record would bring, if there is room.
 * The @last record of a thread may use the room that is kept for its exit.
 */
void pfm_ring_report_loss(struct pfm_instance *inst, bool last)
{
	struct pfm_record record __uninitialized;

	if (!pfm_stream_with(inst, 0))
		return;

	pfm_ring_enter(&record, inst);
	if (local64_read(&record.ring->unreported))
		claim_after_loss(&record, 0, last ? 0 : PFM_EXIT_ROOM);
	else
		record.tail = local64_read(&record.ring->head); /* Nothing new wakes nobody. */
	pfm_ring_leave(&record);
}

/* Return: whether poll() should report @ring. The next record past the watermark wakes it. */
bool pfm_ring_readable(struct pfm_stream *stream, struct pfm_ring *ring)
{
	u64 tail, unread;

	WRITE_ONCE(ring->woken_at, PFM_RING_NOT_WOKEN);
	/* Pairs with the barrier in pfm_ring_wake_reader(). */
	smp_mb();
	tail = READ_ONCE(ring->page->data_tail);
	unread = READ_ONCE(ring->page->data_head) - tail;
	if (unread >= stream->watermark)
		return true;
	return unread && (local64_read(&ring->unreported) || READ_ONCE(ring->urgent_until) > tail);
}

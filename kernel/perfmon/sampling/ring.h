/* SPDX-License-Identifier: GPL-2.0 */
/* Writing records to a ring, from a task, an interrupt or an NMI, without locks. */
#ifndef _PERFMON_RING_H
#define _PERFMON_RING_H

#include <asm/local64.h>
#include <uapi/linux/perf_event.h>

#include "../set.h"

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
 * @tail: the reader's position when its space was claimed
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
bool pfm_record_begin_sample(struct pfm_record *record, struct pfm_instance *inst, u16 misc,
			     size_t size, u64 time);
void pfm_record_put_bytes(struct pfm_record *record, const void *bytes, size_t size);
void pfm_record_put_counts(struct pfm_record *record, struct pfm_set *set, u64 slots);
void pfm_record_put_driven_counts(struct pfm_record *record, struct pfm_set *set);
void pfm_record_end(struct pfm_record *record);
void pfm_record_end_urgent(struct pfm_record *record);
void pfm_record_end_sample(struct pfm_record *record);
void pfm_ring_lose(struct pfm_instance *inst);
void pfm_ring_report_loss(struct pfm_instance *inst, bool last);
bool pfm_ring_readable(struct pfm_stream *stream, struct pfm_ring *ring);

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

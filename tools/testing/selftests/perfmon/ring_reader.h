/* SPDX-License-Identifier: GPL-2.0 */
/* Makes contexts with the "ring" format, and reads their records. */
#ifndef PERFMON_TEST_RING_READER_H
#define PERFMON_TEST_RING_READER_H

#include <linux/perf_event.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common.h"

/* The fields of a sample_id. */
#define ID_FIELDS	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
			 PERF_SAMPLE_CPU)
#define MAX_RECORD	8192

/* A context and the mapping of all its rings. */
struct ring {
	int fd;
	struct pfm_ring_arg arg;
	struct pfm_ring_page *page;	/* of the first ring */
	size_t mapped;
};

/* A read_format. */
struct counts {
	uint64_t nr, enabled, running;
	struct {
		uint64_t value, id;
	} pmd[];
};

/* A copy of a record. Fields that it does not have are zero. */
struct record {
	uint32_t type;
	uint16_t misc, size;
	/* From a sample, or from another record's sample_id. */
	uint64_t id, time;
	uint32_t pid, tid, cpu;
	/* From a sample. The pointers are into @body. */
	uint64_t ip, period, weight, depth;
	const struct counts *counts;
	const uint64_t *chain;
	/* What follows the header; @body_size leaves out a sample_id. */
	size_t body_size;
	union {
		uint64_t body[MAX_RECORD / sizeof(uint64_t)];
		struct {
			uint64_t id, count;
		} lost;
		struct {
			uint32_t pid, ppid, tid, ptid;
			uint64_t time;
		} task;
		struct {
			uint32_t pid, tid;
			char name[16];
		} comm;
		struct {
			uint32_t pid, tid;
			uint64_t start, length, offset;
			uint8_t build_id_size, reserved[3], build_id[20];
			uint32_t prot, flags;
			char path[4096];
		} mmap;
		/* A marker, whose ID is in @type, or a user event. */
		struct {
			uint32_t type, size;
			char payload[PFM_EVENT_MAX_SIZE];
		} event;
	};
};

static inline int create_ring(int flags, const struct pfm_ring_arg *arg)
{
	return pfm_create(flags | PFM_FL_SMPL_FMT, NULL, PFM_RING_NAME, arg, sizeof(*arg));
}

static inline void *map_context(int fd, size_t size, int prot, int flags)
{
	void *memory = mmap(NULL, size, prot, flags, fd, 0);

	must(memory == MAP_FAILED ? -errno : 0);
	return memory;
}

/* A detached context with no registers written. */
static inline struct ring ring_open(int flags, struct pfm_ring_arg arg)
{
	struct ring ring = { .fd = must(create_ring(flags, &arg)), .arg = arg };
	struct pfm_ring_page *first = map_context(ring.fd, getpagesize(), PROT_READ, MAP_SHARED);

	ring.mapped = first->nr_rings * (first->data_offset + first->data_size);
	munmap(first, getpagesize());
	ring.page = map_context(ring.fd, ring.mapped, PROT_READ | PROT_WRITE, MAP_SHARED);
	return ring;
}

static inline void ring_close(struct ring *ring)
{
	munmap(ring->page, ring->mapped);
	close(ring->fd);
}

static inline struct pfm_ring_page *ring_page(const struct ring *ring, unsigned int index)
{
	return (void *)ring->page + index * (size_t)(ring->page->data_offset + ring->arg.data_size);
}

static inline uint64_t ring_head(const struct pfm_ring_page *page)
{
	return __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
}

static inline void ring_copy(const struct pfm_ring_page *page, uint64_t at, void *to, size_t size)
{
	const char *data = (const char *)page + page->data_offset;
	size_t offset = at & (page->data_size - 1), room = page->data_size - offset;
	size_t first = size < room ? size : room;

	memcpy(to, data + offset, first);
	memcpy(to + first, data, size - first);
}

/* Takes the fields in @type of those that samples and sample_ids have in one order. */
static inline const uint64_t *decode_origin(struct record *record, uint64_t type,
					    const uint64_t *word)
{
	uint32_t pair[2];

	if (type & PERF_SAMPLE_TID) {
		memcpy(pair, word++, sizeof(pair));
		record->pid = pair[0];
		record->tid = pair[1];
	}
	if (type & PERF_SAMPLE_TIME)
		record->time = *word++;
	if (type & PERF_SAMPLE_CPU)
		memcpy(&record->cpu, word++, sizeof(record->cpu));
	return word;
}

static inline void decode_sample(struct record *record, uint64_t type)
{
	const uint64_t *word = record->body;

	if (type & PERF_SAMPLE_IDENTIFIER)
		record->id = *word++;
	if (type & PERF_SAMPLE_IP)
		record->ip = *word++;
	word = decode_origin(record, type, word);
	if (type & PERF_SAMPLE_PERIOD)
		record->period = *word++;
	if (type & PERF_SAMPLE_READ) {
		record->counts = (const void *)word;
		word += 3 + 2 * *word;
	}
	if (type & PERF_SAMPLE_CALLCHAIN) {
		record->depth = *word++;
		record->chain = word;
		word += record->depth;
	}
	if (type & PERF_SAMPLE_WEIGHT)
		record->weight = *word++;
	must((word - record->body) * sizeof(*word) == record->body_size ? 0 : -EBADMSG);
}

static inline void decode_sample_id(struct record *record, uint64_t type)
{
	size_t size = __builtin_popcountll(type & ID_FIELDS) * sizeof(uint64_t);
	const uint64_t *word;

	must(size <= record->body_size ? 0 : -EBADMSG);
	record->body_size -= size;
	word = decode_origin(record, type, record->body + record->body_size / sizeof(*word));
	if (type & PERF_SAMPLE_IDENTIFIER)
		record->id = *word;
}

/* Copies the record at position @at, and fails the test if it is malformed. */
static inline void ring_peek(const struct ring *ring, const struct pfm_ring_page *page,
			     uint64_t at, struct record *record)
{
	struct perf_event_header header;

	ring_copy(page, at, &header, sizeof(header));
	must(header.size >= sizeof(header) && header.size <= MAX_RECORD &&
	     header.size % sizeof(uint64_t) == 0 ? 0 : -EBADMSG);

	memset(record, 0, offsetof(struct record, body));
	record->type = header.type;
	record->misc = header.misc;
	record->size = header.size;
	record->body_size = header.size - sizeof(header);
	ring_copy(page, at + sizeof(header), record->body, record->body_size);
	if (header.type == PERF_RECORD_SAMPLE)
		decode_sample(record, ring->arg.sample_type);
	else
		decode_sample_id(record, ring->arg.sample_type);
}

/* Consumes the oldest record of the first ring that has one. Not for overwrite mode. */
static inline bool ring_next(struct ring *ring, struct record *record)
{
	for (unsigned int i = 0; i < ring->page->nr_rings; i++) {
		struct pfm_ring_page *page = ring_page(ring, i);
		uint64_t tail = page->data_tail;

		if (tail == ring_head(page))
			continue;
		ring_peek(ring, page, tail, record);
		__atomic_store_n(&page->data_tail, tail + record->size, __ATOMIC_RELEASE);
		return true;
	}
	return false;
}

/* Consumes records up to and including the next one of @type. */
static inline bool ring_find(struct ring *ring, uint32_t type, struct record *record)
{
	while (ring_next(ring, record))
		if (record->type == type)
			return true;
	return false;
}

/* Consumes every record, and counts those of @type. */
static inline uint64_t ring_count(struct ring *ring, uint32_t type)
{
	struct record record;
	uint64_t count = 0;

	while (ring_find(ring, type, &record))
		count++;
	return count;
}

#endif /* PERFMON_TEST_RING_READER_H */

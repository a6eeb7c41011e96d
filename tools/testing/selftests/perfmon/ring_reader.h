/* SPDX-License-Identifier: GPL-2.0 */
/* Makes contexts with the "ring" format, and reads their records. */
#ifndef PERFMON_TEST_RING_READER_H
#define PERFMON_TEST_RING_READER_H

#include <perfmon/record.h>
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

/* A record as libperfmon decodes it. Its pointers lead into @bytes. */
struct record {
	/* The library's fields can be named directly, thanks to -fms-extensions. */
	union {
		struct perfmon_record decoded;
		struct perfmon_record;
	};
	size_t size;
	uint64_t bytes[MAX_RECORD / sizeof(uint64_t)];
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

/* Fails the test if the record is malformed. A copy of a record must be decoded anew. */
static inline void decode_record(const struct ring *ring, struct record *record)
{
	const struct perfmon_layout layout = {
		.sz = sizeof(layout),
		.sample_type = ring->arg.sample_type,
		.read_format = PERFMON_RING_READ_FORMAT,
		.user_regs = ring->arg.user_regs,
		.branches = PERF_SAMPLE_BRANCH_ANY,
	};

	record->sz = sizeof(record->decoded);
	must(perfmon_record_decode(&layout, record->bytes, record->size, &record->decoded));
}

/* Copies the record at position @at, and decodes it. */
static inline void ring_peek(const struct ring *ring, const struct pfm_ring_page *page,
			     uint64_t at, struct record *record)
{
	struct perf_event_header header;

	ring_copy(page, at, &header, sizeof(header));
	must(header.size <= MAX_RECORD ? 0 : -EBADMSG);
	record->size = header.size;
	ring_copy(page, at, record->bytes, record->size);
	decode_record(ring, record);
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

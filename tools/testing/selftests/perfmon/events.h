/* SPDX-License-Identifier: GPL-2.0 */
/* Emits user events and subscribes to markers. */
#ifndef PERFMON_TEST_EVENTS_H
#define PERFMON_TEST_EVENTS_H

#include "ring_reader.h"

#define STAMPS		(PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define RING_SIZE	(4 << 20)

static inline int pfm_event(int flags, uint32_t type, const void *payload, size_t size)
{
	return pfm_call(PFM_SYS_EVENT, flags, type, (long)payload, size, 0);
}

static inline void emit_number(uint64_t number)
{
	must(pfm_event(0, PFM_EVENT_PRIVATE, &number, sizeof(number)));
}

/* The word at @index in a marker's arguments or an event's payload. */
static inline uint64_t word_of(const struct record *record, int index)
{
	return ((const __u64 *)record->payload.bytes)[index];
}

/* A detached context whose ring is large, and has only what events need. */
static inline struct ring event_ring(int flags)
{
	return ring_open(flags, (struct pfm_ring_arg){ RING_SIZE, STAMPS });
}

static inline void start_on(struct ring *ring, int target)
{
	must(pfm_attach(ring->fd, 0, target));
	must(start(ring->fd));
}

static inline int subscribe(int fd, const char *pattern)
{
	struct pfarg_marker marker = {};

	memcpy(marker.pattern, pattern, strnlen(pattern, sizeof(marker.pattern)));
	return pfm_write(fd, 0, PFM_RW_MARKER, &marker, sizeof(marker));
}

#endif /* PERFMON_TEST_EVENTS_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Finds markers in sysfs and in a ring. */
#ifndef PERFMON_TEST_MARKERS_H
#define PERFMON_TEST_MARKERS_H

#include <limits.h>
#include <stdio.h>

#include "events.h"

static inline const char *marker_file(const char *name, const char *file)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), SYSFS "markers/%s/%s", name, file);
	return path;
}

/* 0 if there is no such marker. */
static inline uint32_t marker_id(const char *name)
{
	return read_number(marker_file(name, "id"));
}

/* A started context on the calling thread, with the markers in @pattern. */
static inline struct ring watch_self(int flags, const char *pattern)
{
	struct ring ring = event_ring(flags);

	must(subscribe(ring.fd, pattern));
	start_on_self(ring.fd);
	return ring;
}

/* Consumes records up to and including the next one of this marker. */
static inline bool find_marker(struct ring *ring, uint32_t id, struct record *record)
{
	while (ring_find(ring, PFM_RECORD_MARKER, record))
		if (record->payload.type == id)
			return true;
	return false;
}

/* Consumes every record, and counts those of this marker. */
static inline uint64_t count_marker(struct ring *ring, const char *name)
{
	uint32_t id = marker_id(name);
	struct record record;
	uint64_t count = 0;

	while (find_marker(ring, id, &record))
		count++;
	return count;
}

#endif /* PERFMON_TEST_MARKERS_H */

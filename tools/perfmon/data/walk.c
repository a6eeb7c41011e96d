// SPDX-License-Identifier: GPL-2.0
/*
 * Walks over a recording's records in time order.
 *
 * A recorder empties one ring after another, and marks the end of each round.
 * A record that missed one round is newer than all of the round before it. So
 * at each mark, whatever is no newer than the previous round can be sorted and
 * handed over, and only two rounds wait in memory, however long the file is.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "array.h"
#include "reader.h"

/* Bytes are let go of in pieces of this size, which is a whole number of pages. */
#define RELEASE_SIZE	(256 << 10)

struct waiting {
	__u64 time;
	const char *bytes;
};

struct walk {
	struct reader *reader;
	record_handler handle;
	void *arg;
	/* For a scan: the one type that is wanted. */
	__u32 only;
	/* Where the last round began, and the first byte that may still be in memory. */
	size_t last_round;
	size_t kept_from;
	struct waiting *queue;
	size_t nr_waiting;
	bool unsorted;
	__u64 newest;
	__u64 newest_of_last_round;
	/* Records that found no room in a ring, as the kernel told it and as perf summed it up. */
	__u64 lost;
	__u64 lost_tally;
	/* Samples that the PMU dropped before they came to a ring. */
	__u64 dropped;
	__u64 throttles;
};

static int waiting_compare(const void *a, const void *b)
{
	const struct waiting *x = a, *y = b;

	if (x->time != y->time)
		return x->time < y->time ? -1 : 1;
	return (x->bytes > y->bytes) - (x->bytes < y->bytes);
}

static int hand_over(struct walk *walk, __u64 until)
{
	struct record record;
	size_t done = 0;
	int err = 0;

	if (walk->unsorted)
		qsort(walk->queue, walk->nr_waiting, sizeof(*walk->queue), waiting_compare);
	walk->unsorted = false;
	while (!err && done < walk->nr_waiting && walk->queue[done].time <= until) {
		record_decode(&walk->reader->events, walk->queue[done++].bytes, &record);
		err = walk->handle(&record, walk->arg);
	}
	walk->nr_waiting -= done;
	if (done)
		memmove(walk->queue, walk->queue + done, walk->nr_waiting * sizeof(*walk->queue));
	return err;
}

static int enqueue(struct walk *walk, const struct record *record)
{
	struct waiting *queue = array_grow(walk->queue, walk->nr_waiting, sizeof(*queue));

	if (!queue)
		return -ENOMEM;
	walk->queue = queue;
	if (walk->nr_waiting && record->time < queue[walk->nr_waiting - 1].time)
		walk->unsorted = true;
	queue[walk->nr_waiting++] = (struct waiting){ record->time, (void *)record->raw };
	walk->newest = MAX(walk->newest, record->time);
	return 0;
}

/*
 * perf record ends by reading how many samples each event has lost in the rings,
 * and writes that without a time. The kernel has reported most of them already.
 */
static bool is_tally(const struct record *record)
{
	return record->event->attr.read_format & PERF_FORMAT_LOST && !record->time;
}

/* Pointers into these pages stay good, as the file is read again if they are used. */
static void release_before(struct walk *walk, size_t offset)
{
	offset -= offset % RELEASE_SIZE;
	if (walk->reader->mapped && offset > walk->kept_from)
		madvise((void *)walk->reader->bytes + walk->kept_from, offset - walk->kept_from,
			MADV_DONTNEED);
	walk->kept_from = offset;
}

static int end_round(struct walk *walk, const struct record *mark)
{
	int err = hand_over(walk, walk->newest_of_last_round);

	walk->newest_of_last_round = walk->newest;
	release_before(walk, walk->last_round);
	walk->last_round = (const char *)mark->raw - walk->reader->bytes;
	return err;
}

static int accept_record(struct walk *walk, const struct record *record)
{
	if (record->type == DATA_RECORD_ROUND)
		return end_round(walk, record);
	if (walk->only)
		return record->type == walk->only ? walk->handle(record, walk->arg) : 0;

	switch (record->type) {
	case DATA_RECORD_COUNTER_NAME:
	case DATA_RECORD_MARKER_FORMAT:
		return reader_add_label(walk->reader, record);
	case PERF_RECORD_LOST:
		walk->lost += record->lost.count;
		break;
	case PERF_RECORD_LOST_SAMPLES:
		if (record->misc & DATA_MISC_FILTERED)
			return 0;
		if (is_tally(record)) {
			walk->lost_tally += record->lost.count;
			return 0;
		}
		walk->dropped += record->lost.count;
		break;
	case PERF_RECORD_THROTTLE:
		walk->throttles++;
		break;
	}
	return record->time ? enqueue(walk, record) : walk->handle(record, walk->arg);
}

/*
 * After damage, any word might look like a header. Believe only a record whose
 * identifier and layout can be checked, and that another header follows.
 */
static bool resumes(const struct record *record, size_t span, size_t left)
{
	switch (record->type) {
	case DATA_RECORD_ROUND:
	case PERF_RECORD_SAMPLE:
	case PERF_RECORD_MMAP2:
	case PFM_RECORD_MARKER:
	case PFM_RECORD_USER_EVENT:
		return record_span((const void *)record->raw + span, left - span);
	}
	return false;
}

static int walk_data(struct walk *walk)
{
	struct reader *reader = walk->reader;
	size_t offset = reader->data.offset, end = offset + reader->data.size;
	bool in_damage = false;
	struct record record;
	int err = 0;

	while (!err && offset < end) {
		size_t left = end - offset, span = record_span(reader->bytes + offset, left);

		if (span > left && reader->truncated && !in_damage)
			break;
		in_damage = !span || span > left ||
			    !record_decode(&reader->events, reader->bytes + offset, &record) ||
			    (in_damage && !resumes(&record, span, left));
		if (in_damage) {
			span = MIN(sizeof(__u64), left);
			reader->first_damage = reader->first_damage ?: offset;
			reader->damaged_bytes += span;
		} else {
			err = accept_record(walk, &record);
		}
		offset += span;
	}
	return err;
}

int reader_walk(struct reader *reader, record_handler handle, void *arg)
{
	struct walk walk = { .reader = reader, .handle = handle, .arg = arg };
	int err;

	reader->damaged_bytes = 0;
	err = walk_data(&walk) ?: hand_over(&walk, ~0ULL);
	reader->summary.lost = MAX(reader->summary.lost,
				   MAX(walk.lost, walk.lost_tally) + walk.dropped);
	reader->summary.throttles = MAX(reader->summary.throttles, walk.throttles);
	release_before(&walk, reader->size);
	free(walk.queue);
	return err;
}

/* It works on a copy, so that it can be called during a walk, which counts the damage. */
int reader_scan(struct reader *reader, __u32 type, record_handler handle, void *arg)
{
	struct reader copy = *reader;
	struct walk walk = { .reader = &copy, .handle = handle, .arg = arg, .only = type };

	return walk_data(&walk);
}

static int stop(const struct record *record, void *arg)
{
	return 1;
}

bool reader_has(struct reader *reader, __u32 type)
{
	return reader_scan(reader, type, stop, NULL) > 0;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * A wait lasts from a thread's record of leaving its CPU to that of its return. Its
 * sample has the time of the second, so that the file stays in order.
 */
#include <stdlib.h>

#include "numbered.h"
#include "util.h"
#include "waits.h"

struct wait {
	/* The key of a tree of numbered.h, so it comes first. */
	__u32 tid;
	bool preempted;
	__u64 since;
	/* NULL if it was lost, or the thread has none. */
	struct writer_sample *sample;
};

static void forget(struct waits *waits, struct wait *wait)
{
	numbered_remove(&waits->threads, wait);
	free(wait->sample);
	free(wait);
}

static void end_wait(struct waits *waits, struct wait *wait, __u64 time)
{
	struct writer_sample *sample = wait->sample;

	if (sample) {
		__u64 *period = writer_sample_period(sample, waits->sample_type);

		sample->header.misc &= ~PFM_RECORD_MISC_WAIT;
		sample->header.misc |= wait->preempted ? DATA_MISC_PREEMPTED : 0;
		sample->id = waits->id;
		sample->time = time;
		*period = window_overlap(waits->windows, wait->since, time);
		if (*period)
			writer_add(waits->writer, &sample->header);
	}
	forget(waits, wait);
}

void waits_update(struct waits *waits, const struct record *record)
{
	bool leaves = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	struct wait *wait;

	if (record->type != PERF_RECORD_SWITCH && record->type != PERF_RECORD_EXIT)
		return;
	wait = numbered_find(&waits->threads, record->tid);
	/* If anything else follows a departure, the return was lost, and has been counted so. */
	if (wait && record->type == PERF_RECORD_SWITCH && !leaves)
		end_wait(waits, wait, record->time);
	else if (wait)
		forget(waits, wait);

	if (record->type == PERF_RECORD_SWITCH && leaves) {
		wait = numbered_get(&waits->threads, record->tid, sizeof(*wait));
		wait->preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
		wait->since = record->time;
	}
}

void waits_add(struct waits *waits, const struct writer_sample *sample)
{
	struct wait *wait = numbered_find(&waits->threads, sample->tid);

	if (wait && !wait->sample)
		wait->sample = memcpy(xcalloc(1, sample->header.size), sample, sample->header.size);
}

void waits_finish(struct waits *waits)
{
	__u64 now = now_ns();

	while (waits->threads)
		end_wait(waits, *(struct wait **)waits->threads, now);
}

/* SPDX-License-Identifier: GPL-2.0 */
/* Holds back the sample of each thread that is off its CPU, until it is known for how long. */
#ifndef PFM_RECORD_WAITS_H
#define PFM_RECORD_WAITS_H

#include "data/writer.h"
#include "window.h"

/* All zeros, but for the first four fields, to begin with. */
struct waits {
	struct writer *writer;
	const struct windows *windows;
	/* That of the event which stands for waits. */
	__u64 id;
	__u64 sample_type;

	void *threads;
};

/* Takes every record other than a sample, in time order. */
void waits_update(struct waits *waits, const struct record *record);
/* Takes a copy of a sample from PFM_RING_WAITS, as it is to be in the file. */
void waits_add(struct waits *waits, const struct writer_sample *sample);
/* Writes the waits that are not over. */
void waits_finish(struct waits *waits);

#endif /* PFM_RECORD_WAITS_H */

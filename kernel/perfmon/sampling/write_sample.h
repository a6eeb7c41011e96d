/* SPDX-License-Identifier: GPL-2.0 */
/* Writing a sample to a ring. */
#ifndef _PERFMON_WRITE_SAMPLE_H
#define _PERFMON_WRITE_SAMPLE_H

#include <uapi/linux/perf_event.h>

#include "format.h"

/* The fields of the sample_id that ends other records. */
#define PFM_ID_FIELDS		(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | \
				 PERF_SAMPLE_IDENTIFIER)
/* The fields of a sample that take one word, and that every backend has. */
#define PFM_WORD_FIELDS		(PFM_ID_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD | \
				 PERF_SAMPLE_WEIGHT)
/* The fields of a sample that only a backend can provide. */
#define PFM_BACKEND_FIELDS	(PERF_SAMPLE_ADDR | PERF_SAMPLE_RAW | PERF_SAMPLE_DATA_SRC)

bool pfm_write_sample(struct pfm_instance *inst, const struct pfm_sample *sample);
void pfm_write_wait(struct pfm_instance *inst);

#endif /* _PERFMON_WRITE_SAMPLE_H */

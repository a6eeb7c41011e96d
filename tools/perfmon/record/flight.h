/* SPDX-License-Identifier: GPL-2.0 */
/* When trace goes to the file: all the time, or for a flight recorder on a signal or a crash. */
#ifndef PFM_RECORD_FLIGHT_H
#define PFM_RECORD_FLIGHT_H

#include "trace/copier.h"

/* All zeros but for @copier, to begin with. */
struct flight {
	struct copier *copier;
	/* When the next snapshot is to be written, or 0. */
	__u64 due;
	unsigned int nr_crashes;
	unsigned int nr_requests;
};

/* The user wants a snapshot. */
void flight_request(struct flight *flight);
/* Takes a PFM_RECORD_CRASH. */
void flight_add_crash(struct flight *flight, const struct perfmon_record *record);
/* Call it after each drain, which began at @time. */
void flight_update(struct flight *flight, __u64 time);
/* Call it after the last. */
void flight_finish(struct flight *flight);

#endif /* PFM_RECORD_FLIGHT_H */

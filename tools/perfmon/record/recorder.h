/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a recording: sets up the contexts, and copies their rings to the file. */
#ifndef PFM_RECORD_RECORDER_H
#define PFM_RECORD_RECORDER_H

#include <perfmon/ring.h>

#include "data/writer.h"
#include "flight.h"
#include "live.h"
#include "plan.h"
#include "shortfall.h"
#include "target.h"

struct recorder {
	/* What the user asked for. */
	struct target target;
	struct plan plan;
	struct windows windows;
	/* NULL to write no file. */
	const char *path;
	/* Whether to keep copies of the sampled files, and where; NULL if there is nowhere. */
	bool keeps_files;
	const char *cache;
	/* Bytes in each ring, or 0 for as much as is useful and allowed. */
	__u64 ring_size;
	/* The same for each AUX area. */
	__u64 aux_size;
	struct pfarg_marker *markers;
	size_t nr_markers;

	struct writer writer;
	struct live live;
	/* What each context is created with. */
	struct pfm_ring_arg ring;
	/* For each of the target's contexts. */
	struct perfmon_rings *rings;
	size_t nr_rings;
	/* Those that are being drained. */
	size_t draining;
	/* What the loss records so far add up to. */
	__u64 lost_reported;
	struct copier copier;
	struct flight flight;
	/* For each sampled event. */
	struct sample_totals *totals;
	bool has_addresses;
	/* What the rings get now is the attach's own doing. */
	bool attaching;
	/* The running threads whose names and mappings are in the file. */
	size_t nr_described_threads;
};

/* Attaches the contexts, and lets the command run. */
void recorder_start(struct recorder *recorder);
/* Waits as target_wait_for() does, and copies the rings. False once the run is over. */
bool recorder_step(struct recorder *recorder, __u64 deadline, int fd);
/*
 * The outcome is in the writer's summary and the target's status, and @recorder->path
 * is then where the file has ended up. @argv goes in the file.
 */
void recorder_finish(struct recorder *recorder, char *const *argv);
/* All three. */
void recorder_run(struct recorder *recorder, char *const *argv);

#endif /* PFM_RECORD_RECORDER_H */

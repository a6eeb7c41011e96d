/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
/* Events that perf's drivers run for a context: software, tracepoints and precise ones. */
#ifndef PERFMON_DRIVEN_H
#define PERFMON_DRIVEN_H

#include "pmus.h"
#include "spelling.h"

struct software_event {
	const char *name, *synonym, *description;
	/* Its PERF_COUNT_SW_*. */
	unsigned int config;
	/* The PMD that counts it in all modes, or 0. */
	__u16 pmd;
	/* The MODE_* in which it can happen. */
	unsigned int modes;
};

__hidden const struct software_event *perfmon_software_find(const char *name);

struct tracepoint {
	const char *name;
	__u64 id;
	/* The MODE_* in which it fires. */
	unsigned int mode;
};

typedef int (*tracepoint_fn)(const struct tracepoint *tracepoint, void *data);

/* Whether tracefs has a subsystem that matches what precedes the colon in @pattern. */
__hidden bool perfmon_has_subsystem(const char *pattern);
/* Calls @fn for each tracepoint that matches, until it fails. To match none is a failure. */
__hidden int perfmon_tracepoints_match(const char *pattern, tracepoint_fn fn, void *data,
				       struct perfmon_error *err);
/*
 * Improves on @err, which says that no hardware event is called @name, if it may
 * have been meant for a tracepoint. Returns the negative errno.
 */
__hidden int perfmon_fail_near_tracepoint(struct perfmon_error *err, const char *name);

/*
 * Checks the modes of an event that happens only in the MODE_* @possible. It lacks
 * the kernel's if the user gave none and may not have it, and @chosen is then false.
 */
__hidden int perfmon_check_modes(const struct perfmon_event *event, unsigned int possible,
				 bool chosen, struct perfmon_error *err);
/* Makes a hardware event as precise as @modifiers say. If it @must be, "none" will not do. */
__hidden int perfmon_make_precise(struct perfmon_event *event, const struct modifiers *modifiers,
				  bool must, struct perfmon_error *err);
/* Whether a driven event occupies one of the counters that the sets use. */
__hidden bool perfmon_takes_counter(const struct perfmon_event *event);
/* Adds a driven event to a context. */
__hidden int perfmon_write_driven(int fd, const struct perfmon_event *event,
				  struct perfmon_error *err);

#endif /* PERFMON_DRIVEN_H */

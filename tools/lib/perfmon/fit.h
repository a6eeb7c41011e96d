/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
/* Asks the kernel whether events can count at the same time. */
#ifndef PERFMON_FIT_H
#define PERFMON_FIT_H

#include "pmus.h"

/* More than any PMU has counters. */
#define MAX_SET_SIZE	64

/* From best to worst. */
enum fit {
	/* They would get counters at once, on every CPU where they may run. */
	FIT_NOW,
	/* On some CPU they would have to wait for others to give counters up. */
	FIT_EVER,
	/* They name no PMU and fit the first, but another has too few counters. */
	FIT_FIRST_PMU,
	FIT_NEVER,
};

struct trial {
	/* A context that is never attached. */
	int scratch;
	struct pmu_list pmus;
	/* The PMU that the events are for, or PERFMON_ANY_PMU, and its counters. */
	int pmu;
	unsigned int general, fixed;
	/* PMC events that stand for the driven events which take counters of that PMU. */
	struct perfmon_event *stand_in;
	unsigned int nr_driven;
	/* The free counters if the kernel is too old to be asked, and else -1. */
	long long old_free;
};

__hidden int perfmon_trial_open(struct trial *trial, struct perfmon_error *err);
__hidden void perfmon_trial_close(struct trial *trial);
/* From here on, each trial is beside the driven events that @list has for @pmu. */
__hidden void perfmon_trial_choose_pmu(struct trial *trial, int pmu,
				       const struct perfmon_events *list);
/* Returns an enum fit, or a negative errno if the kernel refuses an event. */
__hidden int perfmon_trial_fit(struct trial *trial, struct perfmon_event *const *events,
			       unsigned int nr, struct perfmon_error *err);
/* The failure for @nr events that never fit. @what starts the sentence. */
__hidden int perfmon_trial_fail(const struct trial *trial, const char *what, unsigned int nr,
				struct perfmon_error *err);

#endif /* PERFMON_FIT_H */

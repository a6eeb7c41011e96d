/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of pfm check. Each prints its own verdicts. */
#ifndef PFM_CHECK_CHECKS_H
#define PFM_CHECK_CHECKS_H

#include "pmus.h"

/* Prints what a report of a bug needs to say about the machine. */
void describe_machine(void);

/* These expect pfm to be confined to a CPU of @pmu. */
void check_counting(const struct pmu *pmu);
void check_sampling(const struct pmu *pmu);
/* These move pfm between CPUs: those of @pmu in @allowed, or one of each PMU. */
void check_each_cpu(const struct pmu *pmu, const struct affinity *allowed);
void check_moving(const int *cpus);

/* Adds @copies of an event to @list, in user mode and for @pmu, and deals them into one set. */
int events_for(struct perfmon_events *list, const struct pmu *pmu, const char *name,
	       unsigned int copies, struct perfmon_error *err);

#endif /* PFM_CHECK_CHECKS_H */

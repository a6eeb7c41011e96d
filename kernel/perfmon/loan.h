/* SPDX-License-Identifier: GPL-2.0 */
/* Hardware counters, borrowed from perf_event. */
#ifndef _PERFMON_LOAN_H
#define _PERFMON_LOAN_H

#include "target.h"

extern unsigned int pfm_loan_limit;

/* These three run under pfm_attach_lock. */
int pfm_loan_grow(struct pfm_target *target, unsigned int count, bool privileged,
		  bool inherited);
void pfm_loan_shrink(struct pfm_target *target, unsigned int count, bool privileged);
void pfm_loan_cpu_online(void);

void pfm_loan_set_limit(unsigned int limit);
unsigned int pfm_loan_available(void);

#endif /* _PERFMON_LOAN_H */

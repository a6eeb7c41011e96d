/* SPDX-License-Identifier: GPL-2.0 */
/* Samples that do not add up to their event's count. */
#ifndef PFM_SHORTFALL_H
#define PFM_SHORTFALL_H

#include "data/decode.h"

struct sample_totals {
	struct data_shortfall told;
	__u64 longest_period;
	/* The ns in which the event was counted. */
	__u64 time;
};

/* @late is the part of @period that came after the overflow. */
void shortfall_add_sample(struct sample_totals *totals, __u64 period, __u64 late);
/* Whether more are missing than chance, or the @lost records, can explain. */
bool shortfall_matters(const struct sample_totals *totals, const struct perf_event_attr *attr,
		       __u64 lost);
/* The sentence for users, to be freed; or NULL if @totals is of none of @events. */
char *shortfall_text(const struct data_shortfall *totals, const struct data_events *events);

#endif /* PFM_SHORTFALL_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* How often each event is sampled. */
#ifndef PFM_RECORD_RATES_H
#define PFM_RECORD_RATES_H

#include <perfmon/event.h>

#define FREQUENCY_DEFAULT	4000
#define FREQUENCY_MAX		(~0ULL)

/*
 * Gives each of @nr events its period or frequency. An event's own term comes before
 * the user's @period and @frequency, which may be 0, and those before the default.
 */
void rates_set(struct perfmon_event *events, size_t nr, __u64 period, __u64 frequency);

#endif /* PFM_RECORD_RATES_H */

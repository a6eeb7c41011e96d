// SPDX-License-Identifier: GPL-2.0
#include <perfmon/system.h>

#include "rates.h"
#include "util.h"

static __u64 allowed_frequency(__u64 asked)
{
	long long most = perfmon_sysfs_number("max_sample_rate");
	__u64 wanted = asked ?: FREQUENCY_DEFAULT;
	static bool told;

	if (most <= 0 || wanted <= (__u64)most)
		return wanted;
	if (asked && asked != FREQUENCY_MAX && !told)
		warning("sampling at %lld Hz, the limit in " PERFMON_SYSFS "/max_sample_rate",
			most);
	told = true;
	return most;
}

/* The limits are for PMDs. perf's drivers have their own. */
static void check_period(const struct perfmon_event *event, __u64 asked)
{
	long long least = perfmon_sysfs_number(event->kind == PERFMON_SOFTWARE ?
					       "pmu_desc/min_clock_period" : "pmu_desc/min_period");
	struct pfarg_driven set;

	perfmon_event_describe(event, &set);
	if (set.flags & PFM_DRIVEN_FREQUENCY)
		return;
	if (asked && set.period != asked)
		warning("the period of %s is %llu, as IBS takes only multiples of 16", event->name,
			set.period);
	if (event->kind != PERFMON_DRIVEN && least > 0 && set.period < (__u64)least)
		warning("the shortest period of %s is %lld, so sampling will be throttled",
			event->name, least);
}

static void set_rate(struct perfmon_event *event, __u64 period, __u64 frequency)
{
	struct perfmon_error err;
	struct pfarg_driven own;

	perfmon_event_describe(event, &own);
	if (own.period) {
		frequency = own.flags & PFM_DRIVEN_FREQUENCY ? own.period : 0;
		period = frequency ? 0 : own.period;
	}
	/* Each hit of a tracepoint has something of its own to say. */
	if (!period && !frequency && own.source == PFM_DRIVEN_TRACEPOINT)
		period = 1;
	if (period ? perfmon_event_set_period(event, period, &err) :
		     perfmon_event_set_frequency(event, allowed_frequency(frequency), &err))
		die_error(&err);
	check_period(event, period);
}

void rates_set(struct perfmon_event *events, size_t nr, __u64 period, __u64 frequency)
{
	for (size_t i = 0; i < nr; i++)
		set_rate(&events[i], period, frequency);
}

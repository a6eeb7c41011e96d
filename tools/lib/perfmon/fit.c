// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/*
 * Which counters an event can use is known to perf's driver alone. So the library
 * has no table of that, and tries each combination in a context of its own.
 */
#include <errno.h>
#include <perfmon/context.h>
#include <perfmon/syscalls.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "driven.h"
#include "encoding.h"
#include "fit.h"

int perfmon_trial_open(struct trial *trial, struct perfmon_error *err)
{
	struct pfarg_fit fit = {};

	trial->scratch = perfmon_context_create(0, NULL, err);
	if (trial->scratch < 0)
		return trial->scratch;
	trial->stand_in = reallocarray(NULL, MAX_SET_SIZE, sizeof(*trial->stand_in));
	if (!trial->stand_in) {
		close(trial->scratch);
		return perfmon_fail_memory(err);
	}
	perfmon_pmus_read(&trial->pmus);
	trial->old_free = -1;
	if (perfmon_sys_read(trial->scratch, 0, PFM_RW_FIT, &fit, sizeof(fit)) == -EINVAL) {
		long long free = perfmon_sysfs_number("pmu_desc/counters_free");

		trial->old_free = MAX(free, 0);
	}
	return 0;
}

void perfmon_trial_close(struct trial *trial)
{
	free(trial->stand_in);
	close(trial->scratch);
}

/*
 * A precise event may be barred from the fixed counter that its PMC would get, and a
 * PMC cannot count load latency at all. So branches, which need a general counter,
 * stand in, unless the event also takes a second register from the sets.
 */
static struct perfmon_event stand_in_for(const struct trial *trial,
					 const struct perfmon_event *driven)
{
	struct lookup lookup = { .name = "branches", .encoding = perfmon_encoding() };
	struct perfmon_event event = { .name = driven->name, .user = true };

	if (WORD(driven, SECOND) && perfmon_event_pmu(driven) == trial->pmu &&
	    !perfmon_renew_set(trial->scratch, 0, trial->pmu, false, NULL) &&
	    !perfmon_write_pmc(trial->scratch, driven, 0, 0, NULL))
		return *driven;
	perfmon_name_find(&lookup, &event, NULL);
	event.pmc = lookup.encoding->pmc(&event);
	return event;
}

void perfmon_trial_choose_pmu(struct trial *trial, int pmu, const struct perfmon_events *list)
{
	long long general = perfmon_pmu_number(&trial->pmus, pmu, "counters");
	long long fixed = perfmon_pmu_number(&trial->pmus, pmu, "fixed_counters");

	trial->pmu = pmu;
	trial->general = MAX(general, 0);
	trial->fixed = MAX(fixed, 0);
	trial->nr_driven = 0;
	for (const struct perfmon_event *e = list->event; e < list->event + list->nr; e++) {
		if (!perfmon_takes_counter(e) || MAX(perfmon_event_pmu(e), 0) != MAX(pmu, 0))
			continue;
		if (trial->nr_driven < MAX_SET_SIZE)
			trial->stand_in[trial->nr_driven] = stand_in_for(trial, e);
		trial->nr_driven++;
	}
}

int perfmon_trial_fit(struct trial *trial, struct perfmon_event *const *events, unsigned int nr,
		      struct perfmon_error *err)
{
	struct pfarg_fit fit = {};
	int ret;

	if (nr + trial->nr_driven > MIN(trial->general + trial->fixed, MAX_SET_SIZE))
		return FIT_NEVER;
	if (trial->old_free >= 0)
		return nr <= trial->old_free ? FIT_NOW : FIT_NEVER;

	ret = perfmon_renew_set(trial->scratch, 0, trial->pmu, false, err);
	for (unsigned int n = 0; n < nr && !ret; n++)
		ret = perfmon_write_pmc(trial->scratch, events[n], 0, n, err);
	for (unsigned int n = 0; n < trial->nr_driven && !ret; n++)
		ret = perfmon_write_pmc(trial->scratch, &trial->stand_in[n], 0, nr + n, err);
	if (ret)
		return ret;
	ret = perfmon_sys_read(trial->scratch, 0, PFM_RW_FIT, &fit, sizeof(fit));
	if (ret)
		return perfmon_fail(err, -ret, "cannot ask whether the events fit: %m");

	if (!(fit.ever & 1U << MAX(trial->pmu, 0)))
		return FIT_NEVER;
	return fit.now == fit.pmus ? FIT_NOW : fit.ever == fit.pmus ? FIT_EVER : FIT_FIRST_PMU;
}

static bool watchdog_is_on(void)
{
	char text[8];

	perfmon_read_line(text, sizeof(text), "/proc/sys/kernel/nmi_watchdog");
	return atoi(text);
}

int perfmon_trial_fail(const struct trial *trial, const char *what, unsigned int nr,
		       struct perfmon_error *err)
{
	const char *pmu = trial->pmus.nr > 1 ? trial->pmus.name[MAX(trial->pmu, 0)] : "the PMU";
	unsigned int all = trial->general + trial->fixed;
	long long cap = perfmon_sysfs_number("max_counters");
	char beside[512];

	if (nr && trial->nr_driven) {
		snprintf(beside, sizeof(beside),
			 "%s beside %u for precise events or branch records", what,
			 trial->nr_driven);
		what = beside;
	}
	nr += trial->nr_driven;
	if (trial->old_free >= 0)
		return perfmon_fail_busy(err, what);
	if (cap >= 0 && cap < all && nr > cap)
		return perfmon_fail(err, EBUSY,
				    "too few counters: %s, and %s is %lld\n"
				    "Ask for fewer at once, or have that limit raised.",
				    what, PERFMON_SYSFS "/max_counters", cap);
	if (nr > all)
		return perfmon_fail(err, EBUSY,
				    "too few counters: %s, and %s has %u general and %u fixed\n"
				    "Ask for fewer at once.", what, pmu, trial->general,
				    trial->fixed);
	return perfmon_fail(err, EBUSY,
			    "too few counters: %s, and not enough of the %u general and %u fixed that %s has can count these events%s\n"
			    "Ask for fewer at once. Some events can use only certain counters, or need two.%s",
			    what, trial->general, trial->fixed, pmu,
			    watchdog_is_on() ? " beside the NMI watchdog" : "",
			    cap >= 0 && cap < all ? "\nmax_counters limits them too." : "");
}

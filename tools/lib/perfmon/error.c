// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
#include <errno.h>
#include <perfmon/error.h>
#include <perfmon/system.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

#define OWN_PARANOID	PERFMON_SYSFS "/paranoid"

int perfmon_fail(struct perfmon_error *err, int code, const char *format, ...)
{
	char text[sizeof(err->cause) + sizeof(err->remedy)], *remedy = text;
	va_list args;

	/* A %m in the format must describe @code. */
	errno = code;
	if (!err)
		return -code;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	err->code = code;
	snprintf(err->cause, sizeof(err->cause), "%s", strsep(&remedy, "\n"));
	snprintf(err->remedy, sizeof(err->remedy), "%s", remedy ?: "");
	return -code;
}

int perfmon_fail_as(struct perfmon_error *err, const struct perfmon_error *same)
{
	if (err)
		*err = *same;
	return -same->code;
}

int perfmon_fail_memory(struct perfmon_error *err)
{
	return perfmon_fail(err, ENOMEM, "out of memory");
}

int perfmon_fail_size(struct perfmon_error *err, const char *name, size_t size)
{
	return perfmon_fail(err, EINVAL, "%zu bytes are too few for a struct %s\n"
			    "Pass the size of the structure.", size, name);
}

int perfmon_fail_paranoid(struct perfmon_error *err, const char *what, int level,
			  const char *alternative)
{
	char now[16];
	/* perfmon has a setting of its own in a kernel without perf_event. */
	bool own = !perfmon_read_line(now, sizeof(now), OWN_PARANOID);

	if (!own && perfmon_read_line(now, sizeof(now), "/proc/sys/kernel/perf_event_paranoid"))
		return perfmon_fail(err, EACCES, "no permission to %s\nRun with CAP_PERFMON.%s",
				    what, alternative);
	if (atoi(now) <= level)
		return perfmon_fail(err, EACCES, "no permission to %s\n"
				    "Kernel lockdown or a security module forbids it.%s",
				    what, alternative);
	if (own)
		return perfmon_fail(err, EACCES, "no permission to %s: " OWN_PARANOID " is %s\n"
				    "Run with CAP_PERFMON, or write %d to that file.%s",
				    what, now, level, alternative);
	return perfmon_fail(err, EACCES, "no permission to %s: kernel.perf_event_paranoid is %s\n"
			    "Run with CAP_PERFMON, or 'sysctl kernel.perf_event_paranoid=%d'.%s",
			    what, now, level, alternative);
}

int perfmon_fail_kernel_mode(struct perfmon_error *err, const char *event)
{
	char what[256];

	snprintf(what, sizeof(what), "count '%s' in kernel mode", event);
	return perfmon_fail_paranoid(err, what, 1, " Or count user mode only, with :u.");
}

int perfmon_fail_no_pmu(struct perfmon_error *err, const char *event)
{
	char why[256];

	perfmon_read_line(why, sizeof(why), PERFMON_SYSFS "/pmu_desc/unavailable");
	return perfmon_fail(err, ENODEV, "cannot count '%s': there is no PMU%s%s\n"
			    "Software events such as task-clock work; see 'pfm list'.\n"
			    "A virtual machine needs its host to expose the PMU.",
			    event, *why ? ": " : "", why);
}

int perfmon_fail_busy(struct perfmon_error *err, const char *what)
{
	return perfmon_fail(err, EBUSY, "counters busy: %s, and %lld of the PMU's %lld are free\n"
			    "Ask for fewer at once, or free some; see 'pfm info'.\n"
			    "Other monitors, pinned perf events and the NMI watchdog take counters.",
			    what, perfmon_sysfs_number("pmu_desc/counters_free"),
			    perfmon_sysfs_number("pmu_desc/counters"));
}

/* This quotes no number of free counters: sysfs gives it for a target with no monitor. */
int perfmon_fail_no_fit(struct perfmon_error *err, const char *where)
{
	return perfmon_fail(err, EBUSY,
			    "counters busy: the events do not fit %s, beside what counts there already\n"
			    "Ask for fewer at once, or end another monitor of the same target.\n"
			    "Pinned perf events and the NMI watchdog take counters too.", where);
}

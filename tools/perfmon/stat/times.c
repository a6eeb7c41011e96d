// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "options.h"
#include "times.h"

static const char * const names[NR_TIMES] = {
	[TIME_DURATION] = "duration_time",
	[TIME_USER] = "user_time",
	[TIME_SYSTEM] = "system_time",
};

enum run_time time_named(const char *text, size_t length)
{
	enum run_time time = 0;

	while (time < NR_TIMES &&
	       (strlen(names[time]) != length || strncasecmp(text, names[time], length)))
		time++;
	return time;
}

const char *time_name(enum run_time time)
{
	return names[time];
}

int time_check(const struct stat_options *options, enum run_time time, struct perfmon_error *err)
{
	const struct target *target = &options->target;
	const char *option = !target_is_command(target) ? "-p, -t, -a, -C or -G" :
			     options->interval ? "-I" :
			     target->per_thread ? "--per-thread" :
			     target->no_inherit ? "--no-inherit" :
			     window_is_chosen(&options->windows) ? "-D or --control" : NULL;

	if (time == TIME_DURATION || !option)
		return 0;
	return perfmon_fail(err, EINVAL,
			    "'%s' is known only for a whole command at its exit, so not with %s\n"
			    "task-clock is the user and system time together.",
			    names[time], option);
}

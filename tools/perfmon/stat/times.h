/* SPDX-License-Identifier: GPL-2.0 */
/* The times of a run, which lists and formulas can name as if they were events. */
#ifndef PFM_STAT_TIMES_H
#define PFM_STAT_TIMES_H

#include <perfmon/error.h>
#include <stddef.h>

struct stat_options;

enum run_time {
	TIME_DURATION,
	TIME_USER,
	TIME_SYSTEM,
	NR_TIMES,
};

/* The time that the first @length bytes of @text name, or NR_TIMES. */
enum run_time time_named(const char *text, size_t length);
const char *time_name(enum run_time time);
/* Fails if a run with these options does not have this time. */
int time_check(const struct stat_options *options, enum run_time time, struct perfmon_error *err);

#endif /* PFM_STAT_TIMES_H */

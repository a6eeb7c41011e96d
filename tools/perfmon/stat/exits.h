/* SPDX-License-Identifier: GPL-2.0 */
/* The counts of each of a command's threads, from the records of their exits. */
#ifndef PFM_STAT_EXITS_H
#define PFM_STAT_EXITS_H

#include <perfmon/ring.h>

#include "table.h"

/* All zeros is a log that is not in use. */
struct exit_log {
	struct perfmon_rings rings;
	struct logged_record **record;
	size_t nr;
};

/* Like perfmon_context_create(), for a context whose threads' exits go to @log. */
int exit_log_open(struct exit_log *log, int flags, struct perfmon_error *err);
void exit_log_drain(struct exit_log *log);
/* Forgets all but the first @nr records. */
void exit_log_truncate(struct exit_log *log, size_t nr);
/*
 * Turns @table, whose one row has the totals as of the last drain or later,
 * into a row for each thread. Closes the log.
 */
void exit_log_split(struct exit_log *log, const struct perfmon_events *events,
		    struct table *table);

#endif /* PFM_STAT_EXITS_H */

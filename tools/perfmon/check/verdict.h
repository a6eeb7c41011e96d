/* SPDX-License-Identifier: GPL-2.0 */
/* The lines of pfm check's report, their tally, and its limit on time. */
#ifndef PFM_CHECK_VERDICT_H
#define PFM_CHECK_VERDICT_H

#include "util.h"

enum verdict {
	RIGHT,
	WRONG,
	UNCHECKED,
	NR_VERDICTS,
};

void verdicts_begin(void);
void verdict(enum verdict kind, const char *subject, const char *format, ...) __printf(3, 4);
/* What the machine lacks, forbids or has in use is unchecked. Any other failure is wrong. */
void verdict_of_error(const char *subject, const struct perfmon_error *err);
/* Fails with ETIME once the checks have had their time. */
int check_time(struct perfmon_error *err);
/* Prints the tally, and returns the exit status. */
int verdicts_end(void);

#endif /* PFM_CHECK_VERDICT_H */

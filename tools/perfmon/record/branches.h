/* SPDX-License-Identifier: GPL-2.0 */
/* Which branches a sample has. */
#ifndef PFM_RECORD_BRANCHES_H
#define PFM_RECORD_BRANCHES_H

#include <linux/perf_event.h>

/* For --call-graph lbr. The hardware keeps such a stack for user mode only. */
#define BRANCHES_OF_CALL_GRAPH	(PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK | \
				 PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_NO_FLAGS)

/* The PERF_SAMPLE_BRANCH_* bits for the argument of -j. It dies if that is wrong. */
__u64 branches_parse(const char *list);

#endif /* PFM_RECORD_BRANCHES_H */

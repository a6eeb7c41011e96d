/* SPDX-License-Identifier: GPL-2.0 */
/* What to use in place of the options that perf has and pfm lacks. */
#ifndef PFM_PERF_FLAGS_H
#define PFM_PERF_FLAGS_H

/* @command is a word such as "record", and @flag has its dashes. NULL if perf lacks it too. */
const char *perf_flag_advice(const char *command, const char *flag);

#endif /* PFM_PERF_FLAGS_H */

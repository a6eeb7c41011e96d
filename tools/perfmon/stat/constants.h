/* SPDX-License-Identifier: GPL-2.0 */
/* The facts about this machine that formulas name with a '#'. */
#ifndef PFM_STAT_CONSTANTS_H
#define PFM_STAT_CONSTANTS_H

#include <perfmon/error.h>

/* @name is without the '#', and @pmu may be PERFMON_ANY_PMU. */
int constant_find(const char *name, int pmu, double *value, struct perfmon_error *err);

#endif /* PFM_STAT_CONSTANTS_H */

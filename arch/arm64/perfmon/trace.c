// SPDX-License-Identifier: GPL-2.0
/* The trace units of arm64. */

#include "trace.h"

const struct pfm_trace_unit *const pfm_arch_trace_units[] = { &pfm_arm_spe, &pfm_arm_etm, NULL };

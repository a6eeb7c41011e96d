/* SPDX-License-Identifier: GPL-2.0 */
/* Bringing perfmon up. */
#ifndef _PERFMON_SETUP_H
#define _PERFMON_SETUP_H

#include <linux/types.h>

/* False until boot is done, and for good with perfmon=off. */
extern bool pfm_ready;

#endif /* _PERFMON_SETUP_H */

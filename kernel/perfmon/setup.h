/* SPDX-License-Identifier: GPL-2.0 */
/* Bringing perfmon up. */
#ifndef _PERFMON_SETUP_H
#define _PERFMON_SETUP_H

#include <linux/types.h>

/* False until boot is done, and for good with perfmon=off. */
extern bool pfm_ready;
/* Why there is no hardware backend, for users; empty if there is one. */
extern const char *pfm_no_pmu_reason;
/* /sys/kernel/perfmon */
extern struct kobject *pfm_kobject;

int pfm_power_init(void);
int pfm_sysfs_init(void);

#endif /* _PERFMON_SETUP_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* /sys/kernel/perfmon. See Documentation/ABI/testing/sysfs-kernel-perfmon. */
#ifndef _PERFMON_SYSFS_H
#define _PERFMON_SYSFS_H

struct kobject;

int pfm_sysfs_init(struct kobject *folder, const char *why_no_pmu);

#endif /* _PERFMON_SYSFS_H */

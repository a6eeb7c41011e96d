/* SPDX-License-Identifier: GPL-2.0 */
/* /sys/kernel/perfmon/markers */
#ifndef _PERFMON_MARKERS_SYSFS_H
#define _PERFMON_MARKERS_SYSFS_H

#include "types.h"

/* All need marker_lock. */
int marker_sysfs_init(struct kobject *folder);
int marker_sysfs_add(struct marker *marker);
void marker_sysfs_remove(struct marker *marker);

#endif /* _PERFMON_MARKERS_SYSFS_H */

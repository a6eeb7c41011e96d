/* SPDX-License-Identifier: GPL-2.0 */
/* CPUs that lose their registers: hotplug, deep idle, suspend and reboot. */
#ifndef _PERFMON_POWER_H
#define _PERFMON_POWER_H

int pfm_power_init(void);

#endif /* _PERFMON_POWER_H */

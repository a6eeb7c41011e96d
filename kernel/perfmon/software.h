/* SPDX-License-Identifier: GPL-2.0 */
/* The software counters, which are a backend that every machine has. */
#ifndef _PERFMON_SOFTWARE_H
#define _PERFMON_SOFTWARE_H

#include <linux/perfmon_backend.h>

extern const struct pfm_backend pfm_software;

#endif /* _PERFMON_SOFTWARE_H */

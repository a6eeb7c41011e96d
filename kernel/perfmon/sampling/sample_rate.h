/* SPDX-License-Identifier: GPL-2.0 */
/* The administrator's limit on the rate of overflows. */
#ifndef _PERFMON_SAMPLE_RATE_H
#define _PERFMON_SAMPLE_RATE_H

struct kobject;

/* The least ns between the overflows of one thread or CPU, on average. */
extern unsigned int pfm_sample_interval;

int pfm_sample_rate_init(struct kobject *folder);

#endif /* _PERFMON_SAMPLE_RATE_H */

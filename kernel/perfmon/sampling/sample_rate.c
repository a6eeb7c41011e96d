// SPDX-License-Identifier: GPL-2.0
/* The administrator's limit on the rate of overflows: max_sample_rate in sysfs. */

#include <linux/kobject.h>
#include <linux/sysfs.h>

#include "../limits.h"
#include "sample_rate.h"

unsigned int pfm_sample_interval = NSEC_PER_SEC / PFM_MAX_SAMPLE_RATE;

static unsigned int max_sample_rate = PFM_MAX_SAMPLE_RATE;

static ssize_t max_sample_rate_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", READ_ONCE(max_sample_rate));
}

static ssize_t max_sample_rate_store(struct kobject *kobj, struct kobj_attribute *attr,
				     const char *buf, size_t size)
{
	unsigned int rate;

	if (kstrtouint(buf, 10, &rate) || !rate || rate > PFM_MAX_SAMPLE_RATE)
		return -EINVAL;
	WRITE_ONCE(max_sample_rate, rate);
	WRITE_ONCE(pfm_sample_interval, NSEC_PER_SEC / rate);
	return size;
}

static struct kobj_attribute max_sample_rate_attr = __ATTR_RW(max_sample_rate);

int __init pfm_sample_rate_init(struct kobject *folder)
{
	return sysfs_create_file(folder, &max_sample_rate_attr.attr);
}

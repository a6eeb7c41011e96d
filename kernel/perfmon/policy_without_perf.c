// SPDX-License-Identifier: GPL-2.0
/*
 * Who may monitor what, in a kernel without perf_event. The levels, the default
 * and the errors are those of perf_event_paranoid. The LSMs have no perf hooks
 * in such a kernel, but lockdown still binds.
 */

#include <linux/kobject.h>
#include <linux/sysfs.h>

#include "policy.h"

enum level {
	ALLOW_TRACE = -1,
	ALLOW_CPU,
	ALLOW_KERNEL,
	ALLOW_THREAD,
};

static int paranoid __read_mostly = ALLOW_THREAD;

static bool level_is_allowed(enum level level)
{
	return READ_ONCE(paranoid) <= level || perfmon_capable();
}

/* Return: 0 if the caller may have @access, or the error that perf would give. */
int pfm_allow(enum pfm_access access)
{
	switch (access) {
	case PFM_ACCESS_THREAD:
		return READ_ONCE(paranoid) <= ALLOW_THREAD || capable(CAP_SYS_ADMIN) ? 0 : -EACCES;
	case PFM_ACCESS_KERNEL:
		return level_is_allowed(ALLOW_KERNEL) ? 0 : -EACCES;
	case PFM_ACCESS_CPU:
		return level_is_allowed(ALLOW_CPU) ? 0 : -EACCES;
	case PFM_ACCESS_TRACE:
		if (!level_is_allowed(ALLOW_KERNEL))
			return -EACCES;
		return level_is_allowed(ALLOW_TRACE) ? security_locked_down(LOCKDOWN_PERF) : -EPERM;
	}
	return -EINVAL;
}

static ssize_t paranoid_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", READ_ONCE(paranoid));
}

static ssize_t paranoid_store(struct kobject *kobj, struct kobj_attribute *attr,
			      const char *buf, size_t size)
{
	int level;

	if (kstrtoint(buf, 10, &level))
		return -EINVAL;
	WRITE_ONCE(paranoid, level);
	return size;
}

static struct kobj_attribute paranoid_attr = __ATTR_RW(paranoid);

int __init pfm_policy_init(struct kobject *folder)
{
	return sysfs_create_file(folder, &paranoid_attr.attr);
}

// SPDX-License-Identifier: GPL-2.0
/* /sys/kernel/perfmon/markers. See Documentation/ABI/testing/sysfs-kernel-perfmon. */

#include <linux/sysfs.h>

#include "sysfs.h"

/* NULL until perfmon has started. Under marker_lock. */
static struct kobject *parent;

/* Removing a folder waits for these two, so they need no lock. */
static ssize_t id_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", container_of(attr, struct marker, folder.id)->id);
}

static ssize_t format_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", container_of(attr, struct marker, folder.format)->format);
}

int marker_sysfs_add(struct marker *marker)
{
	struct marker_folder *folder = &marker->folder;
	int err;

	if (!parent)
		return 0;

	*folder = (struct marker_folder){
		.id = __ATTR_RO(id),
		.format = __ATTR_RO(format),
		.attrs = { &folder->id.attr, &folder->format.attr },
		.group = { .name = marker->name, .attrs = folder->attrs },
	};
	sysfs_attr_init(&folder->id.attr);
	sysfs_attr_init(&folder->format.attr);
	err = sysfs_create_group(parent, &folder->group);
	if (err)
		folder->group.name = NULL;
	return err;
}

void marker_sysfs_remove(struct marker *marker)
{
	if (marker->folder.group.name)
		sysfs_remove_group(parent, &marker->folder.group);
	marker->folder.group.name = NULL;
}

int __init marker_sysfs_init(struct kobject *folder)
{
	parent = kobject_create_and_add("markers", folder);
	return parent ? 0 : -ENOMEM;
}

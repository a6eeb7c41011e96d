// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "cgroup.h"
#include "util.h"

static int open_if_cgroup(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs file_system;

	if (fd < 0 || (!fstatfs(fd, &file_system) && file_system.f_type == CGROUP2_SUPER_MAGIC))
		return fd;
	close(fd);
	return -1;
}

static char *find_root(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;
	char *root = NULL;

	while (mounts && !root && (mount = getmntent(mounts)))
		if (!strcmp(mount->mnt_type, "cgroup2"))
			root = xstrdup(mount->mnt_dir);
	if (mounts)
		endmntent(mounts);
	if (!root)
		die("-G needs version 2 of cgroups, which is not mounted\n"
		    "Run 'mount -t cgroup2 none /sys/fs/cgroup'.");
	return root;
}

int cgroup_open(const char *name)
{
	/* /proc/PID/cgroup has this in front of the path. */
	const char *below = name + (starts_with(name, "0::") ? strlen("0::") : 0);
	char *root, *path;
	int fd;

	if (!*name)
		die_usage("-G takes the name of a cgroup, such as system.slice");
	root = find_root();
	path = xasprintf("%s/%s", root, below);
	fd = open_if_cgroup(path);
	if (fd < 0)
		fd = open_if_cgroup(name);
	if (fd < 0)
		die("there is no cgroup '%s' in %s\n%s", name, root, strchr(name, ',') ?
		    "-G takes one cgroup; run a pfm for each." :
		    "/proc/PID/cgroup shows that of a process.");
	free(path);
	free(root);
	return fd;
}

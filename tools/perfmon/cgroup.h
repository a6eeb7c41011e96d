/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the cgroup that -G names. */
#ifndef PFM_CGROUP_H
#define PFM_CGROUP_H

/* @name is a path below the root of the cgroups, or the whole path of a folder. It may die. */
int cgroup_open(const char *name);

#endif /* PFM_CGROUP_H */

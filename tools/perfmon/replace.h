/* SPDX-License-Identifier: GPL-2.0 */
/* Creates an output file without destroying the one that has its name. */
#ifndef PFM_REPLACE_H
#define PFM_REPLACE_H

#include <stdbool.h>
#include <sys/stat.h>

static inline bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/*
 * Returns a descriptor for a new file beside @path, which is removed if pfm
 * exits before replace_commit(). A device or a pipe is opened as it is.
 */
int replace_open(const char *path, mode_t mode);
/* Gives the new file its name. An earlier file is kept as NAME.old, and the user is told. */
void replace_commit(void);

#endif /* PFM_REPLACE_H */

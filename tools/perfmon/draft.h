/* SPDX-License-Identifier: GPL-2.0 */
/* A new file that leaves nothing behind if pfm ends before it has its proper name. */
#ifndef PFM_DRAFT_H
#define PFM_DRAFT_H

#include <sys/types.h>

/* Creates pfm's one draft in the folder of @path. Returns a descriptor, or -1 and errno. */
int draft_open(const char *path, mode_t mode);
/*
 * Returns a name for the draft at @fd, for rename(), or NULL and errno. The caller
 * blocks signals from here until it has called draft_renamed().
 */
const char *draft_path(int fd);
void draft_renamed(void);

#endif /* PFM_DRAFT_H */

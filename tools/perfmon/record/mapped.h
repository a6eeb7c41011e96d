/* SPDX-License-Identifier: GPL-2.0 */
/* Gets hold of the files that processes map, while they can still be had. */
#ifndef PFM_RECORD_MAPPED_H
#define PFM_RECORD_MAPPED_H

#include "symbols/machine.h"

/* Opens the file of a mapping, even one that is deleted or in a container. Else -1. */
int open_mapped_file(const struct perfmon_record *mmap);
/* Holds open the file of a mapping that @machine has just replayed as @object. */
void pin_mapped_file(struct machine *machine, struct object *object, const struct record *mmap);
/* Copies the pinned files that have samples, or @all of them, to the cache in @folder. */
void keep_mapped_files(struct machine *machine, const char *folder, bool all);

#endif /* PFM_RECORD_MAPPED_H */

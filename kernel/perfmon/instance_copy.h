/* SPDX-License-Identifier: GPL-2.0 */
/* Making a copy of an instance, and adding its counts to the root's when it ends. */
#ifndef _PERFMON_INSTANCE_COPY_H
#define _PERFMON_INSTANCE_COPY_H

#include "context.h"

/* All need the context's lock. */
struct pfm_instance *pfm_copy_create(struct pfm_instance *model);
void pfm_copy_free(struct pfm_instance *copy);
void pfm_copy_enlist(struct pfm_instance *copy);
void pfm_copy_merge(struct pfm_instance *copy);

#endif /* _PERFMON_INSTANCE_COPY_H */

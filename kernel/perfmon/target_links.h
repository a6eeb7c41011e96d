/* SPDX-License-Identifier: GPL-2.0 */
/* The links from a thread to its target, and from a target to its instances. */
#ifndef _PERFMON_TARGET_LINKS_H
#define _PERFMON_TARGET_LINKS_H

#include <linux/mutex.h>

#include "target.h"

/* Serialises all attaching and detaching, and with them the loans of counters. */
extern struct mutex pfm_attach_lock;

/* All need pfm_attach_lock. */
void pfm_link_instance(struct pfm_instance *inst, struct pfm_target *target);
void pfm_unlink_instance(struct pfm_instance *inst);
void pfm_link_target(struct pfm_target *target, bool stopped);
void pfm_free_target_if_unused(struct pfm_target *target);

#endif /* _PERFMON_TARGET_LINKS_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* The page through which a thread reads its own counters. */
#ifndef _PERFMON_USER_READ_H
#define _PERFMON_USER_READ_H

#include "context.h"

struct vm_area_struct;

int pfm_user_page_map(struct pfm_monitor *mon, struct vm_area_struct *vma);
void pfm_user_page_publish(struct pfm_context *ctx);
void pfm_user_page_withdraw(struct pfm_context *ctx);

#endif /* _PERFMON_USER_READ_H */

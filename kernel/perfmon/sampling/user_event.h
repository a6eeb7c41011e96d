/* SPDX-License-Identifier: GPL-2.0 */
/* Writing a program's own events to the rings that want them. */
#ifndef _PERFMON_USER_EVENT_H
#define _PERFMON_USER_EVENT_H

#include <linux/types.h>

void pfm_user_event(u32 type, const void *payload, size_t size);

#endif /* _PERFMON_USER_EVENT_H */

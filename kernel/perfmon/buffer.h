/* SPDX-License-Identifier: GPL-2.0 */
/* Memory that the kernel shares with a context's user. */
#ifndef _PERFMON_BUFFER_H
#define _PERFMON_BUFFER_H

#include <linux/refcount.h>

struct vm_area_struct;

/**
 * struct pfm_buffer - zeroed, locked pages
 * @base: where the kernel sees them
 * @size: in bytes, a whole number of pages
 * @refs: one for the context, and one for each mapping
 * @user: its creator
 * @allowed: the pages that the creator's perf_event_mlock_kb covers
 * @charged: whose RLIMIT_MEMLOCK the other pages count against, or NULL
 */
struct pfm_buffer {
	void *base;
	size_t size;
	refcount_t refs;
	struct user_struct *user;
	long allowed;
	struct ucounts *charged;
};

struct pfm_buffer *pfm_buffer_create(u64 size);
void pfm_buffer_put(struct pfm_buffer *buffer);
int pfm_buffer_map(struct pfm_buffer *buffer, struct vm_area_struct *vma, bool writable);

#endif /* _PERFMON_BUFFER_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Markers, as the rest of the core sees them. */
#ifndef _PERFMON_MARKER_H
#define _PERFMON_MARKER_H

#include <linux/marker.h>

#include "monitor.h"
#include "target.h"

#ifdef CONFIG_PERFMON_MARKERS

int pfm_write_markers(struct pfm_context *ctx, void *vector, unsigned int count);
void pfm_markers_unsubscribe(struct pfm_monitor *mon);
int pfm_markers_sysfs_init(void);

#else

static inline int pfm_write_markers(struct pfm_context *ctx, void *vector, unsigned int count)
{
	return -EOPNOTSUPP;
}

static inline void pfm_markers_unsubscribe(struct pfm_monitor *mon) { }
static inline int pfm_markers_sysfs_init(void) { return 0; }

#endif

/* The thread, in the initial PID namespace, or the CPU. */
static inline int pfm_target_number(const struct pfm_context *ctx)
{
	return ctx->task ? task_pid_nr(ctx->task) : ctx->target->cpu;
}

/* Fires the marker for a change in the state of @ctx, which is attached. */
#define pfm_mark_state(name, ctx)						\
do {										\
	const struct pfm_context *__ctx = (ctx);				\
										\
	MARK_NOPROBE(name, "system_wide=%d target=%d", !__ctx->task,		\
		     pfm_target_number(__ctx));					\
} while (0)

#endif /* _PERFMON_MARKER_H */

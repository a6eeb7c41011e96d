/* SPDX-License-Identifier: GPL-2.0 */
/* Who may monitor what. The answers are perf_event's. */
#ifndef _PERFMON_POLICY_H
#define _PERFMON_POLICY_H

#include <linux/capability.h>
#include <linux/security.h>

#include "extension.h"

/**
 * enum pfm_access - what the caller wants, from the least to the most
 * @PFM_ACCESS_THREAD: a context for a thread's user mode
 * @PFM_ACCESS_KERNEL: kernel-mode counts and addresses
 * @PFM_ACCESS_CPU: a context for a CPU
 * @PFM_ACCESS_TRACE: the kernel's own data, as in markers
 */
enum pfm_access {
	PFM_ACCESS_THREAD,
	PFM_ACCESS_KERNEL,
	PFM_ACCESS_CPU,
	PFM_ACCESS_TRACE,
};

int pfm_allow(enum pfm_access access);

/* Return: 0 if the caller may make @ctx observe more: user mode, or @kernel mode too. */
static inline int pfm_allow_observing(const struct pfm_context *ctx, bool kernel)
{
	return pfm_allow(PFM_ACCESS_THREAD) ?:
	       (ctx->flags & PFM_FL_SYSTEM_WIDE ? pfm_allow(PFM_ACCESS_CPU) : 0) ?:
	       (kernel ? pfm_allow(PFM_ACCESS_KERNEL) : 0);
}

/* As perfmon_capable(), but not audited, because no call fails for lack of this. */
static inline bool pfm_privileged(void)
{
	return ns_capable_noaudit(&init_user_ns, CAP_PERFMON) ||
	       ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
}

#ifdef CONFIG_PERF_EVENTS
static inline int pfm_policy_init(struct kobject *folder) { return 0; }
long pfm_allowance_take(struct user_struct *user, long pages);
void pfm_allowance_return(struct user_struct *user, long pages);
#else
int pfm_policy_init(struct kobject *folder);
static inline long pfm_allowance_take(struct user_struct *user, long pages) { return 0; }
static inline void pfm_allowance_return(struct user_struct *user, long pages) { }
#endif

#if defined(CONFIG_SECURITY) && defined(CONFIG_PERF_EVENTS)

int pfm_security_alloc(struct pfm_context *ctx);
void pfm_security_free(struct pfm_context *ctx);

static inline int pfm_security_read(struct pfm_context *ctx)
{
	return security_perf_event_read(ctx->security);
}

static inline int pfm_allow_write(struct pfm_context *ctx)
{
	return security_perf_event_write(ctx->security);
}

#else

static inline int pfm_security_alloc(struct pfm_context *ctx) { return 0; }
static inline void pfm_security_free(struct pfm_context *ctx) { }
static inline int pfm_security_read(struct pfm_context *ctx) { return 0; }
static inline int pfm_allow_write(struct pfm_context *ctx) { return 0; }

#endif

static inline int pfm_allow_read(struct pfm_context *ctx)
{
	u8 watchers = READ_ONCE(ctx->root.watched_by);

	return (unlikely(watchers) && watchers & pfm_extensions_with_allow ?
		pfm_extensions_allow(ctx, PFM_USE_READ) : 0) ?: pfm_security_read(ctx);
}

static inline int pfm_allow_map(struct pfm_context *ctx)
{
	return pfm_security_read(ctx) ?: pfm_extensions_allow(ctx, PFM_USE_MAP);
}

#endif /* _PERFMON_POLICY_H */

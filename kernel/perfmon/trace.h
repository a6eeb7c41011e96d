/* SPDX-License-Identifier: GPL-2.0 */
/* Hardware trace of a thread, into the AUX area behind its ring. */
#ifndef _PERFMON_TRACE_H
#define _PERFMON_TRACE_H

#include "context.h"

struct kobject;
struct perf_aux_source;

#define PFM_TRACE_MODES		(PFM_TRACE_USER | PFM_TRACE_KERNEL)

/* Without CONFIG_PERFMON_TRACE, the compiler drops every call that this guards. */
static __always_inline bool pfm_has_trace(const struct pfm_context *ctx)
{
	return IS_ENABLED(CONFIG_PERFMON_TRACE) && unlikely(ctx->trace);
}

static inline bool pfm_is_trace_pmc(unsigned int num)
{
	return IS_ENABLED(CONFIG_PERFMON_TRACE) && num >= PFM_PMC_TRACE_FIRST;
}

/* trace.c; all but the first are for a context that has trace. */
int pfm_trace_create(struct pfm_context *ctx, struct pfm_ring_page *page, size_t offset,
		     size_t size);
int pfm_trace_attach(struct pfm_context *ctx, struct task_struct *task);
void pfm_trace_detach(struct pfm_context *ctx);
void pfm_trace_update(struct pfm_context *ctx);
void pfm_trace_stop(struct pfm_context *ctx);
bool pfm_trace_readable(struct pfm_context *ctx);
int pfm_trace_claim_ids(struct pfm_context *ctx);
int pfm_trace_allow(struct pfm_context *ctx);
int pfm_trace_allow_map(struct pfm_context *ctx);

/* trace_units.c */
int pfm_trace_write_pmc(struct pfm_context *ctx, const struct pfarg_pmr *pmr, unsigned int slot);
int pfm_trace_source(struct pfm_context *ctx, struct perf_aux_source *source);
int pfm_trace_add_registers(struct pfm_registers *regs);
int pfm_trace_sysfs_init(struct kobject *parent);

#endif /* _PERFMON_TRACE_H */

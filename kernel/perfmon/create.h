/* SPDX-License-Identifier: GPL-2.0 */
/* Creating a context, and freeing it after its last reference. */
#ifndef _PERFMON_CREATE_H
#define _PERFMON_CREATE_H

#include "extension.h"

void pfm_instance_init(struct pfm_instance *inst, struct pfm_context *ctx,
		       const struct pfm_registers *regs);
struct pfm_context *pfm_context_create(const struct pfm_registers *regs, u32 flags,
				       const struct pfm_format_request *request);
void pfm_context_put(struct pfm_context *ctx);

static inline struct pfm_context *pfm_context_get(struct pfm_context *ctx)
{
	refcount_inc(&ctx->refs);
	return ctx;
}

#endif /* _PERFMON_CREATE_H */

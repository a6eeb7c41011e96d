/* SPDX-License-Identifier: GPL-2.0 */
/* A context's record of the threads, CPUs and trace that it has missed. */
#ifndef _PERFMON_LOSS_H
#define _PERFMON_LOSS_H

#include "context.h"

/*
 * Kept beside the PFM_STATUS_* bits, but never shown as one: something was lost
 * while the context was meant to count it, so every PMD reads as incomplete.
 */
#define PFM_COUNTS_ARE_SHORT	BIT(30)

/* Return: the PFM_STATUS_* bits that say what @ctx has missed. */
static inline u32 pfm_losses(const struct pfm_context *ctx)
{
	return atomic_read(&ctx->losses) & ~PFM_COUNTS_ARE_SHORT;
}

static inline bool pfm_counts_are_short(const struct pfm_context *ctx)
{
	return atomic_read(&ctx->losses) & PFM_COUNTS_ARE_SHORT;
}

/* @losses are PFM_STATUS_* bits, PFM_COUNTS_ARE_SHORT, or both. Safe in NMI. */
static inline void pfm_add_losses(struct pfm_context *ctx, u32 losses)
{
	atomic_or(losses, &ctx->losses);
}

/* The target of @inst, or a child of it, goes unmonitored for a PFM_STATUS_* @reason. */
static inline void pfm_note_lost_target(struct pfm_instance *inst, u32 reason)
{
	bool counting = READ_ONCE(inst->state) != PFM_STOPPED;

	pfm_add_losses(inst->ctx, reason | (counting ? PFM_COUNTS_ARE_SHORT : 0));
}

static inline bool pfm_test_and_clear_short(struct pfm_context *ctx)
{
	return pfm_counts_are_short(ctx) &&
	       atomic_fetch_andnot(PFM_COUNTS_ARE_SHORT, &ctx->losses) & PFM_COUNTS_ARE_SHORT;
}

static inline void pfm_clear_losses(struct pfm_context *ctx)
{
	atomic_set(&ctx->losses, 0);
}

#endif /* _PERFMON_LOSS_H */

// SPDX-License-Identifier: GPL-2.0
/* Creating a context, and freeing it after its last reference. */

#include <linux/log2.h>
#include <linux/slab.h>

#include "create.h"
#include "hooks_key.h"
#include "policy.h"
#include "turns.h"

/* A context can have at most one of these. */
#define EXCLUSIVE_FLAGS	(PFM_FL_NOTIFY_BLOCK | PFM_FL_SYSTEM_WIDE | PFM_FL_FOLLOW)

/* Makes the zeroed @inst a stopped, detached instance of @ctx, with no sets. */
void pfm_instance_init(struct pfm_instance *inst, struct pfm_context *ctx,
		       const struct pfm_registers *regs)
{
	inst->ctx = ctx;
	inst->regs = regs;
	/*
	 * Counters that raise no interrupt must be read before they can wrap
	 * unseen. The timer that publishes values does that often enough.
	 */
	inst->publishes = ctx->flags & PFM_FL_PUBLISH || regs->polled;
	seqcount_init(&inst->seq);
	INIT_LIST_HEAD(&inst->sets);
}

static int add_first_set(struct pfm_instance *root)
{
	if (!pfm_set_add(root, 0, PFM_USUAL_PMDS))
		return -ENOMEM;
	pfm_turns_init(root);
	pfm_set_list_counters(root->regs, root->active);
	return 0;
}

/**
 * pfm_context_create - make a detached context with one empty set
 * @regs: the registers that it has
 * @flags: PFM_FL_*
 * @request: its sampling format, or NULL
 *
 * This claims no hardware.
 *
 * Return: the context with one reference, or an error pointer.
 */
struct pfm_context *pfm_context_create(const struct pfm_registers *regs, u32 flags,
				       const struct pfm_format_request *request)
{
	struct pfm_context *ctx;
	int err = pfm_ask_extensions(check, flags, request);

	if (err)
		return ERR_PTR(err);
	if (flags & EXCLUSIVE_FLAGS && !is_power_of_2(flags & EXCLUSIVE_FLAGS))
		return ERR_PTR(-EINVAL);

	ctx = kzalloc_obj(*ctx, GFP_KERNEL_ACCOUNT);
	if (!ctx)
		return ERR_PTR(-ENOMEM);

	ctx->flags = flags;
	ctx->privileged = pfm_privileged();
	if (request)
		strscpy(ctx->format_name, request->name, sizeof(ctx->format_name));
	ctx->pid_ns = get_pid_ns(task_active_pid_ns(current));
	mutex_init(&ctx->lock);
	refcount_set(&ctx->refs, 1);
	INIT_LIST_HEAD(&ctx->copies);
	pfm_messages_init(&ctx->messages);
	pfm_instance_init(&ctx->root, ctx, regs);
	pfm_hooks_get();

	err = pfm_security_alloc(ctx) ?:
	      add_first_set(&ctx->root) ?:
	      pfm_ask_extensions(create, ctx, request);
	if (err) {
		pfm_context_put(ctx);
		return ERR_PTR(err);
	}
	return ctx;
}

/*
 * Drops a reference, and may sleep. Nothing is attached when the last goes,
 * because the file holds one until its release has detached everything.
 */
void pfm_context_put(struct pfm_context *ctx)
{
	if (!refcount_dec_and_test(&ctx->refs))
		return;

	pfm_extensions_destroy(ctx);
	pfm_messages_destroy(&ctx->messages);
	pfm_sets_free(&ctx->root);
	pfm_security_free(ctx);
	put_pid_ns(ctx->pid_ns);
	kfree(ctx);
	pfm_hooks_put();
}

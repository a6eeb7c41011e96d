// SPDX-License-Identifier: GPL-2.0
/* Driven events as an extension: when an instance has its perf events. */

#include <linux/cred.h>
#include <linux/init.h>

#include "../extension.h"
#include "../loss.h"
#include "../target.h"
#include "events.h"
#include "parts.h"
#include "read.h"

static int driven_claim(struct pfm_context *ctx, struct task_struct *task, int cpu)
{
	if (!ctx->nr_driven)
		return 0;

	/* Its last CPU may have gone offline. */
	pfm_parts_close(&ctx->root);
	put_cred(ctx->driven->cred);
	ctx->driven->cred = get_current_cred();
	return pfm_driven_may_attach(ctx) ?: pfm_parts_open(&ctx->root, task, cpu);
}

static void driven_release(struct pfm_context *ctx)
{
	pfm_parts_close(&ctx->root);
}

/* A thread that forks need not have the rights of whoever monitors it. */
static int driven_copied(struct pfm_instance *copy, bool inherited)
{
	const struct cred *own;
	int err;

	if (!copy->ctx->nr_driven)
		return 0;

	own = override_creds(inherited ? copy->ctx->driven->cred : current_cred());
	err = pfm_parts_open(copy, copy->task, -1);
	revert_creds(own);
	pfm_parts_enable(copy, pfm_is_started(copy));
	return err;
}

static void driven_attached(struct pfm_instance *inst, struct pfm_target *target)
{
	/* The CPU may have gone offline and come back since the claim. */
	if (!target->task && !pfm_parts_are_installed(inst))
		pfm_add_losses(inst->ctx, PFM_STATUS_CPU_OFFLINE | PFM_COUNTS_ARE_SHORT);
}

/* A cgroup's instance is unloaded as each thread leaves, but nothing loads it for the next. */
static void driven_arrive(struct pfm_instance *inst)
{
	if (inst->ctx->cgroup)
		pfm_parts_load(inst);
}

/* Closing a perf event takes the CPU hotplug lock, so a CPU's wait for the release. */
static void driven_detaching(struct pfm_instance *inst, struct pfm_target *target)
{
	pfm_parts_seal(inst);
	if (target->task)
		pfm_parts_close(inst);
}

static const struct pfm_extension driven_extension __initconst = {
	.destroy	= pfm_driven_destroy,
	.claim		= driven_claim,
	.release	= driven_release,
	.attached	= driven_attached,
	.detaching	= driven_detaching,
	.copied		= driven_copied,
	.enable		= pfm_parts_enable,
	.write_driven	= pfm_driven_write,
	.read_driven	= pfm_driven_read,
	.on = {
		.load		= pfm_parts_load,
		.unload		= pfm_parts_unload,
		.arrive		= driven_arrive,
		.driven_missed	= pfm_driven_missed,
		.driven_count	= pfm_driven_count,
	},
};

static int __init register_driven_events(void)
{
	pfm_extension_register(PFM_EXT_DRIVEN, &driven_extension);
	return 0;
}
core_initcall(register_driven_events);

// SPDX-License-Identifier: GPL-2.0
/* Sampling as an extension: a context's format and buffer, from creation to close. */

#include <linux/init.h>

#include "../buffer.h"
#include "../policy.h"
#include "event_word.h"
#include "format.h"
#include "overflow.h"
#include "ring.h"
#include "sample_rate.h"
#include "sideband.h"
#include "switches.h"

static const struct pfm_format *const formats[] = { &pfm_format_default, &pfm_format_ring };

static const struct pfm_format *find_format(const struct pfm_format_request *request)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (!strcmp(request->name, formats[i]->name) &&
		    request->size == formats[i]->arg_size)
			return formats[i];
	return NULL;
}

static int sampling_check(u32 flags, const struct pfm_format_request *request)
{
	const struct pfm_format *format = request ? find_format(request) : NULL;

	if (request && !format)
		return -EINVAL;
	if (request && !request->arg)
		return -EFAULT;
	if (flags & PFM_FL_USER_EVENTS && format != &pfm_format_ring)
		return -EINVAL;
	/* A full buffer masks until a restart, and nobody could restart a copy. */
	if (flags & PFM_FL_FOLLOW && format && format->fills)
		return -EINVAL;
	return 0;
}

static int sampling_create(struct pfm_context *ctx, const struct pfm_format_request *request)
{
	struct pfm_output output = {};
	int err;

	if (!request)
		return 0;

	output.format = find_format(request);
	err = output.format->create(ctx, request->arg, &output);
	ctx->output = output;
	if (pfm_records_switches(output.stream))
		pfm_watch(&ctx->root, PFM_EXT_SAMPLING, true);
	return err;
}

static void sampling_destroy(struct pfm_context *ctx)
{
	if (ctx->output.format)
		ctx->output.format->destroy(&ctx->output);
	pfm_buffer_put(ctx->output.buffer);
}

static int sampling_allow(struct pfm_context *ctx, enum pfm_use use)
{
	return use == PFM_USE_ATTACH ? pfm_switches_allow_attach(ctx) : 0;
}

static void sampling_attached(struct pfm_instance *inst, struct pfm_target *target)
{
	struct pfm_context *ctx = inst->ctx;
	const struct pfm_format *format = ctx->output.format;

	/* An attach unmasks the context, so a buffer that had masked it must be emptied. */
	if (format && format->full && format->full(&ctx->output))
		format->restart(&ctx->output);
	if (ctx->flags & PFM_FL_USER_EVENTS)
		pfm_listeners_add(target, 1);
}

static void sampling_detaching(struct pfm_instance *inst, struct pfm_target *target)
{
	if (inst->ctx->flags & PFM_FL_USER_EVENTS)
		pfm_listeners_add(target, -1);
}

static int sampling_mmap(struct pfm_context *ctx, struct vm_area_struct *vma)
{
	const struct pfm_output *output = &ctx->output;

	if (!output->buffer)
		return -EINVAL;
	return pfm_allow_map(ctx) ?: pfm_buffer_map(output->buffer, vma, output->format->writable);
}

static bool sampling_readable(struct pfm_context *ctx)
{
	const struct pfm_format *format = ctx->output.format;

	return format && format->readable && format->readable(&ctx->output);
}

static void sampling_status(struct pfm_context *ctx, struct pfarg_status *status)
{
	status->throttles = atomic64_read(&ctx->throttles);
	if (ctx->output.format)
		status->lost += ctx->output.format->lost(&ctx->output);
}

/* A tracer sees all of a thread's records at a stop, and so also word of any that were lost. */
static void report_loss_at_stop(struct pfm_instance *inst)
{
	pfm_ring_report_loss(inst, false);
}

static int __init sampling_init(struct kobject *folder)
{
	pfm_overflow_init();
	return pfm_sample_rate_init(folder);
}

static const struct pfm_extension sampling_extension __initconst = {
	.init		= sampling_init,
	.check		= sampling_check,
	.create		= sampling_create,
	.destroy	= sampling_destroy,
	.allow		= sampling_allow,
	.attached	= sampling_attached,
	.detaching	= sampling_detaching,
	.mmap_offset	= 0,
	.mmap		= sampling_mmap,
	.readable	= sampling_readable,
	.status		= sampling_status,
	.on = {
		.arrive		= pfm_record_arrival,
		.leave		= pfm_record_departure,
		.pause		= report_loss_at_stop,
		.end		= pfm_write_last_records,
		.overflow	= pfm_overflow,
		.restart	= pfm_overflow_restart,
	},
};

static int __init register_sampling(void)
{
	pfm_extension_register(PFM_EXT_SAMPLING, &sampling_extension);
	return 0;
}
core_initcall(register_sampling);

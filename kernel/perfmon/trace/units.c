// SPDX-License-Identifier: GPL-2.0
/*
 * The trace units' registers, and their files in sysfs.
 *
 * A unit's configuration is nothing but the values of its PMCs in set 0. They
 * are checked as they are written, and again for whoever attaches the context.
 */

#include <linux/kobject.h>

#include "../policy.h"
#include "../set.h"
#include "context_ids.h"
#include "units.h"

#define PFM_TRACE_MODES	(PFM_TRACE_USER | PFM_TRACE_KERNEL)

#define for_each_unit(unit)							\
	for (const struct pfm_trace_unit *const *__at = pfm_arch_trace_units;	\
	     ((unit) = *__at); __at++)

/* The values of @unit's registers, whose slots are adjacent. */
static u64 *unit_pmc_values(struct pfm_context *ctx, const struct pfm_trace_unit *unit)
{
	int first = pfm_slot(&ctx->root.regs->pmcs, unit->pmcs->num);

	return &pfm_set_find(&ctx->root, 0)->pmcs[first];
}

static const struct pfm_trace_unit *unit_with_pmc(unsigned int num)
{
	const struct pfm_trace_unit *unit, *found = NULL;

	for_each_unit(unit)
		if (unit->pmcs->num <= num)
			found = unit;
	return found;
}

/* Checks the PMCs of @unit and the caller's right to them, and fills in @source. */
static int encode_unit(struct pfm_context *ctx, const struct pfm_trace_unit *unit,
		       struct perf_aux_source *source)
{
	const u64 *values = unit_pmc_values(ctx, unit);
	const struct pfm_trace_unit *other;
	u64 control = values[0];
	int err;

	if (control && !(control & PFM_TRACE_MODES))
		return -EINVAL;
	/* A ring has one AUX area, so only one unit can be on. */
	for_each_unit(other)
		if (control && other != unit && *unit_pmc_values(ctx, other))
			return -EBUSY;

	source->attr.exclude_user = !(control & PFM_TRACE_USER);
	source->attr.exclude_kernel = !(control & PFM_TRACE_KERNEL);
	err = unit->encode(values, source);
	if (!err && control & (PFM_TRACE_KERNEL | unit->privileged))
		err = pfm_allow(PFM_ACCESS_KERNEL);
	if (err || !(control & PFM_TRACE_CONTEXT_ID))
		return err;

	/* For a caller without privilege the drivers silently leave the IDs out, so refuse. */
	return pfm_trace_allow_ids(ctx->trace) ?: pfm_allow(PFM_ACCESS_KERNEL);
}

/* Writes the PMC in @slot, which is a trace unit's. A bad value changes nothing. */
int pfm_trace_write_pmc(struct pfm_context *ctx, const struct pfarg_pmr *pmr, unsigned int slot)
{
	const struct pfm_trace_unit *unit = unit_with_pmc(pmr->reg_num);
	u64 *value = &pfm_set_find(&ctx->root, 0)->pmcs[slot];
	struct perf_aux_source source = {};
	u64 old = *value;
	int err;

	if (unit->unavailable())
		return -ENODEV;
	if (!ctx->trace)
		return -ENOBUFS;
	if (pmr->reg_set || pmr->reg_value & ctx->root.regs->pmcs.desc[slot]->rsvd_msk)
		return -EINVAL;
	if (pfm_is_attached(ctx))
		return -EBUSY;

	*value = pmr->reg_value;
	err = encode_unit(ctx, unit, &source);
	if (err)
		*value = old;
	return err;
}

/* Fills in the zeroed @source if @ctx has a unit on. Return: 0 or -errno. */
int pfm_trace_source(struct pfm_context *ctx, struct perf_aux_source *source)
{
	const struct pfm_trace_unit *unit;

	for_each_unit(unit)
		if (*unit_pmc_values(ctx, unit))
			return encode_unit(ctx, unit, source);
	return 0;
}

/* Every unit has its registers, since its driver may be loaded at any time. */
static int __init add_unit_registers(struct pfm_registers *regs)
{
	const struct pfm_trace_unit *unit;
	int err = 0;

	for_each_unit(unit)
		err = err ?: pfm_table_add(&regs->pmcs, unit->pmcs, unit->nr_pmcs);
	return err;
}

static ssize_t unavailable_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	const struct pfm_trace_unit *unit;

	for_each_unit(unit)
		if (!strcmp(unit->name, kobject_name(kobj)))
			return sysfs_emit(buf, "%s\n", unit->unavailable() ?: "");
	return -ENOENT;
}

static struct kobj_attribute unavailable_attr = __ATTR_RO(unavailable);

static int __init add_unit_folders(struct kobject *parent)
{
	struct kobject *folder = kobject_create_and_add("trace", parent);
	const struct pfm_trace_unit *unit;

	if (!folder)
		return -ENOMEM;

	for_each_unit(unit) {
		struct kobject *kobj = kobject_create_and_add(unit->name, folder);
		int err = kobj ? sysfs_create_file(kobj, &unavailable_attr.attr) : -ENOMEM;

		if (err)
			return err;
	}
	return 0;
}

int __init pfm_trace_units_init(struct kobject *folder)
{
	return add_unit_registers(&pfm_registers) ?: add_unit_folders(folder);
}

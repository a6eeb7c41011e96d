// SPDX-License-Identifier: GPL-2.0
/* /sys/kernel/perfmon. See Documentation/ABI/testing/sysfs-kernel-perfmon. */

#include <linux/kobject.h>
#include <linux/slab.h>
#include <linux/sysfs.h>
#include <asm/unistd.h>

#include "loan.h"
#include "software.h"
#include "sysfs.h"

/* Why there is no hardware backend, for users; empty if there is one. */
static const char *no_pmu_reason __ro_after_init;

#define PFM_ATTR_RO(_name, format, ...)						\
static ssize_t _name##_show(struct kobject *kobj, struct kobj_attribute *attr,	\
			    char *buf)						\
{										\
	return sysfs_emit(buf, format "\n", ##__VA_ARGS__);			\
}										\
static struct kobj_attribute _name##_attr = __ATTR_RO(_name)

#define PMU_FIELD(field, absent)	(pfm_registers.pmu ? pfm_registers.pmu->field : (absent))

PFM_ATTR_RO(syscall, "%d", __NR_pfm_create);
PFM_ATTR_RO(version, "3.0");

static ssize_t max_counters_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", READ_ONCE(pfm_loan_limit));
}

static ssize_t max_counters_store(struct kobject *kobj, struct kobj_attribute *attr,
				  const char *buf, size_t size)
{
	unsigned int limit;

	if (kstrtouint(buf, 10, &limit) || limit > PMU_FIELD(nr_counters, 0))
		return -EINVAL;
	pfm_loan_set_limit(limit);
	return size;
}

static struct kobj_attribute max_counters_attr = __ATTR_RW(max_counters);

static struct attribute *top_attrs[] = {
	&syscall_attr.attr,
	&version_attr.attr,
	&max_counters_attr.attr,
	NULL
};

static const struct attribute_group top_group = { .attrs = top_attrs };

PFM_ATTR_RO(backend, "%s", PMU_FIELD(name, "none"));
PFM_ATTR_RO(model, "%.30s", PMU_FIELD(model, "none"));
PFM_ATTR_RO(unavailable, "%s", no_pmu_reason);
PFM_ATTR_RO(no_sampling, "%s", PMU_FIELD(no_interrupt, false) ?
	    "the firmware describes no interrupt for the PMU" : "");
PFM_ATTR_RO(counters, "%u", PMU_FIELD(nr_counters, 0));
PFM_ATTR_RO(counters_free, "%u", pfm_loan_available());
PFM_ATTR_RO(counter_width, "%u", PMU_FIELD(width, 0));
PFM_ATTR_RO(min_period, "%llu", PMU_FIELD(min_period, 0));
PFM_ATTR_RO(min_clock_period, "%llu", pfm_software.min_period);
PFM_ATTR_RO(cpus, "%*pbl", cpumask_pr_args(PMU_FIELD(cpus, cpu_none_mask)));

static struct attribute *pmu_attrs[] = {
	&backend_attr.attr,
	&model_attr.attr,
	&unavailable_attr.attr,
	&no_sampling_attr.attr,
	&counters_attr.attr,
	&counters_free_attr.attr,
	&counter_width_attr.attr,
	&min_period_attr.attr,
	&min_clock_period_attr.attr,
	&cpus_attr.attr,
	NULL
};

static const struct attribute_group pmu_group = { .attrs = pmu_attrs };

struct reg_kobject {
	struct kobject kobj;
	const struct pfm_reg_desc *desc;
};

static const struct pfm_reg_desc *desc_of(struct kobject *kobj)
{
	return container_of(kobj, struct reg_kobject, kobj)->desc;
}

PFM_ATTR_RO(name, "%s", desc_of(kobj)->name);
PFM_ATTR_RO(dfl_val, "0x%llx", desc_of(kobj)->dfl_val);
PFM_ATTR_RO(rsvd_msk, "0x%llx", desc_of(kobj)->rsvd_msk);
PFM_ATTR_RO(addr, "0x%llx", desc_of(kobj)->addr);

static struct attribute *reg_attrs[] = {
	&name_attr.attr,
	&dfl_val_attr.attr,
	&rsvd_msk_attr.attr,
	&addr_attr.attr,
	NULL
};
ATTRIBUTE_GROUPS(reg);

static void reg_release(struct kobject *kobj)
{
	kfree(container_of(kobj, struct reg_kobject, kobj));
}

static const struct kobj_type reg_type = {
	.release = reg_release,
	.sysfs_ops = &kobj_sysfs_ops,
	.default_groups = reg_groups,
};

static int __init add_register_folders(struct kobject *parent, const char *kind,
				       const struct pfm_reg_table *table)
{
	for (unsigned int slot = 0; slot < table->count; slot++) {
		struct reg_kobject *reg = kzalloc(sizeof(*reg), GFP_KERNEL);
		int err;

		if (!reg)
			return -ENOMEM;
		reg->desc = table->desc[slot];
		err = kobject_init_and_add(&reg->kobj, &reg_type, parent, "%s%u", kind,
					   reg->desc->num);
		if (err) {
			kobject_put(&reg->kobj);
			return err;
		}
	}
	return 0;
}

/**
 * pfm_sysfs_init - add the files that describe the PMU and the system calls
 * @folder: /sys/kernel/perfmon
 * @why_no_pmu: a sentence for users, which is empty if there is a hardware backend
 *
 * The call number comes last, because clients take its presence to mean that
 * perfmon works.
 *
 * Return: 0 or -errno.
 */
int __init pfm_sysfs_init(struct kobject *folder, const char *why_no_pmu)
{
	struct kobject *pmu = kobject_create_and_add("pmu_desc", folder);

	if (!pmu)
		return -ENOMEM;

	no_pmu_reason = why_no_pmu;
	return sysfs_create_group(pmu, &pmu_group) ?:
	       add_register_folders(pmu, "pmc", &pfm_registers.pmcs) ?:
	       add_register_folders(pmu, "pmd", &pfm_registers.pmds) ?:
	       sysfs_create_group(folder, &top_group);
}

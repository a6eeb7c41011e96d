// SPDX-License-Identifier: GPL-2.0
/*
 * A module around the manual's marker and probe, which the suite "recipes" copies
 * into the .inc files. Writing a sector to its parameter fires the marker, and
 * reading it gives the last address that the probe has heard of.
 */
#include <linux/marker.h>
#include <linux/module.h>
#include <linux/percpu.h>
#include <linux/sysfs.h>

static DEFINE_PER_CPU(u64, last_fault);

#include "probe.inc"

static int fire_marker(const char *text, const struct kernel_param *param)
{
	static const struct {
		char disk_name[4];
	} disk[] = { { "sda" } };
	u64 sector;

	if (kstrtou64(text, 10, &sector))
		return -EINVAL;
#include "mark.inc"
	return 0;
}

static int show_last_fault(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%llx\n", this_cpu_read(last_fault));
}

static const struct kernel_param_ops poke_ops = { .set = fire_marker, .get = show_last_fault };
module_param_cb(poke, &poke_ops, NULL, 0600);

static int __init marker_module_init(void)
{
	return marker_probe_register(&probe);
}
module_init(marker_module_init);

static void __exit marker_module_exit(void)
{
	marker_probe_unregister(&probe);
}
module_exit(marker_module_exit);

MODULE_DESCRIPTION("The marker and the probe of perfmon's manual");
MODULE_LICENSE("GPL");

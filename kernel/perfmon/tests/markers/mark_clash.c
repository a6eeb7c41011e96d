// SPDX-License-Identifier: GPL-2.0
/* A module that must not load, as it gives a marker a second format. */

#include <linux/marker.h>
#include <linux/module.h>

static int __init clash_init(void)
{
	MARK(test_before_clash, "");
	MARK(page_fault, "name=%s", KBUILD_MODNAME);
	MARK(test_after_clash, "");
	return 0;
}
module_init(clash_init);

MODULE_DESCRIPTION("A marker to test, whose format is wrong");
MODULE_LICENSE("GPL");

// SPDX-License-Identifier: GPL-2.0
#define MARKER_MODE MARKER_PRINTK
#include "sites.h"

MODULE_DESCRIPTION("Markers to test, in the mode \"printk\"");
MODULE_LICENSE("GPL");

// SPDX-License-Identifier: GPL-2.0
#define MARKER_MODE MARKER_JUMPPROBE
#include "sites.h"

MODULE_DESCRIPTION("Markers to test, in the mode \"jumpprobe\"");
MODULE_LICENSE("GPL");

// SPDX-License-Identifier: GPL-2.0
#define MARKER_MODE MARKER_KPROBE
#include "sites.h"

MODULE_DESCRIPTION("Markers to test, in the mode \"kprobe\"");
MODULE_LICENSE("GPL");

// SPDX-License-Identifier: GPL-2.0
#define MARKER_MODE MARKER_NOTHING
#include "sites.h"

MODULE_DESCRIPTION("Markers to test, in the mode \"nothing\"");
MODULE_LICENSE("GPL");

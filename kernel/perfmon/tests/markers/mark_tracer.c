// SPDX-License-Identifier: GPL-2.0
#define MARKER_MODE MARKER_TRACER
#include "sites.h"

MODULE_DESCRIPTION("Markers to test, in the mode \"tracer\"");
MODULE_LICENSE("GPL");

/* SPDX-License-Identifier: GPL-2.0 */
/* Parsing a marker's format, and laying its arguments out by that. */
#ifndef _PERFMON_MARKERS_FORMAT_H
#define _PERFMON_MARKERS_FORMAT_H

#include "types.h"

int marker_parse(const char *format, struct marker_layout *layout);
size_t marker_pack(const struct marker_layout *layout, const u64 *args, u64 *packed);
void marker_collect(const struct marker_layout *layout, va_list from, u64 *args);

#endif /* _PERFMON_MARKERS_FORMAT_H */

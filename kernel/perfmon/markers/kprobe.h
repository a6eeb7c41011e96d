/* SPDX-License-Identifier: GPL-2.0 */
/* The kprobes on the NOPs of a marker site that is on. */
#ifndef _PERFMON_MARKERS_KPROBE_H
#define _PERFMON_MARKERS_KPROBE_H

#include "types.h"

int marker_kprobes_insert(struct marker_site *site);
void marker_kprobes_remove(struct marker_site *site);
void marker_kprobes_flush(void);

#endif /* _PERFMON_MARKERS_KPROBE_H */

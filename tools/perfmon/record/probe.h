/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PFM_RECORD_PROBE_H
#define PFM_RECORD_PROBE_H

#include <perfmon/event.h>

/* Whether pfm itself gets a counter for a hardware event now, on a CPU that has the event. */
bool probe_gets_counter(const struct perfmon_event *event);

#endif /* PFM_RECORD_PROBE_H */

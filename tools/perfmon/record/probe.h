/* SPDX-License-Identifier: GPL-2.0 */
/* Tries things out on pfm itself, before a recording is set up. */
#ifndef PFM_RECORD_PROBE_H
#define PFM_RECORD_PROBE_H

#include <perfmon/event.h>

/* Whether pfm itself gets a counter for a hardware event now, on a CPU that has the event. */
bool probe_gets_counter(const struct perfmon_event *event);
/* Whether the driver refuses to give this sampled event a data source. */
bool probe_refuses_data_source(const struct perfmon_event *event);

#endif /* PFM_RECORD_PROBE_H */

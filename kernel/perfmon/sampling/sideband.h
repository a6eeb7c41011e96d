/* SPDX-License-Identifier: GPL-2.0 */
/* The records that say which thread is which, and what it has mapped. */
#ifndef _PERFMON_SIDEBAND_H
#define _PERFMON_SIDEBAND_H

#include "../instance.h"

void pfm_write_last_records(struct pfm_instance *inst);

#endif /* _PERFMON_SIDEBAND_H */

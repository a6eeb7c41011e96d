/* SPDX-License-Identifier: GPL-2.0 */
/* An ETR that several AUX clients trace into at once. */
#ifndef _CORESIGHT_TMC_SHARE_H
#define _CORESIGHT_TMC_SHARE_H

#include <linux/coresight.h>
#include <linux/perf_aux_client.h>

struct etr_buf;

/* The ETR's session while clients have it. No task that opens events has this PID. */
#define TMC_SHARED_SESSION	0

int tmc_share_get(struct coresight_device *csdev);
void tmc_share_put(struct coresight_device *csdev);
struct etr_buf *tmc_share_buffer(struct coresight_device *csdev);
int tmc_share_join(struct coresight_device *csdev, struct perf_output_handle *handle);
unsigned long tmc_share_collect(struct coresight_device *csdev, struct perf_output_handle *handle);

#ifdef CONFIG_PERF_AUX_CLIENT
void tmc_share_leave(struct coresight_device *csdev);
#else
static inline void tmc_share_leave(struct coresight_device *csdev) { }
#endif

#endif /* _CORESIGHT_TMC_SHARE_H */

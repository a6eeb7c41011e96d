/* SPDX-License-Identifier: GPL-2.0 */
/* A context's status, as PFM_RW_STATUS and fdinfo show it. */
#ifndef _PERFMON_STATUS_H
#define _PERFMON_STATUS_H

#include "context.h"

struct seq_file;

/* Both need the context's lock. */
int pfm_read_status(struct pfm_context *ctx, void *vector, unsigned int count);
void pfm_show_status(struct seq_file *m, struct pfm_context *ctx);

#endif /* _PERFMON_STATUS_H */

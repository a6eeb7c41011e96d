/* SPDX-License-Identifier: GPL-2.0 */
/* The records of a thread's leaving its CPU and coming back. */
#ifndef _PERFMON_SWITCHES_H
#define _PERFMON_SWITCHES_H

#include "ring.h"

/* @stream may be NULL. */
static inline bool pfm_records_switches(const struct pfm_stream *stream)
{
	return stream && stream->flags & PFM_RING_SWITCH;
}

int pfm_switches_check(const struct pfm_ring_arg *arg);
int pfm_switches_allow_attach(struct pfm_context *ctx);
void pfm_record_arrival(struct pfm_instance *inst);
void pfm_record_departure(struct pfm_instance *inst);

#endif /* _PERFMON_SWITCHES_H */

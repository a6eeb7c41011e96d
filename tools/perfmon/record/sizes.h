/* SPDX-License-Identifier: GPL-2.0 */
/* How large a recording's rings and AUX areas are. */
#ifndef PFM_RECORD_SIZES_H
#define PFM_RECORD_SIZES_H

#include "recorder.h"

/* Takes the argument of -m. */
void sizes_parse(struct recorder *recorder, const char *text);
/* Takes that of --snapshot, which may be NULL. */
void sizes_parse_snapshot(struct recorder *recorder, const char *text);
/* The smallest AUX area that the kernel would take. */
__u64 sizes_least_aux(const struct recorder *recorder);
/* Fills in the sizes for each context, so that all of them together keep to one budget. */
void sizes_choose(const struct recorder *recorder, struct pfm_ring_arg *ring);
/* Halves the larger of the sizes that the user has left to us, if it can. */
bool sizes_shrink(const struct recorder *recorder, struct pfm_ring_arg *ring);

#endif /* PFM_RECORD_SIZES_H */

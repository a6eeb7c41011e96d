/* SPDX-License-Identifier: GPL-2.0 */
/* Turns perf's compressed files, and what it writes to a pipe, into plain recordings. */
#ifndef PFM_REPORT_UNPACK_H
#define PFM_REPORT_UNPACK_H

#include <stdio.h>

#include "data/cursor.h"

bool data_is_packed(struct cursor file);
/*
 * Writes the plain form to the empty file @out. If the input ends early or is
 * damaged, what precedes that is written as a truncated recording. Returns NULL,
 * or a sentence on the damage.
 */
const char *data_unpack(struct cursor file, FILE *out);

#endif /* PFM_REPORT_UNPACK_H */

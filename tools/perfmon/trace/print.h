/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PFM_TRACE_PRINT_H
#define PFM_TRACE_PRINT_H

#include "replay.h"
#include "report/views.h"

/* Prints two tables for people, or one for programs with the rows of both. */
void trace_print(struct trace_replay *replay, const struct view_options *options);

#endif /* PFM_TRACE_PRINT_H */

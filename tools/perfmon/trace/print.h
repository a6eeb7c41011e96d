/* SPDX-License-Identifier: GPL-2.0 */
/* Prints the tables of pfm report for hardware trace. */
#ifndef PFM_TRACE_PRINT_H
#define PFM_TRACE_PRINT_H

#include "summary.h"

/* For people, these come before everything else. */
void trace_print_snapshots(const struct trace_summary *summary);
/* Prints the other tables for people, or for programs one with the rows of all. */
void trace_print(const struct trace_summary *summary);

#endif /* PFM_TRACE_PRINT_H */

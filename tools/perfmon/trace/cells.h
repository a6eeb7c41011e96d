/* SPDX-License-Identifier: GPL-2.0 */
/* The content of a row of hardware trace. Each fills in what it has of NR_TRACE_FIELDS cells. */
#ifndef PFM_TRACE_CELLS_H
#define PFM_TRACE_CELLS_H

#include "layouts.h"
#include "snapshots.h"

void summed_cells(struct cell *cells, const struct trace_row *row, double percent);
/* How many rows a thread has in one of the tables of a snapshot. */
size_t snapshot_rows(const struct thread_snapshot *shot, enum trace_table which);
void snapshot_cells(struct cell *cells, const struct thread_snapshot *shot, enum trace_table which,
		    size_t index);

#endif /* PFM_TRACE_CELLS_H */

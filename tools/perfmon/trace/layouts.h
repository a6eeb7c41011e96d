/* SPDX-License-Identifier: GPL-2.0 */
/* The columns of the tables of hardware trace. */
#ifndef PFM_TRACE_LAYOUTS_H
#define PFM_TRACE_LAYOUTS_H

#include "tables.h"

/* In the order in which programs get them. Those up to TO_ADDRESS are always there. */
enum trace_field {
	TABLE, PERCENT, COUNT, INSTRUCTIONS, LATENCY, PID, OBJECT, FUNCTION, ADDRESS,
	TO_OBJECT, TO_FUNCTION, TO_ADDRESS,
	TID, COMM, LINE, TO_LINE, DATA_OBJECT, DATA_SYMBOL,
	LOADS, STORES, TOTAL_LATENCY, ISSUE_LATENCY, TRANSLATION_LATENCY, MAIN_LEVEL,
	L1_MISSES, LLC_MISSES, TLB_MISSES, L1_HITS, L2_HITS, L3_HITS, RAM_HITS, REMOTE_HITS,
	SNAPSHOT, TIME, KIND, DEPTH, CALLED, IP, SIGNAL, CODE, DATA_ADDRESS,
	MISPREDICTED,
	NR_TRACE_FIELDS
};

#define FIELD_BIT(field)	(1ULL << (field))

struct trace_layout {
	const char *title;
	/* What people get, in this order. It ends at one that has no heading. */
	struct trace_column {
		enum trace_field field;
		const char *heading;
	} columns[12];
	/* The FIELD_BIT() of those that only programs get. */
	__u64 more;
};

extern const char *const trace_keys[NR_TRACE_FIELDS];

const struct trace_layout *trace_layout(enum trace_table which, enum table_source source);
/* The FIELD_BIT() of all that a table has. */
__u64 layout_fields(const struct trace_layout *layout);

#endif /* PFM_TRACE_LAYOUTS_H */

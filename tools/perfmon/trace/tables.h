/* SPDX-License-Identifier: GPL-2.0 */
/* Sums up hardware trace for pfm report, and samples that have addresses or branches. */
#ifndef PFM_TRACE_TABLES_H
#define PFM_TRACE_TABLES_H

#include "replay.h"
#include "report/views.h"
#include "symbols/variables.h"

enum trace_table {
	TRACE_INSTRUCTIONS,
	TRACE_DATA,
	TRACE_FUNCTIONS,
	TRACE_LINES,
	TRACE_VARIABLES,
	TRACE_LEVELS,
	TRACE_RANGES,
	TRACE_BRANCHES,
	TRACE_THREADS,
	TRACE_CRASH,
	TRACE_STACK,
	TRACE_LAST_CALLS,
	TRACE_LAST_BRANCHES,
	NR_TRACE_TABLES,
};

#define TABLE_BIT(which)	(1U << (which))
/* Those from @first to @last. */
#define TABLE_BITS(first, last)	(2 * TABLE_BIT(last) - TABLE_BIT(first))
#define MEMORY_TABLES		TABLE_BITS(TRACE_FUNCTIONS, TRACE_LEVELS)
#define ACCESS_TABLES		(TABLE_BITS(TRACE_INSTRUCTIONS, TRACE_LEVELS) | \
				 TABLE_BIT(TRACE_THREADS))
#define ALL_TABLES		(~0U)
#define SNAPSHOT_TABLES		TABLE_BITS(TRACE_CRASH, TRACE_LAST_BRANCHES)

/* What the rows are made of, which decides their columns. */
enum table_source {
	SOURCE_SPE,
	SOURCE_ETM,
	/* Samples that say no more of an access than its address, as those of faults do. */
	SOURCE_ADDRESSES,
	/* Samples of PEBS or IBS that tell loads from stores. */
	SOURCE_ACCESSES,
};

struct memory_sums {
	__u64 stores;
	__u64 issue_latency;
	__u64 translation_latency;
	__u64 l1_misses;
	__u64 llc_misses;
	__u64 tlb_misses;
	struct {
		__u64 count;
		__u64 latency;
	} levels[NR_LEVELS];
};

struct trace_row {
	__u64 key[8];
	/* Of its first sample. Unless it is @shared, they are those of all. */
	__u32 pid;
	__u32 tid;
	const char *comm;
	bool shared;
	/* For a data address, only the address. */
	struct frame from;
	/* A branch's target, or the end of a range. */
	struct frame to;
	struct variable variable;
	__u64 count;
	/* What rows are ranked by: latency in a memory table if there is any, or else @events. */
	__u64 weight;
	/* The instructions of a range; or else @count, with each sample as large as its period. */
	__u64 events;
	__u64 latency;
	__u64 mispredicted;
	/* Only in a memory table. */
	struct memory_sums *memory;
};

struct trace_rows {
	struct hash index;
	struct trace_row **rows;
	size_t nr;
	__u64 count;
	__u64 weight;
	/* Whether that is latency. */
	bool by_latency;
};

struct trace_tables {
	const struct view_options *options;
	struct machine *machine;
	enum table_source source;
	/* The TABLE_BIT() of each that is shown. */
	unsigned int wanted;
	/* No row has more than one process, or than one thread. */
	bool by_process;
	bool by_thread;
	struct trace_rows of[TRACE_CRASH];
};

extern const char *const trace_table_names[NR_TRACE_TABLES];

/* The TABLE_BIT() of each name in the argument of --table. */
unsigned int parse_trace_tables(const char *list);
/* Dies if the user has asked for a table that this kind of trace does not have. */
void tables_start(struct trace_tables *tables, enum trace_kind kind, struct machine *machine,
		  const struct view_options *options);
/* Gathers those that were asked for, as far as they are @possible. */
void tables_start_for_samples(struct trace_tables *tables, unsigned int possible,
			      struct machine *machine, const struct view_options *options);
void tables_add_sample(struct trace_tables *tables, const struct record *origin,
		       const struct trace_sample *sample, __u64 period);
void tables_add_range(struct trace_tables *tables, const struct record *origin,
		      const struct frame *start, __u64 size, unsigned int nr);
void tables_add_branch(struct trace_tables *tables, const struct record *origin,
		       const struct frame *from, const struct frame *to, bool mispredicted);
/* Puts the heaviest rows first. */
void tables_rank(struct trace_tables *tables);
void tables_free(struct trace_tables *tables);

#endif /* PFM_TRACE_TABLES_H */

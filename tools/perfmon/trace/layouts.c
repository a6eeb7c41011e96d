// SPDX-License-Identifier: GPL-2.0
#include "layouts.h"

const char *const trace_keys[NR_TRACE_FIELDS] = {
	"table", "percent", "count", "instructions", "latency", "pid", "dso", "symbol", "addr",
	"to_dso", "to_symbol", "to_addr",
	"tid", "comm", "srcline", "to_srcline", "data_dso", "data_symbol",
	"loads", "stores", "total_latency", "issue_latency", "translation_latency", "level",
	"l1_misses", "llc_misses", "tlb_misses", "l1_hits", "l2_hits", "l3_hits", "ram_hits",
	"remote_hits",
	"snapshot", "time", "kind", "depth", "function", "ip", "signal", "code", "data_addr",
	"mispredicted",
};

#define OWNER		(FIELD_BIT(TID) | FIELD_BIT(COMM))
#define MEMORY		(OWNER | FIELD_BIT(COUNT) | \
			 (2 * FIELD_BIT(REMOTE_HITS) - FIELD_BIT(LOADS)))
#define IN_SNAPSHOT	(OWNER | FIELD_BIT(PID) | FIELD_BIT(SNAPSHOT) | FIELD_BIT(OBJECT) | \
			 FIELD_BIT(FUNCTION) | FIELD_BIT(ADDRESS) | FIELD_BIT(LINE) | FIELD_BIT(IP))
#define TARGET		(FIELD_BIT(TO_OBJECT) | FIELD_BIT(TO_FUNCTION) | FIELD_BIT(TO_ADDRESS) | \
			 FIELD_BIT(TO_LINE))

#define MEMORY_COLUMNS									\
	[0] = { PERCENT, "Overhead" }, { LOADS, "Loads" }, { STORES, "Stores" },	\
	{ LATENCY, "Mean latency" }, { L1_MISSES, "L1 misses" },			\
	{ LLC_MISSES, "LLC misses" }, { TLB_MISSES, "TLB misses" }

static const struct trace_layout layouts[NR_TRACE_TABLES] = {
	[TRACE_INSTRUCTIONS] = { "samples, by instruction", {
		{ PERCENT, "Overhead" }, { COUNT, "Samples" }, { LATENCY, "Mean latency" },
		{ OBJECT, "Object" }, { FUNCTION, "Function" }, { ADDRESS, "Address" } }, OWNER },
	[TRACE_DATA] = { "loads and stores, by data address", {
		{ PERCENT, "Overhead" }, { COUNT, "Samples" }, { LATENCY, "Mean latency" },
		{ PID, "PID" }, { ADDRESS, "Address" }, { DATA_SYMBOL, "Variable" } },
		OWNER | FIELD_BIT(DATA_OBJECT) },
	[TRACE_FUNCTIONS] = { "loads and stores, by function", {
		MEMORY_COLUMNS, { MAIN_LEVEL, "Main level" }, { OBJECT, "Object" },
		{ FUNCTION, "Function" } }, MEMORY },
	[TRACE_LINES] = { "loads and stores, by source line", {
		MEMORY_COLUMNS, { MAIN_LEVEL, "Main level" }, { FUNCTION, "Function" },
		{ LINE, "Line" } }, MEMORY | FIELD_BIT(OBJECT) },
	[TRACE_VARIABLES] = { "loads and stores, by variable", {
		MEMORY_COLUMNS, { MAIN_LEVEL, "Main level" }, { DATA_OBJECT, "Object" },
		{ DATA_SYMBOL, "Variable" } }, MEMORY },
	[TRACE_LEVELS] = { "loads and stores, by memory level", {
		MEMORY_COLUMNS, { ISSUE_LATENCY, "To issue" },
		{ TRANSLATION_LATENCY, "To translate" }, { MAIN_LEVEL, "Level" } }, MEMORY },
	[TRACE_RANGES] = { "instructions, by executed range", {
		{ PERCENT, "Overhead" }, { COUNT, "Runs" }, { INSTRUCTIONS, "Instructions" },
		{ OBJECT, "Object" }, { FUNCTION, "Function" }, { ADDRESS, "Start" },
		{ TO_ADDRESS, "End" } }, OWNER },
	[TRACE_BRANCHES] = { "taken branches", {
		{ PERCENT, "Overhead" }, { COUNT, "Taken" }, { OBJECT, "Object" },
		{ FUNCTION, "From" }, { ADDRESS, "Address" }, { TO_OBJECT, "Object" },
		{ TO_FUNCTION, "To" }, { TO_ADDRESS, "Address" } }, OWNER },
	[TRACE_THREADS] = { "samples, by thread", {
		{ PERCENT, "Overhead" }, { COUNT, "Samples" }, { LATENCY, "Mean latency" },
		{ PID, "PID" }, { TID, "TID" }, { COMM, "Command" } }, 0 },
	/* People get a sentence. */
	[TRACE_CRASH] = { .more = IN_SNAPSHOT | FIELD_BIT(TIME) | FIELD_BIT(KIND) |
				  FIELD_BIT(SIGNAL) | FIELD_BIT(CODE) | FIELD_BIT(DATA_ADDRESS) },
	[TRACE_STACK] = { "Its call stack, as far as the trace gives it", {
		{ DEPTH, "Frame" }, { OBJECT, "Object" }, { FUNCTION, "Function" },
		{ ADDRESS, "Address" }, { LINE, "Line" } }, IN_SNAPSHOT },
	[TRACE_LAST_CALLS] = { "Its last calls and returns, oldest first", {
		{ KIND, "Step" }, { CALLED, "Function" }, { ADDRESS, "At" }, { LINE, "Line" } },
		IN_SNAPSHOT | TARGET | FIELD_BIT(DEPTH) },
	[TRACE_LAST_BRANCHES] = { "Its last taken branches, oldest first", {
		{ KIND, "Branch" }, { FUNCTION, "From" }, { ADDRESS, "Address" },
		{ TO_FUNCTION, "To" }, { TO_ADDRESS, "Address" }, { LINE, "Line" } },
		IN_SNAPSHOT | TARGET },
};

static const struct trace_layout instructions_by_thread = { "instructions, by thread", {
	{ PERCENT, "Overhead" }, { INSTRUCTIONS, "Instructions" }, { PID, "PID" }, { TID, "TID" },
	{ COMM, "Command" } }, 0
};

#define SAMPLE_COLUMNS	\
	[0] = { PERCENT, "Overhead" }, { COUNT, "Samples" }

static const struct trace_layout address_layouts[NR_TRACE_TABLES] = {
	[TRACE_INSTRUCTIONS] = { "samples, by instruction", {
		SAMPLE_COLUMNS, { OBJECT, "Object" }, { FUNCTION, "Function" },
		{ ADDRESS, "Address" } }, OWNER },
	[TRACE_DATA] = { "samples, by data address", {
		SAMPLE_COLUMNS, { PID, "PID" }, { ADDRESS, "Address" },
		{ DATA_SYMBOL, "Variable" } }, OWNER | FIELD_BIT(DATA_OBJECT) },
	[TRACE_FUNCTIONS] = { "samples, by function", {
		SAMPLE_COLUMNS, { OBJECT, "Object" }, { FUNCTION, "Function" } }, OWNER },
	[TRACE_LINES] = { "samples, by source line", {
		SAMPLE_COLUMNS, { FUNCTION, "Function" }, { LINE, "Line" } },
		OWNER | FIELD_BIT(OBJECT) },
	[TRACE_VARIABLES] = { "samples, by variable", {
		SAMPLE_COLUMNS, { DATA_OBJECT, "Object" }, { DATA_SYMBOL, "Variable" } }, OWNER },
	[TRACE_THREADS] = { "samples, by thread", {
		SAMPLE_COLUMNS, { PID, "PID" }, { TID, "TID" }, { COMM, "Command" } }, 0 },
};

static const struct trace_layout sampled_branches = { "sampled branches", {
	{ PERCENT, "Overhead" }, { COUNT, "Taken" }, { MISPREDICTED, "Mispredicted" },
	{ OBJECT, "Object" }, { FUNCTION, "From" }, { ADDRESS, "Address" }, { TO_OBJECT, "Object" },
	{ TO_FUNCTION, "To" }, { TO_ADDRESS, "Address" } }, OWNER
};

const struct trace_layout *trace_layout(enum trace_table which, enum table_source source)
{
	if (source == SOURCE_ETM)
		return which == TRACE_THREADS ? &instructions_by_thread : &layouts[which];
	if (which == TRACE_BRANCHES)
		return &sampled_branches;
	if (source == SOURCE_ADDRESSES && address_layouts[which].title)
		return &address_layouts[which];
	return &layouts[which];
}

__u64 layout_fields(const struct trace_layout *layout)
{
	__u64 fields = FIELD_BIT(TABLE) | layout->more;

	for (const struct trace_column *column = layout->columns; column->heading; column++)
		fields |= FIELD_BIT(column->field);
	return fields;
}

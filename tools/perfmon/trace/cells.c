// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "cells.h"

#define INDENT_STEP	2

static struct cell text(const char *value)
{
	return (struct cell){ value ? CELL_TEXT : CELL_ABSENT, .text = value };
}

static struct cell number(enum cell_kind kind, __u64 value)
{
	return (struct cell){ kind, .number = value };
}

static struct cell count(__u64 value)
{
	return number(CELL_COUNT, value);
}

static struct cell mean(__u64 sum, __u64 nr)
{
	return count((sum + nr / 2) / nr);
}

static void add_from(struct cell *cells, const struct frame *frame)
{
	if (frame->ip == ETM_NOWHERE)
		return;
	cells[OBJECT] = text(frame->object);
	cells[FUNCTION] = text(frame->function);
	cells[ADDRESS] = number(CELL_ADDRESS, frame->address);
	cells[IP] = number(CELL_ADDRESS, frame->ip);
	cells[LINE] = text(frame->line);
}

static void add_to(struct cell *cells, const struct frame *frame)
{
	if (frame->ip == ETM_NOWHERE)
		return;
	cells[TO_OBJECT] = text(frame->object);
	cells[TO_FUNCTION] = text(frame->function);
	cells[TO_ADDRESS] = number(CELL_ADDRESS, frame->address);
	cells[TO_LINE] = text(frame->line);
}

/* The one that has most of the latency, or without any most of the accesses. */
static enum memory_level main_level(const struct memory_sums *sums)
{
	enum memory_level most = 0;

	for (enum memory_level level = 0; level < NR_LEVELS; level++)
		if (!sums->levels[most].count ||
		    sums->levels[level].latency > sums->levels[most].latency ||
		    (!sums->levels[most].latency &&
		     sums->levels[level].count > sums->levels[most].count))
			most = level;
	return most;
}

static void add_memory(struct cell *cells, const struct trace_row *row)
{
	const struct memory_sums *sums = row->memory;

	cells[LOADS] = count(row->count - sums->stores);
	cells[STORES] = count(sums->stores);
	cells[TOTAL_LATENCY] = count(row->latency);
	cells[ISSUE_LATENCY] = mean(sums->issue_latency, row->count);
	cells[TRANSLATION_LATENCY] = mean(sums->translation_latency, row->count);
	cells[MAIN_LEVEL] = text(level_names[main_level(sums)]);
	cells[L1_MISSES] = count(sums->l1_misses);
	cells[LLC_MISSES] = count(sums->llc_misses);
	cells[TLB_MISSES] = count(sums->tlb_misses);
	cells[L1_HITS] = count(sums->levels[LEVEL_L1].count);
	cells[L2_HITS] = count(sums->levels[LEVEL_L2].count + sums->levels[LEVEL_L2_PEER].count);
	cells[L3_HITS] = count(sums->levels[LEVEL_L3].count + sums->levels[LEVEL_L3_PEER].count);
	cells[RAM_HITS] = count(sums->levels[LEVEL_RAM].count);
	cells[REMOTE_HITS] = count(sums->levels[LEVEL_REMOTE].count);
}

void summed_cells(struct cell *cells, const struct trace_row *row, double percent)
{
	cells[PERCENT] = (struct cell){ CELL_PERCENT, .percent = percent };
	cells[COUNT] = count(row->count);
	cells[INSTRUCTIONS] = count(row->weight);
	cells[MISPREDICTED] = count(row->mispredicted);
	cells[LATENCY] = mean(row->latency, row->count);
	cells[PID] = number(CELL_ID, row->pid);
	if (!row->shared) {
		cells[TID] = number(CELL_ID, row->tid);
		cells[COMM] = text(row->comm);
	}
	cells[DATA_OBJECT] = text(row->variable.object);
	cells[DATA_SYMBOL] = text(row->variable.name);
	add_from(cells, &row->from);
	add_to(cells, &row->to);
	if (row->memory)
		add_memory(cells, row);
}

size_t snapshot_rows(const struct thread_snapshot *shot, enum trace_table which)
{
	if (which == TRACE_CRASH)
		return !!shot->cause.signal;
	if (which == TRACE_STACK)
		return shot->depth;
	return tail_length(which == TRACE_LAST_CALLS ? &shot->calls : &shot->branches);
}

static void add_crash(struct cell *cells, const struct data_snapshot *cause)
{
	cells[TIME] = number(CELL_ID, cause->time);
	cells[SIGNAL] = number(CELL_ID, cause->signal);
	cells[KIND] = text(signal_name(cause->signal));
	cells[CODE] = number(CELL_SIGNED, cause->code);
	if (snapshot_has_address(cause))
		cells[DATA_ADDRESS] = number(CELL_ADDRESS, cause->address);
}

static void add_tail_entry(struct cell *cells, const struct tail *tail, size_t index)
{
	const struct tail_entry *entry = tail_entry(tail, index);
	size_t least = entry->depth;

	for (size_t i = 0; i < tail_length(tail); i++)
		least = MIN(least, tail_entry(tail, i)->depth);
	cells[KIND] = text(entry->kind);
	cells[DEPTH] = number(CELL_ID, entry->depth);
	cells[CALLED] = text(entry->function);
	/* A gap can fall from any depth. */
	cells[CALLED].indent = INDENT_STEP * MIN(entry->depth - least, TAIL_LENGTH);
	add_from(cells, &entry->from);
	add_to(cells, &entry->to);
}

void snapshot_cells(struct cell *cells, const struct thread_snapshot *shot, enum trace_table which,
		    size_t index)
{
	cells[SNAPSHOT] = number(CELL_ID, shot->number);
	cells[PID] = number(CELL_ID, shot->pid);
	cells[TID] = number(CELL_ID, shot->tid);
	cells[COMM] = text(shot->comm);
	if (which == TRACE_CRASH)
		add_crash(cells, &shot->cause);
	if (which == TRACE_CRASH || which == TRACE_STACK) {
		cells[DEPTH] = number(CELL_ID, index);
		add_from(cells, &shot->stack[index]);
	} else {
		add_tail_entry(cells, which == TRACE_LAST_CALLS ? &shot->calls : &shot->branches,
			       index);
	}
}

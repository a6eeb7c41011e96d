// SPDX-License-Identifier: GPL-2.0
#include "access.h"

#define REMOTE_BITS	(PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2 | \
			 PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2)
#define OUTCOME_BITS	(PERF_MEM_LVL_NA | PERF_MEM_LVL_HIT | PERF_MEM_LVL_MISS)

const char *const level_names[NR_LEVELS] = {
	[LEVEL_UNKNOWN] = "N/A",
	[LEVEL_L1] = "L1 hit",
	[LEVEL_L1_MISS] = "L1 miss",
	[LEVEL_FILL_BUFFER] = "LFB/MAB hit",
	[LEVEL_L2] = "L2 hit",
	[LEVEL_L2_PEER] = "peer L2 hit",
	[LEVEL_L2_MISS] = "L2 miss",
	[LEVEL_L3] = "L3 hit",
	[LEVEL_L3_PEER] = "peer L3 hit",
	[LEVEL_L3_MISS] = "L3 miss",
	[LEVEL_RAM] = "RAM hit",
	[LEVEL_REMOTE] = "remote",
	[LEVEL_OTHER] = "other",
};

/* Drivers give a level by its number, or in the older way by a bit. Returns the number, or 0. */
static unsigned int level_number(union perf_mem_data_src source)
{
	if (source.mem_lvl_num && source.mem_lvl_num != PERF_MEM_LVLNUM_NA)
		return source.mem_lvl_num;
	if (source.mem_lvl & PERF_MEM_LVL_LOC_RAM)
		return PERF_MEM_LVLNUM_RAM;
	if (source.mem_lvl & PERF_MEM_LVL_L3)
		return PERF_MEM_LVLNUM_L3;
	if (source.mem_lvl & PERF_MEM_LVL_L2)
		return PERF_MEM_LVLNUM_L2;
	if (source.mem_lvl & PERF_MEM_LVL_LFB)
		return PERF_MEM_LVLNUM_LFB;
	if (source.mem_lvl & PERF_MEM_LVL_L1)
		return PERF_MEM_LVLNUM_L1;
	return source.mem_lvl & ~OUTCOME_BITS ? PERF_MEM_LVLNUM_NA : 0;
}

static enum memory_level level_of_source(union perf_mem_data_src source)
{
	bool missed = source.mem_lvl & PERF_MEM_LVL_MISS && !(source.mem_lvl & PERF_MEM_LVL_HIT);
	bool peer = source.mem_snoop & PERF_MEM_SNOOP_HITM || source.mem_snoopx;

	if (source.mem_remote || source.mem_lvl & REMOTE_BITS)
		return LEVEL_REMOTE;
	switch (level_number(source)) {
	case 0:
		return LEVEL_UNKNOWN;
	case PERF_MEM_LVLNUM_L1:
		return missed ? LEVEL_L1_MISS : LEVEL_L1;
	case PERF_MEM_LVLNUM_LFB:
		return LEVEL_FILL_BUFFER;
	case PERF_MEM_LVLNUM_L2:
		return missed ? LEVEL_L2_MISS : peer ? LEVEL_L2_PEER : LEVEL_L2;
	case PERF_MEM_LVLNUM_L3:
	case PERF_MEM_LVLNUM_ANY_CACHE:
		return missed ? LEVEL_L3_MISS : peer ? LEVEL_L3_PEER : LEVEL_L3;
	case PERF_MEM_LVLNUM_RAM:
		return LEVEL_RAM;
	default:
		return LEVEL_OTHER;
	}
}

struct access access_of(const struct record *sample)
{
	const union perf_mem_data_src source = { .val = sample->sample.data_source };
	struct access access = {
		.address = sample->sample.addr,
		/* A fault can be at 0. To any other event, 0 means that there is no address. */
		.has_address = sample->sample.addr || (sample->sample.fields & PERF_SAMPLE_ADDR &&
						       data_is_fault(sample->event)),
	};

	if (source.mem_op & PERF_MEM_OP_NA ||
	    !(source.mem_op & (PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE)))
		return access;
	access.operation = source.mem_op & PERF_MEM_OP_LOAD ? OPERATION_LOAD : OPERATION_STORE;
	access.latency = sample->sample.weight;
	access.level = level_of_source(source);
	access.l1_miss = access.level > LEVEL_L1;
	access.llc_miss = access.level >= LEVEL_L3_MISS && access.level != LEVEL_OTHER;
	access.tlb_miss = source.mem_dtlb & PERF_MEM_TLB_MISS;
	return access;
}

/* SPDX-License-Identifier: GPL-2.0 */
/* What a sample says of an access to memory, whichever hardware has seen it. */
#ifndef PFM_DATA_ACCESS_H
#define PFM_DATA_ACCESS_H

#include "decode.h"

enum operation {
	OPERATION_OTHER,
	OPERATION_LOAD,
	OPERATION_STORE,
	OPERATION_BRANCH,
};

/* Where in the memory system a load or a store found its data. */
enum memory_level {
	LEVEL_UNKNOWN,
	LEVEL_L1,
	/* Events say only which cache missed, and not what answered. */
	LEVEL_L1_MISS,
	/* The line was already on its way to the first cache. */
	LEVEL_FILL_BUFFER,
	LEVEL_L2,
	LEVEL_L2_PEER,
	LEVEL_L2_MISS,
	LEVEL_L3,
	LEVEL_L3_PEER,
	LEVEL_L3_MISS,
	LEVEL_RAM,
	LEVEL_REMOTE,
	/* A device, uncached or persistent memory, or a fourth cache. */
	LEVEL_OTHER,
	NR_LEVELS,
};

/* What the sample does not say is 0. */
struct access {
	enum operation operation;
	bool has_address;
	__u64 address;
	enum memory_level level;
	/* Cycles in all, until the operation was issued, and to translate its address. */
	__u64 latency, issue_latency, translation_latency;
	bool l1_miss, llc_miss, tlb_miss;
};

extern const char *const level_names[NR_LEVELS];

static inline bool is_load_or_store(const struct access *access)
{
	return access->operation == OPERATION_LOAD || access->operation == OPERATION_STORE;
}

/* From the address, the data source and the weight in a sample of PEBS, of IBS or of a fault. */
struct access access_of(const struct record *sample);

#endif /* PFM_DATA_ACCESS_H */

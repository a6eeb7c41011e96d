/* SPDX-License-Identifier: GPL-2.0 */
/* Where in the memory system a sampled load or store found its data. */
#ifndef PFM_TRACE_LEVELS_H
#define PFM_TRACE_LEVELS_H

#include "spe_decode.h"

enum memory_level {
	LEVEL_UNKNOWN,
	LEVEL_L1,
	/* Events say only which cache missed, and not what answered. */
	LEVEL_L1_MISS,
	LEVEL_L2,
	LEVEL_L2_PEER,
	LEVEL_L3,
	LEVEL_L3_PEER,
	LEVEL_L3_MISS,
	LEVEL_RAM,
	LEVEL_REMOTE,
	NR_LEVELS,
};

extern const char *const level_names[NR_LEVELS];

/* Whether the CPU that a recording names has Neoverse's encoding of the data source. */
bool is_neoverse(const char *cpu_model);
enum memory_level level_of(const struct spe_sample *sample, bool neoverse);

#endif /* PFM_TRACE_LEVELS_H */

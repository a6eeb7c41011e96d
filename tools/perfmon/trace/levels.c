// SPDX-License-Identifier: GPL-2.0
/* The levels are those that perf mem report gives, which takes the last cache for the third. */
#include <stdlib.h>

#include "levels.h"
#include "util.h"

/* The implementer and the part, without the revisions. */
#define MIDR_MODEL_MASK		0xff00fff0
#define MIDR_NEOVERSE_N1	0x4100d0c0
#define MIDR_NEOVERSE_V1	0x4100d400
#define MIDR_NEOVERSE_N2	0x4100d490

static const enum memory_level neoverse_sources[] = {
	[0x0] = LEVEL_L1,
	[0x8] = LEVEL_L2,
	[0x9] = LEVEL_L2_PEER,	/* another core */
	[0xa] = LEVEL_L3_PEER,	/* this cluster */
	[0xb] = LEVEL_L3,	/* the system cache */
	[0xc] = LEVEL_L3_PEER,	/* another cluster */
	[0xd] = LEVEL_REMOTE,
	[0xe] = LEVEL_RAM,
};

bool is_neoverse(const char *cpu_model)
{
	__u64 model = strtoull(cpu_model, NULL, 16) & MIDR_MODEL_MASK;

	return model == MIDR_NEOVERSE_N1 || model == MIDR_NEOVERSE_V1 || model == MIDR_NEOVERSE_N2;
}

static enum memory_level level_by_events(__u64 events)
{
	if (events & SPE_EVENT_REMOTE)
		return LEVEL_REMOTE;
	if (events & (SPE_EVENT_LLC_ACCESS | SPE_EVENT_LLC_MISS))
		return events & SPE_EVENT_LLC_MISS ? LEVEL_L3_MISS : LEVEL_L3;
	if (events & (SPE_EVENT_L1_ACCESS | SPE_EVENT_L1_MISS))
		return events & SPE_EVENT_L1_MISS ? LEVEL_L1_MISS : LEVEL_L1;
	return LEVEL_UNKNOWN;
}

static enum memory_level level_of(const struct spe_sample *sample, bool neoverse)
{
	/* These cores do not say where a store went. */
	if (neoverse && sample->op == SPE_STORE)
		return LEVEL_UNKNOWN;
	if (!neoverse || !sample->has_source)
		return level_by_events(sample->events);
	return sample->source < ARRAY_SIZE(neoverse_sources) ? neoverse_sources[sample->source] :
							       LEVEL_UNKNOWN;
}

struct access spe_access(const struct spe_sample *sample, bool neoverse)
{
	static const enum operation operations[] = {
		[SPE_OTHER] = OPERATION_OTHER, [SPE_LOAD] = OPERATION_LOAD,
		[SPE_STORE] = OPERATION_STORE, [SPE_BRANCH] = OPERATION_BRANCH,
	};

	return (struct access){
		.operation = operations[sample->op],
		.has_address = sample->virt,
		.address = sample->virt,
		.level = level_of(sample, neoverse),
		.latency = sample->latency,
		.issue_latency = sample->issue_latency,
		.translation_latency = sample->translation_latency,
		.l1_miss = sample->events & SPE_EVENT_L1_MISS,
		.llc_miss = sample->events & SPE_EVENT_LLC_MISS,
		.tlb_miss = sample->events & SPE_EVENT_TLB_MISS,
	};
}

/* SPDX-License-Identifier: GPL-2.0 */
/* Where in the memory system a load or a store that SPE has sampled found its data. */
#ifndef PFM_TRACE_LEVELS_H
#define PFM_TRACE_LEVELS_H

#include "data/access.h"
#include "spe_decode.h"

/* Whether the CPU that a recording names has Neoverse's encoding of the data source. */
bool is_neoverse(const char *cpu_model);
struct access spe_access(const struct spe_sample *sample, bool neoverse);

#endif /* PFM_TRACE_LEVELS_H */

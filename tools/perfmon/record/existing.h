/* SPDX-License-Identifier: GPL-2.0 */
/* Records what was there before monitoring began, which no ring will tell. */
#ifndef PFM_RECORD_EXISTING_H
#define PFM_RECORD_EXISTING_H

#include "data/writer.h"
#include "target.h"

/* Which kernel runs. Even a recording of user mode needs that, to name the vDSO's functions. */
void record_kernel_build(struct writer *writer);
/* Where the kernel and its modules are. */
void record_kernel(struct writer *writer);
/* The names and mappings of an open target's running threads, but for the first @skip. */
void record_threads(struct writer *writer, const struct target *target, size_t skip);
/* The names and formats of the kernel's markers. */
void record_marker_formats(struct writer *writer);

#endif /* PFM_RECORD_EXISTING_H */

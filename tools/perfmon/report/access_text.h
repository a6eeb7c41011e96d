/* SPDX-License-Identifier: GPL-2.0 */
/* Prints what a sample says of an access to memory. */
#ifndef PFM_REPORT_ACCESS_TEXT_H
#define PFM_REPORT_ACCESS_TEXT_H

#include "data/access.h"
#include "input.h"

/* For people, as in "load 4a8040 table, L1 hit, latency 4". It may only be an address. */
void print_access(struct input *input, __u32 pid, const struct access *access);
/* A PERF_SAMPLE_DATA_SRC, as perf script has it. */
void print_data_source(FILE *out, __u64 value);

#endif /* PFM_REPORT_ACCESS_TEXT_H */

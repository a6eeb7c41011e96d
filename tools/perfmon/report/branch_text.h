/* SPDX-License-Identifier: GPL-2.0 */
/* Prints a sample's branch records, as perf script does. */
#ifndef PFM_REPORT_BRANCH_TEXT_H
#define PFM_REPORT_BRANCH_TEXT_H

#include "input.h"

/* Newest first, each after a space. @fields has FIELD_BRANCHES or FIELD_BRANCH_SYMBOLS. */
void print_branches(struct input *input, const struct record *sample, unsigned int fields);

#endif /* PFM_REPORT_BRANCH_TEXT_H */

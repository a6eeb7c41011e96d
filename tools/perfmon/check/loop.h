/* SPDX-License-Identifier: GPL-2.0 */
/* Code whose numbers of instructions and branches are known. */
#ifndef PFM_CHECK_LOOP_H
#define PFM_CHECK_LOOP_H

#include <linux/types.h>
#include <stdbool.h>

/* False on an architecture for which pfm has no such code. */
extern const bool have_known_loop;

/* Retires @n instructions, of which half are branches, and a fixed few. @n is even, and not 0. */
void known_loop(unsigned long n);
bool is_in_known_loop(__u64 address);

#endif /* PFM_CHECK_LOOP_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* A loop for each child of forks.c, one after another. Each takes its number of iterations. */
#ifndef LOOPS_H
#define LOOPS_H

#define CHILDREN	100
#define LOOP_SIZE	16

#ifndef __ASSEMBLER__
extern const char loops[];
#endif

#endif /* LOOPS_H */

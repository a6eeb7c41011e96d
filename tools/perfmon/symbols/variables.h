/* SPDX-License-Identifier: GPL-2.0 */
/* Names the data at an address. */
#ifndef PFM_SYMBOLS_VARIABLES_H
#define PFM_SYMBOLS_VARIABLES_H

#include "machine.h"

/* Equal names have equal pointers, as in a frame. */
struct variable {
	/* A symbol; "[stack]", "[heap]" or "[anon]"; or "[unknown]" in a file or the kernel. */
	const char *name;
	/* The file, or else the same as @name. */
	const char *object;
};

/* Takes an mmap record of user mode. */
void machine_add_memory(struct machine *machine, const struct record *mmap);
struct variable machine_variable(struct machine *machine, __u32 pid, __u64 address);

#endif /* PFM_SYMBOLS_VARIABLES_H */

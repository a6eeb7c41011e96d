/* SPDX-License-Identifier: GPL-2.0 */
/* Completes a sample's call chain from its user-mode registers and stack. */
#ifndef PFM_SYMBOLS_UNWIND_H
#define PFM_SYMBOLS_UNWIND_H

#include "machine.h"

/* As many addresses as fit in a record beside the other fields, such as a tracepoint's. */
#define CHAIN_MAX	7000

/* The registers that unwinding needs on this machine: with a copy of the stack, and without. */
__u64 unwind_registers(bool with_stack);
/*
 * With a copy of the stack, it adds all of user mode's frames, and notes in the misc
 * how they ended. With only arm64's link register, it adds the caller that frame
 * pointers miss. The new chain lasts until the next call.
 */
void unwind_sample(struct machine *machine, struct record *sample);

#endif /* PFM_SYMBOLS_UNWIND_H */

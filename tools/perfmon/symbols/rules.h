/* SPDX-License-Identifier: GPL-2.0 */
/* How to find a caller's registers, from the call frame information that libdw reads. */
#ifndef PFM_SYMBOLS_RULES_H
#define PFM_SYMBOLS_RULES_H

#include "image.h"

/* Registers have DWARF's numbers. arm64 has the most, with one for the program counter. */
#define NR_REGISTERS	33
#define ARM64_FP	29
#define ARM64_LR	30
#define ARM64_SP	31
#define ARM64_PC	32

/* A DWARF expression. */
struct expression {
	const Dwarf_Op *ops;
	size_t nr;
};

/* A register that has been saved. It gives the address, or with DW_OP_stack_value the value. */
struct saved {
	unsigned int number;
	struct expression where;
};

enum rule_kind {
	/* The file says nothing of this address. */
	RULE_NONE,
	RULE_CALLED,
	/* It returns to code that a signal has interrupted, and which made no call. */
	RULE_SIGNAL,
	/* A thread starts here. */
	RULE_OUTERMOST,
};

struct rule {
	/* The key of a hash table, so it comes first. */
	__u64 address;
	enum rule_kind kind;
	/* The register that has the caller's address, once the others are restored. */
	unsigned int return_register;
	/* The canonical frame address: the caller's stack pointer. */
	struct expression frame;
	/* Registers that are not listed still have the caller's values. */
	size_t nr_saved;
	struct saved saved[];
};

/* A thread at one frame, and the copy of its stack. */
struct frame_state {
	__u64 registers[NR_REGISTERS];
	/* A bit for each register whose value is known. */
	__u64 known;
	size_t word_size;
	__u64 stack_start;
	const void *stack;
	size_t stack_size;
	/* A read has failed because it was above the copy. */
	bool beyond_copy;
};

const struct rule *rule_at(struct image *image, __u64 address);
/* Where a rule has a register saved, or NULL. */
const struct expression *rule_saved(const struct rule *rule, unsigned int number);
/* The start of the function that has @address, from the same tables. 0 if they do not say. */
__u64 rule_function(struct image *image, __u64 address);

bool state_read(struct frame_state *state, __u64 address, __u64 *word);
/* Gives an address, or sets @is_value. False if it needs what @state lacks, or is unsupported. */
bool expression_evaluate(const struct expression *expression, struct frame_state *state,
			 __u64 frame, __u64 *result, bool *is_value);

#endif /* PFM_SYMBOLS_RULES_H */

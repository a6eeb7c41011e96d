// SPDX-License-Identifier: GPL-2.0
/*
 * Evaluates the DWARF expressions of call frame information. It has the operations
 * that compilers, linkers and C libraries use there.
 */
#include <dwarf.h>

#include "rules.h"

#define STACK_DEPTH	8

struct operands {
	__u64 values[STACK_DEPTH];
	size_t nr;
	bool failed;
};

static void push(struct operands *operands, __u64 value)
{
	operands->failed |= operands->nr == STACK_DEPTH;
	if (!operands->failed)
		operands->values[operands->nr++] = value;
}

static __u64 pop(struct operands *operands)
{
	operands->failed |= !operands->nr;
	return operands->failed ? 0 : operands->values[--operands->nr];
}

static void push_register(struct operands *operands, const struct frame_state *state,
			  __u64 number, __u64 offset)
{
	operands->failed |= number >= NR_REGISTERS || !(state->known >> number & 1);
	if (!operands->failed)
		push(operands, state->registers[number] + offset);
}

bool state_read(struct frame_state *state, __u64 address, __u64 *word)
{
	__u64 offset = address - state->stack_start;

	if (offset >= state->stack_size || state->stack_size - offset < state->word_size) {
		state->beyond_copy |= address >= state->stack_start;
		return false;
	}
	if (state->word_size == sizeof(*word)) {
		memcpy(word, state->stack + offset, sizeof(*word));
	} else {
		__u32 half;

		memcpy(&half, state->stack + offset, sizeof(half));
		*word = half;
	}
	return true;
}

static void combine(struct operands *operands, unsigned int atom)
{
	__u64 right = pop(operands), left = pop(operands);

	switch (atom) {
	case DW_OP_plus:
		return push(operands, left + right);
	case DW_OP_minus:
		return push(operands, left - right);
	case DW_OP_mul:
		return push(operands, left * right);
	case DW_OP_and:
		return push(operands, left & right);
	case DW_OP_shl:
		return push(operands, right < 64 ? left << right : 0);
	case DW_OP_ge:
		return push(operands, (__s64)left >= (__s64)right);
	default:
		operands->failed = true;
	}
}

bool expression_evaluate(const struct expression *expression, struct frame_state *state,
			 __u64 frame, __u64 *result, bool *is_value)
{
	struct operands operands;
	__u64 word = 0;

	operands.nr = 0;
	operands.failed = false;
	*is_value = false;
	for (size_t i = 0; i < expression->nr; i++) {
		const Dwarf_Op *op = &expression->ops[i];

		switch (op->atom) {
		case DW_OP_call_frame_cfa:
			push(&operands, frame);
			break;
		case DW_OP_plus_uconst:
			push(&operands, pop(&operands) + op->number);
			break;
		case DW_OP_bregx:
			push_register(&operands, state, op->number, op->number2);
			break;
		case DW_OP_breg0 ... DW_OP_breg31:
			push_register(&operands, state, op->atom - DW_OP_breg0, op->number);
			break;
		case DW_OP_regx:
			push_register(&operands, state, op->number, 0);
			*is_value = true;
			break;
		case DW_OP_stack_value:
			*is_value = true;
			break;
		case DW_OP_lit0 ... DW_OP_lit31:
			push(&operands, op->atom - DW_OP_lit0);
			break;
		case DW_OP_const1u ... DW_OP_consts:
			push(&operands, op->number);
			break;
		case DW_OP_drop:
			pop(&operands);
			break;
		case DW_OP_deref:
			operands.failed |= !state_read(state, pop(&operands), &word);
			push(&operands, word);
			break;
		default:
			combine(&operands, op->atom);
		}
	}
	*result = pop(&operands);
	return !operands.failed;
}

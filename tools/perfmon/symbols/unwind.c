// SPDX-License-Identifier: GPL-2.0
/*
 * A frame's rule gives the registers of its caller. Code that has no rules, such as
 * generated code and arm64's vDSO, is crossed by its frame pointer.
 */
#include <stdint.h>
#include <sys/param.h>
#include <sys/utsname.h>

#include "rules.h"
#include "unwind.h"
#include "util.h"

#define BIT(number)	(1ULL << (number))
/* Above these bits, a return address on arm64 has the code that authenticates it. */
#define ARM64_ADDRESS	(BIT(48) - 1)

/* From DWARF's numbers to those of <asm/perf_regs.h>, which is there only for one machine. */
static const __u8 x86_64_numbers[] = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 };
static const __u8 i386_numbers[] = { 0, 2, 3, 1, 7, 6, 4, 5, 8 };

struct abi {
	size_t word_size;
	unsigned int fp, sp, pc;
	/* NULL if the two numbers are the same. The program counter is the last. */
	const __u8 *numbers;
};

static const struct abi x86_64_abi = { 8, 6, 7, 16, x86_64_numbers };
static const struct abi i386_abi = { 4, 5, 4, 8, i386_numbers };
static const struct abi arm64_abi = { 8, ARM64_FP, ARM64_SP, ARM64_PC, NULL };

struct unwinder {
	struct machine *machine;
	__u32 pid;
	const struct abi *abi;
	struct frame_state state;
	/* The present frame has made a call, so its program counter is a return address. */
	bool has_called;
	/* The stack pointer is only known to be no higher than the true one. */
	bool sp_in_doubt;
	bool guessed;
};

__u64 unwind_registers(bool with_stack)
{
	struct utsname here;

	uname(&here);
	if (!strcmp(here.machine, "aarch64"))
		return with_stack ? BIT(ARM64_PC + 1) - 1 :
				    BIT(ARM64_FP) | BIT(ARM64_LR) | BIT(ARM64_SP);
	/* All but four segment registers, which the kernel refuses. */
	if (!strcmp(here.machine, "x86_64"))
		return with_stack ? 0xff0fff : 0;
	return 0;
}

/* 32-bit Arm has tables of another kind. */
static const struct abi *abi_of(struct machine *machine, const struct record *sample)
{
	const char *arch = origin_arch(&machine->objects.origin);
	bool wide = sample->sample.regs_abi == PERF_SAMPLE_REGS_ABI_64;

	if (!strcmp(arch, "aarch64") || !strcmp(arch, "arm64"))
		return wide ? &arm64_abi : NULL;
	if (!strcmp(arch, "x86_64") || !strcmp(arch, "i686"))
		return wide ? &x86_64_abi : &i386_abi;
	return NULL;
}

static void set_register(struct frame_state *state, unsigned int number, __u64 value)
{
	state->registers[number] = value;
	state->known |= BIT(number);
}

static void take_registers(struct unwinder *unwinder, const struct record *sample)
{
	__u64 mask = sample->event->attr.sample_regs_user;
	struct frame_state *state = &unwinder->state;
	const __u64 *values = sample->sample.regs;
	const struct abi *abi = unwinder->abi;

	for (unsigned int number = 0; number <= abi->pc; number++) {
		__u64 bit = BIT(abi->numbers ? abi->numbers[number] : number);

		if (mask & bit)
			set_register(state, number, values[__builtin_popcountll(mask & (bit - 1))]);
	}
	state->word_size = abi->word_size;
	state->stack_start = state->registers[abi->sp];
	state->stack = sample->sample.stack;
	state->stack_size = sample->sample.stack_size;
}

static __u64 as_address(const struct unwinder *unwinder, __u64 word)
{
	return unwinder->abi == &arm64_abi ? word & ARM64_ADDRESS : word;
}

struct code {
	/* NULL if nothing is mapped there. */
	const struct object *object;
	struct image *image;
	__u64 address;
	/* NULL unless the file has one. */
	const struct rule *rule;
};

static struct code code_at(struct unwinder *unwinder, __u64 ip)
{
	struct code code = {};
	struct object *object = machine_object(unwinder->machine, unwinder->pid, ip, &code.address);

	code.object = object;
	code.image = object ? object_image(&unwinder->machine->objects, object) : NULL;
	if (!code.image)
		return code;
	code.address = symtab_address(&code.image->table, code.address);
	code.rule = rule_at(code.image, code.address);
	if (code.rule->kind == RULE_NONE)
		code.rule = NULL;
	return code;
}

/* On arm64 a frame record can be anywhere in its frame, but the rule says where. */
static bool find_frame_address(struct unwinder *unwinder, const struct rule *rule, __u64 *frame)
{
	const struct expression *record = unwinder->sp_in_doubt ? rule_saved(rule, ARM64_FP) : NULL;
	struct frame_state *state = &unwinder->state;
	bool is_value;
	__u64 offset;

	if (!record || !expression_evaluate(record, state, 0, &offset, &is_value))
		return expression_evaluate(&rule->frame, state, 0, frame, &is_value);
	*frame = state->registers[ARM64_FP] - offset;
	return true;
}

static bool step_by_rule(struct unwinder *unwinder, const struct rule *rule)
{
	struct frame_state *state = &unwinder->state;
	__u64 values[NR_REGISTERS], frame, lost = 0, least_sp = 0;
	const struct abi *abi = unwinder->abi;

	if (!find_frame_address(unwinder, rule, &frame))
		return false;
	for (size_t i = 0; i < rule->nr_saved; i++) {
		const struct saved *saved = &rule->saved[i];
		bool is_value, found = expression_evaluate(&saved->where, state, frame, &values[i],
							   &is_value);

		/*
		 * The caller's stack begins above the return address. The tables of glibc's
		 * resolver for arm64 forget that the PLT has pushed it.
		 */
		if (found && !is_value && abi == &arm64_abi && saved->number == ARM64_LR &&
		    rule->kind == RULE_CALLED)
			least_sp = values[i] + abi->word_size;
		/* A slot below the stack has been popped, which x86's tables leave unsaid. */
		if (found && !is_value && values[i] < state->stack_start)
			values[i] = state->registers[saved->number];
		else if (!found || (!is_value && !state_read(state, values[i], &values[i])))
			lost |= BIT(saved->number);
	}
	set_register(state, abi->sp, frame);
	for (size_t i = 0; i < rule->nr_saved; i++)
		set_register(state, rule->saved[i].number, values[i]);
	state->known &= ~lost;
	state->registers[abi->sp] = MAX(state->registers[abi->sp], least_sp);
	state->registers[abi->pc] = state->registers[rule->return_register];
	unwinder->has_called = rule->kind != RULE_SIGNAL;
	unwinder->sp_in_doubt = false;
	return state->known & BIT(rule->return_register);
}

/* A link register that is stale leads back into the function that has no rules. */
static bool link_register_is_caller(struct unwinder *unwinder)
{
	__u64 link = as_address(unwinder, unwinder->state.registers[ARM64_LR]);

	return code_at(unwinder, link - 1).rule;
}

static bool step_by_frame_pointer(struct unwinder *unwinder, const struct code *code)
{
	struct frame_state *state = &unwinder->state;
	const struct abi *abi = unwinder->abi;
	__u64 fp = state->registers[abi->fp], outer_fp = 0, caller = 0;
	bool has_record = state->known & BIT(abi->fp) && fp >= state->registers[abi->sp] &&
			  fp - state->stack_start < state->stack_size &&
			  state_read(state, fp, &outer_fp) &&
			  state_read(state, fp + abi->word_size, &caller);
	__u64 link = as_address(unwinder, state->registers[ARM64_LR]);
	bool innermost = !unwinder->has_called;

	unwinder->has_called = true;
	if (abi == &arm64_abi && innermost && link != as_address(unwinder, caller) &&
	    link_register_is_caller(unwinder)) {
		state->registers[ARM64_PC] = link;
		/* What a file has without rules is a stub, which uses no stack. */
		unwinder->sp_in_doubt = code->object->key.kind != OBJECT_FILE;
		return true;
	}
	if (!has_record || !caller)
		return false;
	set_register(state, abi->fp, outer_fp);
	set_register(state, abi->sp, fp + 2 * abi->word_size);
	set_register(state, abi->pc, caller);
	unwinder->sp_in_doubt = abi == &arm64_abi;
	unwinder->guessed |= code->object->key.kind != OBJECT_VDSO;
	return true;
}

/* A function that keeps its return address in a register can call without using the stack. */
static bool is_further_out(const struct unwinder *unwinder, __u64 sp, __u64 pc)
{
	const __u64 *now = unwinder->state.registers;
	const struct abi *abi = unwinder->abi;

	if (now[abi->sp] == sp)
		return as_address(unwinder, now[abi->pc]) != pc;
	return now[abi->sp] > sp;
}

/* Appends to the machine's chain, which has @nr entries. @limit is that of the copy. */
static enum stack_end add_frames(struct unwinder *unwinder, __u64 *nr, __u64 limit)
{
	struct frame_state *state = &unwinder->state;
	const struct abi *abi = unwinder->abi;
	__u64 *chain = unwinder->machine->chain;

	while (*nr < CHAIN_MAX) {
		__u64 pc = as_address(unwinder, state->registers[abi->pc]);
		struct code code = code_at(unwinder, pc - unwinder->has_called);
		__u64 sp = state->registers[abi->sp];
		bool was_innermost = !unwinder->has_called;

		/* The kernel fills a page that it could not read with ones. */
		if ((__u32)pc == UINT32_MAX && !code.object)
			return STACK_CUT_UNREADABLE;
		/* An address that nothing is mapped at was no return address, and is not shown. */
		if (!code.object && !was_innermost)
			return pc || unwinder->guessed ? STACK_CUT_NO_TABLES : STACK_WHOLE;
		chain[(*nr)++] = pc;
		if (code.rule && code.rule->kind == RULE_OUTERMOST)
			return unwinder->guessed ? STACK_GUESSED : STACK_WHOLE;
		state->beyond_copy = false;
		if (!code.object || !(code.rule ? step_by_rule(unwinder, code.rule) :
						  step_by_frame_pointer(unwinder, &code)))
			break;
		if (unwinder->has_called && !was_innermost && !is_further_out(unwinder, sp, pc))
			return STACK_CUT_NO_TABLES;
	}
	if (*nr == CHAIN_MAX)
		return STACK_CUT_SIZE;
	if (!state->beyond_copy)
		return STACK_CUT_NO_TABLES;
	return state->stack_size >= limit ? STACK_CUT_SIZE : STACK_CUT_UNREADABLE;
}

/* The entries of a chain that precede its user-mode part. */
static __u64 kernel_part(const struct perfmon_record_sample *sample)
{
	__u64 nr = 0;

	while (nr < MIN(sample->nr_chain, CHAIN_MAX / 2) &&
	       sample->chain[nr] != (__u64)PERF_CONTEXT_USER)
		nr++;
	return nr;
}

static void unwind_copy(struct unwinder *unwinder, struct record *record)
{
	struct perfmon_record_sample *sample = &record->sample;
	__u64 *chain = unwinder->machine->chain, nr = kernel_part(sample);
	const struct abi *abi = unwinder->abi;
	enum stack_end end = STACK_WHOLE;

	if (nr)
		memcpy(chain, sample->chain, nr * sizeof(*chain));
	if (sample->regs && abi && unwinder->state.known & BIT(abi->pc)) {
		chain[nr++] = PERF_CONTEXT_USER;
		end = add_frames(unwinder, &nr, record->event->attr.sample_stack_user);
	} else if (sample->regs) {
		end = STACK_CUT_ABI;
	}
	sample->chain = chain;
	sample->nr_chain = nr;
	record->misc |= end << DATA_MISC_STACK_SHIFT;
}

/* Whether the function at @pc has no frame record of its own, and has not called since. */
static bool lacks_record(struct unwinder *unwinder, __u64 pc, __u64 link, __u64 next_in_chain)
{
	struct frame_state *state = &unwinder->state;
	struct code code = code_at(unwinder, pc), linked;
	const struct expression *record;
	__u64 frame, slot, function;
	bool is_value;

	if (!code.rule)
		return link != next_in_chain && link_register_is_caller(unwinder);
	if (code.rule->kind != RULE_CALLED || !rule_saved(code.rule, ARM64_LR))
		return code.rule->kind == RULE_CALLED;

	/* It has saved the link register, and may be about to point x29 at that. */
	record = rule_saved(code.rule, ARM64_FP);
	if (!expression_evaluate(&code.rule->frame, state, 0, &frame, &is_value) ||
	    (record && expression_evaluate(record, state, frame, &slot, &is_value) &&
	     slot == state->registers[ARM64_FP]))
		return false;
	linked = code_at(unwinder, link - 1);
	function = rule_function(code.image, code.address);
	if (!linked.rule || !function)
		return false;
	return linked.image != code.image || rule_function(code.image, linked.address) != function;
}

static void add_leaf_caller(struct unwinder *unwinder, struct record *record)
{
	struct perfmon_record_sample *sample = &record->sample;
	__u64 link = as_address(unwinder, unwinder->state.registers[ARM64_LR]);
	__u64 *chain = unwinder->machine->chain, nr = sample->nr_chain;
	/* After the mark of user mode and the program counter. */
	__u64 at = kernel_part(sample) + 2;

	if (at > nr || nr >= CHAIN_MAX || !link ||
	    !lacks_record(unwinder, sample->chain[at - 1], link, at < nr ? sample->chain[at] : 0))
		return;
	memcpy(chain, sample->chain, at * sizeof(*chain));
	chain[at] = link;
	memcpy(chain + at + 1, sample->chain + at, (nr - at) * sizeof(*chain));
	/* A chain that was cut is known by its length, so that must stay. */
	sample->nr_chain += data_chain_frames(record) != data_stack_limit(record->event);
	sample->chain = chain;
}

void unwind_sample(struct machine *machine, struct record *sample)
{
	struct unwinder unwinder = { .machine = machine, .pid = sample->pid };

	machine->chain = machine->chain ?: xcalloc(CHAIN_MAX, sizeof(*machine->chain));
	unwinder.abi = sample->sample.regs ? abi_of(machine, sample) : NULL;
	if (unwinder.abi)
		take_registers(&unwinder, sample);
	if (sample->sample.fields & PERF_SAMPLE_STACK_USER)
		unwind_copy(&unwinder, sample);
	else if (unwinder.abi == &arm64_abi && unwinder.state.known & BIT(ARM64_LR))
		add_leaf_caller(&unwinder, sample);
}

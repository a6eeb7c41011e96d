// SPDX-License-Identifier: GPL-2.0
/*
 * libdw runs a function's call frame program from its start for each question. A
 * recorder asks about the same few addresses thousands of times a second, so each
 * answer is kept.
 */
#include <dwarf.h>
#include <stdlib.h>

#include "rules.h"
#include "util.h"

/* libdw needs this many operations of ours to describe a register. */
#define SIMPLE_OPS	3
/* The dynamic linker starts a process with a few instructions that have no tables. */
#define ENTRY_SIZE	128

/* mov x8, #__NR_rt_sigreturn; svc #0 */
#define ARM64_SIGRETURN		"\x68\x11\x80\xd2\x01\x00\x00\xd4"
/* Where x0 is in a signal frame, after the siginfo and the start of the ucontext. */
#define ARM64_SIGNAL_REGISTERS	312

/* The version of .eh_frame_hdr, and the encodings that all linkers use in it. */
static const char table_header[] = {
	1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4
};

struct table_entry {
	__s32 function;
	__s32 description;
};

static void open_tables(struct image *image)
{
	const Elf_Data *data = elf_section_data(image->elf, ".eh_frame_hdr", &image->function_base);
	struct cursor table;
	__u64 nr;

	image->cfi_sought = true;
	image->cfi = dwarf_getcfi_elf(image->elf);
	if (!data || data->d_size < sizeof(table_header) ||
	    memcmp(data->d_buf, table_header, sizeof(table_header)))
		return;
	table = (struct cursor){ data->d_buf, data->d_size, false };
	take_u64(&table);
	nr = take_u32(&table);
	image->function_table = take_cursor(&table, nr * sizeof(struct table_entry));
}

/* Free the result. */
static Dwarf_Frame *find_frame(struct image *image, __u64 address)
{
	Dwarf_Frame *frame;
	Dwarf_CFI *debug;

	if (!image->cfi_sought)
		open_tables(image);
	if (image->cfi && !dwarf_cfi_addrframe(image->cfi, address, &frame))
		return frame;
	debug = image_has_debug_frames(image) ? dwarf_getcfi(image_dwarf(image)) : NULL;
	return debug && !dwarf_cfi_addrframe(debug, address, &frame) ? frame : NULL;
}

/* A rule is one allocation: the registers, and then the operations of its expressions. */
static struct rule *add_rule(struct image *image, __u64 address, const struct expression *frame,
			     const struct saved *saved, size_t nr_saved)
{
	size_t nr_ops = frame->nr, size = sizeof(struct rule) + nr_saved * sizeof(*saved);
	struct rule *rule;
	Dwarf_Op *ops;

	for (size_t i = 0; i < nr_saved; i++)
		nr_ops += saved[i].where.nr;
	rule = hash_add(&image->rules, &address, 1, size + nr_ops * sizeof(*ops));
	ops = (void *)rule + size;
	rule->frame = (struct expression){ ops, frame->nr };
	if (frame->nr)
		ops = mempcpy(ops, frame->ops, frame->nr * sizeof(*ops));
	for (rule->nr_saved = 0; rule->nr_saved < nr_saved; rule->nr_saved++, saved++) {
		rule->saved[rule->nr_saved] = *saved;
		rule->saved[rule->nr_saved].where.ops = ops;
		ops = mempcpy(ops, saved->where.ops, saved->where.nr * sizeof(*ops));
	}
	return rule;
}

/*
 * libdw calls a register undefined unless it knows that callees keep it, and some
 * versions lack one of x86's. So only an undefined return address is believed.
 */
static struct rule *add_described(struct image *image, __u64 address, Dwarf_Frame *frame)
{
	Dwarf_Op simple[NR_REGISTERS][SIMPLE_OPS], *ops;
	struct saved saved[NR_REGISTERS];
	struct expression cfa = {};
	bool signal, outermost = false;
	int returns = dwarf_frame_info(frame, NULL, NULL, &signal);
	size_t nr_saved = 0, nr;
	struct rule *rule;

	if (returns < 0 || returns >= NR_REGISTERS || dwarf_frame_cfa(frame, &ops, &cfa.nr))
		return add_rule(image, address, &(struct expression){}, NULL, 0);
	cfa.ops = ops;
	for (int number = 0; number < NR_REGISTERS; number++) {
		if (dwarf_frame_register(frame, number, simple[number], &ops, &nr))
			continue;
		if (nr)
			saved[nr_saved++] = (struct saved){ number, { ops, nr } };
		else if (ops && number == returns)
			outermost = true;
	}
	rule = add_rule(image, address, &cfa, saved, nr_saved);
	rule->kind = outermost ? RULE_OUTERMOST : signal ? RULE_SIGNAL : RULE_CALLED;
	rule->return_register = returns;
	return rule;
}

/* A caller is looked up one byte before its address, so that of the trampoline is rounded up. */
static bool is_arm64_sigreturn(struct image *image, const GElf_Ehdr *file, __u64 address)
{
	const size_t size = sizeof(ARM64_SIGRETURN) - 1;
	const Elf_Data *code;

	if (file->e_machine != EM_AARCH64 || strcmp(image->path, "[vdso]"))
		return false;
	code = elf_getdata_rawchunk(image->elf, (address + 1) & ~3ULL, size, ELF_T_BYTE);
	return code && !memcmp(code->d_buf, ARM64_SIGRETURN, size);
}

/* arm64's vDSO has no tables for the return from a signal handler, whose frame is ABI. */
static struct rule *add_arm64_sigreturn(struct image *image, __u64 address)
{
	const Dwarf_Op sp = { .atom = DW_OP_bregx, .number = ARM64_SP };
	struct saved saved[NR_REGISTERS];
	Dwarf_Op ops[NR_REGISTERS];
	struct rule *rule;

	for (int number = 0; number < NR_REGISTERS; number++) {
		ops[number] = sp;
		ops[number].number2 = ARM64_SIGNAL_REGISTERS + number * sizeof(__u64);
		saved[number] = (struct saved){ number, { &ops[number], 1 } };
	}
	rule = add_rule(image, address, &(struct expression){ &sp, 1 }, saved, NR_REGISTERS);
	rule->kind = RULE_SIGNAL;
	rule->return_register = ARM64_PC;
	return rule;
}

const struct rule *rule_at(struct image *image, __u64 address)
{
	struct rule *rule = hash_find(&image->rules, &address, 1);
	Dwarf_Frame *frame;
	GElf_Ehdr file;

	if (rule)
		return rule;
	if (!gelf_getehdr(image->elf, &file))
		file = (GElf_Ehdr){};
	if (is_arm64_sigreturn(image, &file, address))
		return add_arm64_sigreturn(image, address);
	frame = find_frame(image, address);
	rule = frame ? add_described(image, address, frame) :
		       add_rule(image, address, &(struct expression){}, NULL, 0);
	if (!frame && file.e_entry && address - file.e_entry < ENTRY_SIZE &&
	    starts_with(basename(image->path), "ld"))
		rule->kind = RULE_OUTERMOST;
	free(frame);
	return rule;
}

const struct expression *rule_saved(const struct rule *rule, unsigned int number)
{
	for (size_t i = 0; i < rule->nr_saved; i++)
		if (rule->saved[i].number == number)
			return &rule->saved[i].where;
	return NULL;
}

__u64 rule_function(struct image *image, __u64 address)
{
	size_t low = 0, high;
	__u64 found = 0;

	if (rule_at(image, address)->kind == RULE_NONE)
		return 0;
	high = image->function_table.left / sizeof(struct table_entry);
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		struct table_entry entry;

		memcpy(&entry, image->function_table.at + middle * sizeof(entry), sizeof(entry));
		if (image->function_base + entry.function <= address) {
			found = image->function_base + entry.function;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return found;
}

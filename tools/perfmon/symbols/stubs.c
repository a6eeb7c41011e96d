// SPDX-License-Identifier: GPL-2.0
/*
 * Names the stubs of a procedure linkage table. Their order and size differ
 * between linkers and their options. But each jumps through a slot of the global
 * offset table, and the relocation of that slot has the name.
 */
#include <stdlib.h>

#include "data/cursor.h"
#include "hash.h"
#include "symtab.h"
#include "util.h"

#define X86_JUMP		"\xff\x25"	/* jmp *OFFSET(%rip) */
#define X86_END_BRANCH		"\xf3\x0f\x1e\xfa"
#define X86_BOUNDS_PREFIX	"\xf2"
#define X86_STUB_ALIGN		8

#define ARM64_BTI_C		0xd503245f
#define ARM64_ADRP_X16		0x90000010
#define ARM64_ADRP_MASK		0x9f00001f
#define ARM64_LDR_X17_X16	0xf9400211
#define ARM64_LDR_MASK		0xffc003ff

struct slot {
	__u64 address;
	const char *name;
};

/* Returns the address of the slot if @code, which is at @address, is a stub; or else 0. */
static __u64 x86_slot(struct cursor code, __u64 address)
{
	const char *start = code.at, *opcode;
	__s32 offset;

	if (code.left >= strlen(X86_END_BRANCH) &&
	    !memcmp(code.at, X86_END_BRANCH, strlen(X86_END_BRANCH)))
		take_u32(&code);
	if (code.left && *code.at == *X86_BOUNDS_PREFIX)
		take_array(&code, 1, 1);
	opcode = take_array(&code, strlen(X86_JUMP), 1);
	offset = take_u32(&code);
	if (code.overrun || memcmp(opcode, X86_JUMP, strlen(X86_JUMP)))
		return 0;
	return address + (code.at - start) + offset;
}

static __u64 arm64_slot(struct cursor code, __u64 address)
{
	__u32 adrp = take_u32(&code), ldr;
	__s64 pages;

	if (adrp == ARM64_BTI_C) {
		adrp = take_u32(&code);
		address += sizeof(adrp);
	}
	ldr = take_u32(&code);
	if ((adrp & ARM64_ADRP_MASK) != ARM64_ADRP_X16 ||
	    (ldr & ARM64_LDR_MASK) != ARM64_LDR_X17_X16)
		return 0;
	/* Bits 23 to 5 are the signed high part of a number of pages, and 30 to 29 its low part. */
	pages = (__s64)((__s32)(adrp << 8) >> 13) * 4 + (adrp >> 29 & 3);
	return (address & ~0xfffULL) + pages * 0x1000 + (ldr >> 10 & 0xfff) * sizeof(__u64);
}

static void read_slots(Elf *elf, Elf_Scn *section, const GElf_Shdr *header, struct hash *slots)
{
	Elf_Scn *symbols = elf_getscn(elf, header->sh_link);
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Shdr symbols_header;
	GElf_Rela entry;
	GElf_Sym symbol;

	if (!gelf_getshdr(symbols, &symbols_header) || symbols_header.sh_type != SHT_DYNSYM)
		return;
	for (int i = 0; gelf_getrela(data, i, &entry); i++) {
		__u64 address = entry.r_offset;
		struct slot *slot;

		if (!GELF_R_SYM(entry.r_info) || hash_find(slots, &address, 1) ||
		    !gelf_getsym(elf_getdata(symbols, NULL), GELF_R_SYM(entry.r_info), &symbol))
			continue;
		slot = hash_add(slots, &address, 1, sizeof(*slot));
		slot->name = elf_strptr(elf, symbols_header.sh_link, symbol.st_name);
	}
}

/* What has no name, such as the code that binds a symbol at its first use, is "[plt]". */
static void add_stubs(const Elf_Data *data, __u64 address, int machine, const struct hash *slots,
		      struct symtab *table)
{
	struct symbol symbol = { .start = address, .end = address + data->d_size };
	size_t step = machine == EM_X86_64 ? X86_STUB_ALIGN : sizeof(__u32);
	__u64 last = 0;

	symbol.open_ended = true;
	symtab_add(table, symbol, "[plt]");
	symbol.binding = SYMBOL_LOCAL;
	for (size_t at = 0; at < data->d_size; at += step) {
		const struct cursor code = { data->d_buf + at, data->d_size - at, false };
		__u64 target = machine == EM_X86_64 ? x86_slot(code, address + at) :
			       machine == EM_AARCH64 ? arm64_slot(code, address + at) : 0;
		const struct slot *slot = hash_find(slots, &target, 1);
		char *name;

		/* A stub that starts with a landing pad is found again just after that. */
		if (!target || target == last)
			continue;
		last = target;
		symbol.start = address + at;
		name = slot && slot->name ? xasprintf("%s@plt", slot->name) : xstrdup("[plt]");
		symtab_add(table, symbol, name);
		free(name);
	}
}

void elf_read_stubs(Elf *elf, struct symtab *table)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	Elf_Scn *section = NULL;
	struct hash slots = {};
	GElf_Addr address;
	GElf_Shdr header;
	GElf_Ehdr file;

	if (!gelf_getehdr(elf, &file))
		return;
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header))
		if (header.sh_type == SHT_RELA)
			read_slots(elf, section, &header, &slots);
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		const Elf_Data *data = elf_section_data(elf, sections[i], &address);

		if (data)
			add_stubs(data, address, file.e_machine, &slots, table);
	}
	hash_free(&slots, free);
}

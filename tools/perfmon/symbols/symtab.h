/* SPDX-License-Identifier: GPL-2.0 */
/* Tables of functions by address, and the files that they are read from. */
#ifndef PFM_SYMBOLS_SYMTAB_H
#define PFM_SYMBOLS_SYMTAB_H

#include <libelf.h>
#include <stdbool.h>

#include "data/format.h"

#define KALLSYMS_PATH	"/proc/kallsyms"

/* Of several names for one address, the one with the highest binding is kept. */
enum symbol_binding {
	SYMBOL_SECTION,
	SYMBOL_WEAK,
	SYMBOL_LOCAL,
	SYMBOL_GLOBAL,
};

struct symbol {
	__u64 start;
	__u64 end;
	char *name;
	enum symbol_binding binding;
	/* Its size is unknown: it reaches to the next symbol, and at most to @end. */
	bool open_ended;
	bool demangled;
};

/* Loaded bytes of a file, and the address at which they were linked. */
struct segment {
	__u64 offset;
	__u64 size;
	__u64 address;
};

/* All zeros is an empty table. */
struct symtab {
	struct symbol *symbols;
	size_t nr;
	struct segment *segments;
	size_t nr_segments;
};

/* A size of 0 means that there is none. */
struct build_id {
	__u8 size;
	__u8 bytes[DATA_BUILD_ID_MAX];
};

void symtab_add(struct symtab *table, struct symbol symbol, const char *name);
/* Call it between the last addition and the first lookup. */
void symtab_sort(struct symtab *table);
/* The address that a file offset was linked at; the offset itself if that is unknown. */
__u64 symtab_address(const struct symtab *table, __u64 offset);
/* The function at an address, demangled, or NULL. The pointer identifies it. */
const char *symtab_find(struct symtab *table, __u64 address);
void symtab_free(struct symtab *table);

/* Returns NULL with errno set. Release the result with elf_end(). */
Elf *elf_open(const char *path);
/* The vDSO of this process, or NULL. */
Elf *elf_open_vdso(void);
struct build_id elf_build_id(Elf *elf);
void elf_read_segments(Elf *elf, struct symtab *table);
/* Returns false if the file has no full symbol table, as after strip. */
bool elf_read_symbols(Elf *elf, struct symtab *table);
struct build_id file_build_id(const char *path);
struct build_id running_kernel_build_id(void);

/* These return false, with errno set, if the file cannot be opened. */
bool kallsyms_read(const char *path, const char *module, struct symtab *table);
bool jit_map_read(const char *path, struct symtab *table);
/* The address of one symbol of the kernel's. It is 0 if that is absent or hidden. */
__u64 kallsyms_address(const char *path, const char *name);

#endif /* PFM_SYMBOLS_SYMTAB_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* Tables of functions by address, and the files that they are read from. */
#ifndef PFM_SYMBOLS_SYMTAB_H
#define PFM_SYMBOLS_SYMTAB_H

#include <gelf.h>
#include <stdbool.h>
#include <stdio.h>

#include "data/format.h"
#include "ranges.h"

#define KALLSYMS_PATH	"/proc/kallsyms"
#define MODULES_PATH	"/proc/modules"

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
	/* The short form of a demangled name, or NULL. */
	char *brief;
	/* For generated code: from when it is there, or 0 if that is unknown. */
	__u64 time;
	enum symbol_binding binding;
	/* Its size is unknown: it reaches to the next symbol, and at most to @end. */
	bool open_ended;
	bool demangled;
	/* From symtab_overlay(): an earlier symbol of another name had some of its addresses. */
	bool reuses;
};

/* Loaded bytes of a file, and the address at which they were linked. */
struct segment {
	__u64 offset;
	__u64 size;
	__u64 address;
	/* With the zeros that follow those bytes. */
	__u64 memory_size;
	bool executable;
};

/* All zeros is an empty table. */
struct symtab {
	struct symbol *symbols;
	size_t nr;
	struct segment *segments;
	size_t nr_segments;
	/* From symtab_overlay(). Each owner is an index in @symbols. */
	struct ranges overlay;
	size_t nr_overlaid;
	bool sorted;
};

/* A line of /proc/modules. */
struct module {
	char name[64];
	/* Where its code starts, or 0 if that is hidden. The size includes its data. */
	__u64 start;
	__u64 size;
};

void symtab_add(struct symtab *table, struct symbol symbol, const char *name);
/* Call one of these two between the last addition and the first lookup. */
void symtab_sort(struct symtab *table);
/* Takes in the symbols up to @time. Where they overlap, the last one added has the addresses. */
void symtab_overlay(struct symtab *table, __u64 time);
/* The address that a file offset was linked at; the offset itself if that is unknown. */
__u64 symtab_address(const struct symtab *table, __u64 offset);
/* The function at an address, demangled, or NULL. The pointer to its name identifies it. */
const struct symbol *symtab_find(struct symtab *table, __u64 address);
void symtab_free(struct symtab *table);

/* These return NULL with errno set. Release the result with elf_end(). */
Elf *elf_open(const char *path);
/* It needs @fd no longer than the call. A negative one leaves errno as it is. */
Elf *elf_open_fd(int fd);
/* It keeps using @fd, and maps nothing: a recorder must not get SIGBUS if the file shrinks. */
Elf *elf_read_fd(int fd);
/* The vDSO of this process, or NULL. */
Elf *elf_open_vdso(void);
struct build_id elf_build_id(Elf *elf);
/* The same by way of the sections, for a debug file, whose segments have no content. */
struct build_id elf_note_build_id(Elf *elf);
void elf_read_segments(Elf *elf, struct symtab *table);
/* Returns false if the file has no full symbol table, as after strip. */
bool elf_read_symbols(Elf *elf, struct symtab *table);
/* Likewise, for a table of variables. */
bool elf_read_variables(Elf *elf, struct symtab *table);
/* Adds "NAME@plt" for each stub through which the file calls another. */
void elf_read_stubs(Elf *elf, struct symtab *table);
/* The content of a section, or NULL. */
Elf_Data *elf_section_data(Elf *elf, const char *name, GElf_Addr *address);
struct build_id file_build_id(int fd);
struct build_id running_kernel_build_id(void);
struct build_id running_module_build_id(const char *name);

/* Returns false, with errno set, if the file cannot be opened. */
bool kallsyms_read(const char *path, const char *module, __u64 start, struct symtab *table);
/* The address of one symbol of the kernel's. It is 0 if that is absent or hidden. */
__u64 kallsyms_address(const char *path, const char *name);
/* Reads a line of MODULES_PATH. Returns false at its end. */
bool modules_next(FILE *list, struct module *module);

#endif /* PFM_SYMBOLS_SYMTAB_H */

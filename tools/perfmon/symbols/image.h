/* SPDX-License-Identifier: GPL-2.0 */
/* An ELF file that is known to be one that ran. Each part of it is read when first needed. */
#ifndef PFM_SYMBOLS_IMAGE_H
#define PFM_SYMBOLS_IMAGE_H

#include <elfutils/libdw.h>

#include "data/cursor.h"
#include "hash.h"
#include "symtab.h"

/* Where files are looked for. */
struct search {
	/* A folder that stands in for the root, and the cache of cache.h. Either may be NULL. */
	const char *symfs;
	const char *cache;
	/* A recorder has no time to wait for a server. */
	bool no_downloads;
};

struct image {
	const struct search *search;
	const char *path;
	struct build_id id;
	/* Tells apart the files of one path that have no build ID. */
	__u32 checksum;
	Elf *elf;
	/* It has the segments from the start, and the symbols from image_symbols() on. */
	struct symtab table;
	/* The table lacks the functions that the file does not export. */
	bool stripped;

	/* Private to image.c. */
	struct symtab variables;
	bool debug_sought;
	Elf *debug;
	bool dwarf_sought;
	Dwarf *dwarf;
	/* Private to rules.c. */
	bool cfi_sought;
	Dwarf_CFI *cfi;
	struct cursor function_table;
	GElf_Addr function_base;
	struct hash rules;
	/* Private to source.c. */
	bool units_read;
	struct ranges units;
	struct ranges functions;
	struct hash indexed_units;
};

/* Takes over @elf. */
void image_init(struct image *image, Elf *elf);
struct symtab *image_symbols(struct image *image);
struct symtab *image_variables(struct image *image);
/* The debug information, from the file itself or from another. NULL if there is none. */
Dwarf *image_dwarf(struct image *image);
/* Whether that has tables for unwinding. It is much cheaper to ask than to read it. */
bool image_has_debug_frames(struct image *image);
void image_free(struct image *image);

/* The file with the symbols that were stripped from @image, or NULL. */
Elf *find_debug_file(const struct image *image);
/* A program or library from the servers of DEBUGINFOD_URLS. Returns a descriptor, or -1. */
int download_file(const struct search *search, const struct build_id *id);
/* Adds the symbols that some distributions leave in a stripped file. False if it has none. */
bool read_mini_debug_info(Elf *elf, struct symtab *table);

#endif /* PFM_SYMBOLS_IMAGE_H */

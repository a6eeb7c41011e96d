// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "image.h"

void image_init(struct image *image, Elf *elf)
{
	image->elf = elf;
	elf_read_segments(elf, &image->table);
}

static Elf *debug_file(struct image *image)
{
	if (!image->debug_sought)
		image->debug = find_debug_file(image);
	image->debug_sought = true;
	return image->debug;
}

struct symtab *image_symbols(struct image *image)
{
	struct symtab *table = &image->table;

	if (table->sorted)
		return table;
	image->stripped = !elf_read_symbols(image->elf, table) &&
			  !(debug_file(image) && elf_read_symbols(image->debug, table)) &&
			  !read_mini_debug_info(image->elf, table);
	elf_read_stubs(image->elf, table);
	symtab_sort(table);
	return table;
}

struct symtab *image_variables(struct image *image)
{
	struct symtab *table = &image->variables;

	if (table->sorted)
		return table;
	if (!elf_read_variables(image->elf, table) && debug_file(image))
		elf_read_variables(image->debug, table);
	symtab_sort(table);
	return table;
}

static bool has_debug_info(Elf *elf)
{
	GElf_Addr address;

	return elf_section_data(elf, ".debug_info", &address) ||
	       elf_section_data(elf, ".debug_frame", &address) ||
	       elf_section_data(elf, ".zdebug_info", &address);
}

Dwarf *image_dwarf(struct image *image)
{
	Elf *elf;

	if (image->dwarf_sought)
		return image->dwarf;
	image->dwarf_sought = true;
	elf = has_debug_info(image->elf) ? image->elf : debug_file(image);
	image->dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
	return image->dwarf;
}

bool image_has_debug_frames(struct image *image)
{
	GElf_Addr address;

	return elf_section_data(has_debug_info(image->elf) ? image->elf : debug_file(image),
				".debug_frame", &address);
}

void image_free(struct image *image)
{
	hash_free(&image->indexed_units, free);
	ranges_clear(&image->functions);
	ranges_clear(&image->units);
	hash_free(&image->rules, free);
	if (image->cfi)
		dwarf_cfi_end(image->cfi);
	dwarf_end(image->dwarf);
	elf_end(image->debug);
	elf_end(image->elf);
	symtab_free(&image->table);
	symtab_free(&image->variables);
}

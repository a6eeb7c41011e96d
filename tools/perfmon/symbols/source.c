// SPDX-License-Identifier: GPL-2.0
/*
 * libdw's own searches by address need .debug_aranges, which clang and rustc do not
 * write, pass over functions in namespaces, and walk a whole unit each time. So the
 * units, and the functions of each unit that is asked about, are indexed here.
 */
#include <dwarf.h>
#include <stdint.h>

#include "source.h"

/* Namespaces and classes nest far less. A damaged file must not overflow the stack. */
#define NESTING_MAX	100

/* A range's owner is the offset of its entry. What the linker has discarded is at 0. */
static void add_ranges(struct ranges *ranges, Dwarf_Die *entry)
{
	void *owner = (void *)(uintptr_t)dwarf_dieoffset(entry);
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
		if (start && start < end)
			ranges_add(ranges, (struct range){ start, end, 0, owner });
}

static bool find_entry(Dwarf *dwarf, const struct ranges *ranges, __u64 address, Dwarf_Die *entry)
{
	const struct range *range = ranges_find(ranges, address);

	return range && dwarf_offdie(dwarf, (uintptr_t)range->owner, entry);
}

static void index_functions(struct ranges *functions, Dwarf_Die *parent, int depth)
{
	Dwarf_Die entry;

	if (depth > NESTING_MAX || dwarf_child(parent, &entry))
		return;
	do {
		int tag = dwarf_tag(&entry);

		if (tag == DW_TAG_subprogram)
			add_ranges(functions, &entry);
		if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_enumeration_type)
			index_functions(functions, &entry, depth + 1);
	} while (!dwarf_siblingof(&entry, &entry));
}

static bool find_unit(struct image *image, __u64 address, Dwarf_Die *unit)
{
	Dwarf *dwarf = image_dwarf(image);
	Dwarf_CU *next = NULL;
	__u64 offset;

	while (dwarf && !image->units_read &&
	       !dwarf_get_units(dwarf, next, &next, NULL, NULL, unit, NULL))
		add_ranges(&image->units, unit);
	image->units_read = true;
	if (!find_entry(dwarf, &image->units, address, unit))
		return false;
	offset = dwarf_dieoffset(unit);
	if (!hash_find(&image->indexed_units, &offset, 1)) {
		hash_add(&image->indexed_units, &offset, 1, sizeof(offset));
		index_functions(&image->functions, unit, 0);
	}
	return true;
}

/* Moves @scope to the block or the inlined call inside it that has the address. */
static bool enter_scope(Dwarf_Die *scope, __u64 address)
{
	Dwarf_Die inner;

	if (dwarf_child(scope, &inner))
		return false;
	do {
		if (dwarf_haspc(&inner, address) > 0) {
			*scope = inner;
			return true;
		}
	} while (!dwarf_siblingof(&inner, &inner));
	return false;
}

static const char *name_of(Dwarf_Die *call)
{
	Dwarf_Attribute name;

	return dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &name) ?:
				dwarf_attr_integrate(call, DW_AT_name, &name)) ?: "[inlined]";
}

static void find_call_site(Dwarf_Die *unit, Dwarf_Die *call, struct source_line *caller)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) ||
	    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) ||
	    dwarf_getsrcfiles(unit, &files, NULL))
		return;
	caller->file = dwarf_filesrc(files, file, NULL, NULL);
	caller->line = line;
}

size_t source_find(struct image *image, __u64 address, struct source_line lines[SOURCE_DEPTH_MAX])
{
	/* The search goes inwards, so the array is filled from its end. */
	struct source_line *end = lines + SOURCE_DEPTH_MAX, *inner = end - 1;
	Dwarf_Die unit, scope;
	Dwarf_Line *line;

	*inner = (struct source_line){};
	if (find_unit(image, address, &unit)) {
		bool inside = find_entry(image_dwarf(image), &image->functions, address, &scope);

		while (inside && inner > lines && enter_scope(&scope, address)) {
			if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
				continue;
			find_call_site(&unit, &scope, inner);
			*--inner = (struct source_line){ .inlined = name_of(&scope) };
		}
		line = dwarf_getsrc_die(&unit, address);
		if (line && !dwarf_lineno(line, &inner->line))
			inner->file = dwarf_linesrc(line, NULL, NULL);
	}
	memmove(lines, inner, (end - inner) * sizeof(*lines));
	return end - inner;
}

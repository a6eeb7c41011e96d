/* SPDX-License-Identifier: GPL-2.0 */
/* Source lines and inlined functions, from DWARF. */
#ifndef PFM_SYMBOLS_SOURCE_H
#define PFM_SYMBOLS_SOURCE_H

#include "image.h"

/* Inlining that is deeper than this loses its innermost functions. */
#define SOURCE_DEPTH_MAX	64

struct source_line {
	/* The inlined function, mangled if it can be; NULL for the one that has the symbol. */
	const char *inlined;
	/* Where in that function. NULL and 0 if that is unknown. */
	const char *file;
	int line;
};

/* Fills in the functions that an address is in, innermost first. Returns how many, at least 1. */
size_t source_find(struct image *image, __u64 address, struct source_line lines[SOURCE_DEPTH_MAX]);

#endif /* PFM_SYMBOLS_SOURCE_H */

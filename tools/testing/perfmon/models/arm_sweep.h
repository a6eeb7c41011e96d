/* SPDX-License-Identifier: GPL-2.0 */
/* Two programs whose every access to memory is known. */
#ifndef ARM_SWEEP_H
#define ARM_SWEEP_H

#include <stddef.h>

/*
 * Each goes through an array once at NAME_cold, and then @passes times at
 * NAME_warm. It touches no other memory.
 */
typedef void sweep_fn(void *array, size_t size, size_t stride, size_t passes);
sweep_fn loads, stores;
extern const char loads_cold[], loads_warm[], stores_cold[], stores_warm[];

asm(".macro sweep, name, access\n"
".globl \\name, \\name\\()_cold, \\name\\()_warm\n"
"\\name:	mov	x4, #0\n"
"\\name\\()_cold:\n"
"	\\access	xzr, [x0, x4]\n"
"	add	x4, x4, x2\n"
"	cmp	x4, x1\n"
"	b.lo	\\name\\()_cold\n"
"1:	mov	x4, #0\n"
"\\name\\()_warm:\n"
"	\\access	xzr, [x0, x4]\n"
"	add	x4, x4, x2\n"
"	cmp	x4, x1\n"
"	b.lo	\\name\\()_warm\n"
"	subs	x3, x3, #1\n"
"	b.ne	1b\n"
"	ret\n"
".endm\n"
".pushsection .text\n"
".balign 4\n"
"sweep loads, ldr\n"
"sweep stores, str\n"
".popsection\n");

#endif /* ARM_SWEEP_H */

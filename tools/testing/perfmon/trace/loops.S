/* SPDX-License-Identifier: GPL-2.0 */
#include "loops.h"

	.text
	/* All in one page, so that a first call faults only once. */
	.balign	4096
	.globl	loops
	.type	loops, %function
loops:
	.rept	CHILDREN
1:	subs	x0, x0, #1
	b.ne	1b
	ret
	.balign	LOOP_SIZE
	.endr
	.size	loops, . - loops

	.section .note.GNU-stack, "", %progbits

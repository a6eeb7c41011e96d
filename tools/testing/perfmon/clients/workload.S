/* SPDX-License-Identifier: GPL-2.0 */
/* A whole program of LENGTH instructions, with no library to add any. */

#include <asm/unistd.h>

/* The instructions outside the loop. */
#define OTHERS	4

	.text
	.globl	_start
_start:
	mov	$(LENGTH - OTHERS) / 2, %ecx
1:	dec	%ecx
	jnz	1b
	mov	$__NR_exit, %eax
	xor	%edi, %edi
	syscall

	.section .note.GNU-stack, "", @progbits

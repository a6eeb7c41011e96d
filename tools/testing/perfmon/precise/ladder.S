/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A whole x86-64 program, so that the address of its nth instruction is known. It
 * goes 2,000 times through 2,046 loads, each of six bytes and from a word of its own.
 */
#define RUNGS	2046

	.globl	_start
	.type	_start, @function
_start:
	mov	$2000, %ecx
	mov	$words, %edi
1:
	.set	offset, 0
	.rept	RUNGS
	{disp32} mov offset(%rdi), %eax
	.set	offset, offset + 8
	.endr
	dec	%ecx
	jnz	1b
	mov	$60, %eax
	xor	%edi, %edi
	syscall
	.size	_start, . - _start

	.bss
words:	.skip	8 * RUNGS

	.section .note.GNU-stack, "", @progbits

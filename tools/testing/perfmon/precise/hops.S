/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A whole x86-64 program whose every branch is known, with neither frame pointers nor
 * tables for unwinding. Its leaf does three times the work for left() as for right().
 * The compiler is given ROUNDS, and the PASSES that the leaf makes for right().
 */
	.macro	function name, offset
	.org	\offset
	.globl	\name
	.type	\name, @function
\name:
	.endm

	function _start, 0
	mov	$ROUNDS, %ebx
1:	mov	$3 * PASSES, %ecx
	call	left
	mov	$PASSES, %ecx
	call	right
	dec	%ebx
	jnz	1b
	mov	$60, %eax
	xor	%edi, %edi
	syscall
	.size	_start, . - _start

	function left, 0x40
	call	leaf
	ret
	.size	left, . - left

	function right, 0x80
	call	leaf
	ret
	.size	right, . - right

	function leaf, 0xc0
1:	dec	%ecx
	jnz	1b
	ret
	.size	leaf, . - leaf

	.section .note.GNU-stack, "", @progbits

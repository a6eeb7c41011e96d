/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Programs whose every instruction is known. See arm_workloads.h, which must
 * change with them.
 */

	.macro	label, name
	.globl	\name
\name:
	.endm

	.text
	/* All in one page, so that a first call to any one faults in the rest. */
	.balign	512

	label	wl_loop
	ldr	x2, [x0]
	add	x2, x2, #1
	str	x2, [x0, #8]
	udiv	x3, x2, x1
	tbnz	x1, #63, wl_loop_end
	subs	x1, x1, #1
	b.ne	wl_loop
	label	wl_loop_end
	ret

	label	wl_barriers
	dsb	nsh
	subs	x0, x0, #1
	b.ne	wl_barriers
	label	wl_barriers_end
	ret

	label	wl_syscall
	mov	x8, x0
	svc	#0
	label	wl_syscall_return
	ret

	label	wl_branches
	mov	x9, x30
	label	wl_br_top
	tbz	x0, #0, wl_br_switch
	label	wl_br_call
	bl	wl_br_leaf
	label	wl_br_switch
	adr	x2, wl_br_case0
	and	x3, x0, #2
	add	x2, x2, x3, lsl #1
	br	x2
	label	wl_br_case0
	b	wl_br_join
	label	wl_br_case1
	ubfx	x3, x0, #2, #5
	label	wl_br_spin
	subs	x3, x3, #1
	b.pl	wl_br_spin
	label	wl_br_join
	/* Taken or not, this one leads to the same place. */
	and	x3, x0, #0x80
	cbz	x3, wl_br_barrier
	label	wl_br_barrier
	isb
	label	wl_br_next
	eor	x0, x0, x0, lsl #13
	eor	x0, x0, x0, lsr #7
	eor	x0, x0, x0, lsl #17
	subs	x1, x1, #1
	b.ne	wl_br_top
	label	wl_br_return
	ret	x9
	label	wl_br_leaf
	nop
	ret
	/* Never run: an address range comparator includes its upper bound. */
	label	wl_branches_end
	udf	#0

	.section .note.GNU-stack, "", %progbits

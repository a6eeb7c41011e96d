/* SPDX-License-Identifier: GPL-2.0 */
/* The first and the last instructions of the loader. */

#include <asm/asmmacro.h>

#define STACK_SIZE	0x4000
/* Linux looks for the I/O ports here. Nothing answers, but it must not be RAM. */
#define IO_PORTS	0xffffc000000

	.bss
	.align 16
register_stack:
	.skip STACK_SIZE
stack_end:
	.skip 16

	.text
GLOBAL_ENTRY(_start)
	mov ar.rsc = 0
	movl r2 = register_stack
	movl r3 = IO_PORTS
	movl gp = __gp
	movl sp = stack_end
	;;
	mov ar.bspstore = r2
	mov ar.k0 = r3
	;;
	bsw.1
	;;
	br.call.sptk.many rp = load_linux
END(_start)

GLOBAL_ENTRY(enter_linux)
	.regstk 2, 0, 0, 0
	mov b6 = in0
	mov r28 = in1
	br.cond.sptk.many b6
END(enter_linux)

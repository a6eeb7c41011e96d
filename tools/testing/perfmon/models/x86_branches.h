/* SPDX-License-Identifier: GPL-2.0 */
/* Workloads whose branches have names, for the proof of the last branch records. */
#ifndef PERFMON_MODELS_X86_BRANCHES_H
#define PERFMON_MODELS_X86_BRANCHES_H

#include "x86_proof.h"

/* A loop with each type of near branch. */
asm(".pushsection .text;"
	"maze:		call leaf;"
	"load_leaf:	lea leaf(%rip), %rax;"
	"call_leaf:	call *%rax;"
	"test_count:	test %ebx, %ebx;"
	"never:		jz maze;"
	"forwards:	jnz jump;"
	"leaf:		ret;"
	"jump:		jmp load_end; ud2;"
	"load_end:	lea count(%rip), %rax;"
	"jump_to_end:	jmp *%rax; ud2;"
	"count:		dec %ebx;"
	"backwards:	jnz maze;"
	"		jmp *%r11; .popsection");

extern const char maze[], load_leaf[], call_leaf[], test_count[], never[], forwards[], leaf[],
	jump[], load_end[], jump_to_end[], count[], backwards[];

WORKLOAD(run_maze, "lea 1f(%%rip), %%r11; jmp maze; 1:")

#define MAZE_ENTRY_INSNS	2

/* It calls itself %ebx times, among calls that are not to stay, and then yields and spins. */
asm(".pushsection .text;"
	"descend:	call 1f; call 2f;"
	"2:		pop %rax; dec %ebx; js 3f;"
	"recurse:	call descend;"
	"1:		ret;"
	"3:		mov $20, %edx;"
	"4:		mov $24, %eax; syscall; mov $5000, %ecx;"
	"spin:		loop spin;"
	"		dec %edx; jnz 4b; ret; .popsection");

extern const char descend[], recurse[], spin[];

WORKLOAD(run_descent, "call descend")

/* A loop of getppid(), and a store that can fault. */
asm(".pushsection .text;"
	"call_kernel:	mov $110, %eax;"
	"enter_kernel:	syscall;"
	"		dec %ebx; jnz call_kernel; ret;"
	"touch:		movb $0, (%rdi); ret; .popsection");

extern const char enter_kernel[];
void touch(void *page);

WORKLOAD(run_syscalls, "call call_kernel")

#endif /* PERFMON_MODELS_X86_BRANCHES_H */

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMON_MODELS_X86_SVM_GUEST_H
#define PERFMON_MODELS_X86_SVM_GUEST_H

/*
 * The KVM guest's real-mode programs. Each loops %ebx times and leaves by an
 * OUT. The one with a counter first writes %edx:%eax to the MSR in %ecx and
 * %esi to the one in %edi. It leaves its first reading in %esi, and its last
 * in %eax. So does the NMI handler.
 */
extern const char guest_loop[], guest_counter[], guest_nmi[], guest_end[];
asm(".pushsection .rodata; .code16;"
	"guest_loop: dec %ebx; jnz guest_loop; out %al, $0;"
	"guest_counter: wrmsr; mov %edi, %ecx; mov %esi, %eax; xor %edx, %edx; wrmsr;"
	"xor %ecx, %ecx; rdpmc; mov %eax, %esi; 1: dec %ebx; jnz 1b;"
	"guest_nmi: rdpmc; out %al, $0;"
	"guest_end: .code64; .popsection");

#endif /* PERFMON_MODELS_X86_SVM_GUEST_H */

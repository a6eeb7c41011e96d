/* SPDX-License-Identifier: GPL-2.0 */
/* The AMD half of vm.h. The guest has 32 bits and no paging, and a write to a port is its exit. */
#ifndef PERFMON_TEST_VM_AMD_H
#define PERFMON_TEST_VM_AMD_H

#include <stdlib.h>

#define MSR_PERF_CTL(n)		(0xc0010200 + 2 * (n))
#define MSR_PERF_CTR(n)		(0xc0010201 + 2 * (n))
#define CPUID_ENTRIES		256
#define CPUID_PERFMON_V2	0x80000022
#define CR0_PROTECTED		0x11
/* With I/O privilege level 3, user mode may write to a port. */
#define EFLAGS_ANY_PORT		0x3002

VM_LABELS vm_set_counter[], vm_get_counter[];

/* The argument is in %ecx, and the result in %eax. */
asm("	.pushsection .rodata\n"
"	.code32\n"
"vm_code:\n"
"vm_spin:\n"
"	dec	%ecx\n"
"	jnz	vm_spin\n"
"	out	%eax, $0x10\n"
"vm_set_counter:\n"
"	mov	$0x4300c0, %eax\n"	/* Enabled, in both modes, for retired instructions */
"	xor	%edx, %edx\n"
"	wrmsr\n"
"	out	%eax, $0x10\n"
"vm_get_counter:\n"
"	rdmsr\n"
"	out	%eax, $0x10\n"
"vm_code_end:\n"
"	.code64\n"
"	.popsection\n");

static inline bool vm_supported(void)
{
	return !strcmp(read_text(SYSFS "pmu_desc/backend"), "amd");
}

/* The guest has what KVM offers, but for the global control register, which it would need. */
static inline void vm_init_cpu(struct vm *vm)
{
	struct kvm_cpuid2 *cpuid = calloc(1, sizeof(*cpuid) +
					     CPUID_ENTRIES * sizeof(cpuid->entries[0]));

	cpuid->nent = CPUID_ENTRIES;
	must(ioctl(vm->kvm, KVM_GET_SUPPORTED_CPUID, cpuid));
	for (unsigned int n = 0; n < cpuid->nent; n++)
		if (cpuid->entries[n].function == CPUID_PERFMON_V2)
			cpuid->entries[n].eax = 0;
	must(ioctl(vm->cpu, KVM_SET_CPUID2, cpuid));
	free(cpuid);
}

static inline uint64_t vm_call(struct vm *vm, const char *routine, enum mode mode, uint64_t arg)
{
	struct kvm_regs regs = { .rip = routine - vm_code, .rcx = arg, .rflags = EFLAGS_ANY_PORT };
	int ring = mode == USER ? 3 : 0;
	struct kvm_segment flat = {
		.limit = ~0U, .selector = 8 | ring, .dpl = ring,
		.present = 1, .s = 1, .db = 1, .g = 1,
	};
	struct kvm_sregs sregs;

	must(ioctl(vm->cpu, KVM_GET_SREGS, &sregs));
	sregs.cr0 = CR0_PROTECTED;
	sregs.cs = flat;
	sregs.cs.type = 11;
	sregs.ss = flat;
	sregs.ss.type = 3;
	must(ioctl(vm->cpu, KVM_SET_SREGS, &sregs));
	must(ioctl(vm->cpu, KVM_SET_REGS, &regs));
	vm_run(vm, KVM_EXIT_IO);
	return *(uint32_t *)((char *)vm->run + vm->run->io.data_offset);
}

static inline int vm_counters(struct vm *vm)
{
	return 6;
}

static inline void vm_program(struct vm *vm, int counter)
{
	vm_call(vm, vm_set_counter, KERNEL, MSR_PERF_CTL(counter));
}

static inline uint32_t vm_read(struct vm *vm, int counter)
{
	return vm_call(vm, vm_get_counter, KERNEL, MSR_PERF_CTR(counter));
}

#endif /* PERFMON_TEST_VM_AMD_H */

/* SPDX-License-Identifier: GPL-2.0 */
/* The arm64 half of vm.h. The guest's MMU is off, and a store beyond its page is its exit. */
#ifndef PERFMON_TEST_VM_ARM64_H
#define PERFMON_TEST_VM_ARM64_H

/* The guest has this counter too, which counts cycles only. */
#define VM_CYCLE_COUNTER	31

VM_LABELS vm_disable_all[], vm_get_pmcr[], vm_set_counter[], vm_get_counter[], vm_get_cycles[];

/* The argument and the result are in x0. */
asm("	.pushsection .rodata\n"
"	.balign	4\n"
"vm_code:\n"
"vm_spin:\n"
"	subs	x0, x0, #1\n"
"	b.ne	vm_spin\n"
"vm_exit:\n"
"	mov	x1, #0x100000\n"
"	str	x0, [x1]\n"
"vm_disable_all:\n"
"	mov	x0, #0xffffffff\n"
"	msr	pmcntenclr_el0, x0\n"
"	b	vm_exit\n"
"vm_get_pmcr:\n"
"	mrs	x0, pmcr_el0\n"
"	b	vm_exit\n"
"vm_set_counter:\n"
"	msr	pmselr_el0, x0\n"
"	isb\n"
"	mov	x1, #8\n"		/* INST_RETIRED, which the cycle counter ignores */
"	msr	pmxevtyper_el0, x1\n"
"	mov	x1, #1\n"
"	msr	pmcr_el0, x1\n"
"	lsl	x1, x1, x0\n"
"	msr	pmcntenset_el0, x1\n"
"	b	vm_exit\n"
"vm_get_counter:\n"
"	msr	pmselr_el0, x0\n"
"	isb\n"
"	mrs	x0, pmxevcntr_el0\n"
"	b	vm_exit\n"
"vm_get_cycles:\n"
"	mrs	x0, pmccntr_el0\n"
"	b	vm_exit\n"
"vm_code_end:\n"
"	.popsection\n");

static inline bool vm_supported(void)
{
	return true;
}

static inline void vm_set_register(struct vm *vm, uint64_t number, uint64_t value)
{
	struct kvm_one_reg reg = {
		.id = KVM_REG_ARM64 | KVM_REG_SIZE_U64 | KVM_REG_ARM_CORE | number,
		.addr = (uintptr_t)&value,
	};

	must(ioctl(vm->cpu, KVM_SET_ONE_REG, &reg));
}

static inline uint64_t vm_call(struct vm *vm, const char *routine, enum mode mode, uint64_t arg)
{
	uint64_t result;

	vm_set_register(vm, KVM_REG_ARM_CORE_REG(regs.pstate),
			(mode == USER ? PSR_MODE_EL0t : PSR_MODE_EL1h) | PSR_I_BIT | PSR_F_BIT);
	vm_set_register(vm, KVM_REG_ARM_CORE_REG(regs.pc), routine - vm_code);
	vm_set_register(vm, KVM_REG_ARM_CORE_REG(regs.regs[0]), arg);
	vm_run(vm, KVM_EXIT_MMIO);
	memcpy(&result, vm->run->mmio.data, sizeof(result));
	return result;
}

static inline void vm_init_cpu(struct vm *vm)
{
	struct kvm_device_attr pmu = {
		.group = KVM_ARM_VCPU_PMU_V3_CTRL, .attr = KVM_ARM_VCPU_PMU_V3_INIT,
	};
	struct kvm_vcpu_init init;

	must(ioctl(vm->machine, KVM_ARM_PREFERRED_TARGET, &init));
	init.features[0] |= 1 << KVM_ARM_VCPU_PMU_V3;
	must(ioctl(vm->cpu, KVM_ARM_VCPU_INIT, &init));
	must(ioctl(vm->cpu, KVM_SET_DEVICE_ATTR, &pmu));
	/* KVM resets some counters to enabled, and each would take one of the host's. */
	vm_call(vm, vm_disable_all, KERNEL, 0);
}

static inline int vm_counters(struct vm *vm)
{
	return vm_call(vm, vm_get_pmcr, KERNEL, 0) >> 11 & 31;
}

static inline void vm_program(struct vm *vm, int counter)
{
	vm_call(vm, vm_set_counter, KERNEL, counter);
}

static inline uint32_t vm_read(struct vm *vm, int counter)
{
	return vm_call(vm, counter == VM_CYCLE_COUNTER ? vm_get_cycles : vm_get_counter, KERNEL,
		       counter);
}

#endif /* PERFMON_TEST_VM_ARM64_H */

// SPDX-License-Identifier: GPL-2.0
/*
 * Check that the AMD model tells a KVM guest's instructions from its host's,
 * and so lets KVM give the guest a PMU. kvm-amd must be loaded.
 */
#define _GNU_SOURCE
#include <linux/kvm.h>

#include "x86_proof.h"
#include "x86_svm_guest.h"

#define RETIRED_INSNS	0xc0
#define COUNTING	(RETIRED_INSNS | SELECT_KERNEL | SELECT_ENABLE)

#define CODE		0x1000
#define STACK		0x2000
#define NMI_VECTOR	2
#define CPUID_ENTRIES	128

#define APIC_SPIV	0xf0
#define APIC_ENABLED	0x1ff
#define APIC_LVTPC	0x340
#define APIC_DM_NMI	0x400

struct guest {
	int vcpu;
	struct kvm_run *run;
};

FIXTURE(svm) {
	struct guest guest;
};

static __u16 in_guest(const char *label)
{
	return CODE + (label - guest_loop);
}

/* Give the guest all that KVM supports, and its counters' interrupt as an NMI. */
static void equip(struct __test_metadata *_metadata, int kvm, int vcpu)
{
	struct kvm_cpuid2 *cpuid = map(_metadata, -1, 2);
	struct kvm_lapic_state apic;
	struct kvm_sregs sregs;

	cpuid->nent = CPUID_ENTRIES;
	ASSERT_EQ(0, ioctl(kvm, KVM_GET_SUPPORTED_CPUID, cpuid));
	ASSERT_EQ(0, ioctl(vcpu, KVM_SET_CPUID2, cpuid));

	ASSERT_EQ(0, ioctl(vcpu, KVM_GET_LAPIC, &apic));
	memcpy(&apic.regs[APIC_SPIV], &(__u32) { APIC_ENABLED }, sizeof(__u32));
	memcpy(&apic.regs[APIC_LVTPC], &(__u32) { APIC_DM_NMI }, sizeof(__u32));
	ASSERT_EQ(0, ioctl(vcpu, KVM_SET_LAPIC, &apic));

	ASSERT_EQ(0, ioctl(vcpu, KVM_GET_SREGS, &sregs));
	sregs.cs.base = 0;
	sregs.cs.selector = 0;
	ASSERT_EQ(0, ioctl(vcpu, KVM_SET_SREGS, &sregs));
}

FIXTURE_SETUP(svm)
{
	__u32 *memory = map(_metadata, -1, STACK / PAGE);
	struct kvm_userspace_memory_region region = {
		.memory_size = STACK,
		.userspace_addr = (unsigned long)memory,
	};
	int kvm = open("/dev/kvm", O_RDWR), vm;

	ASSERT_LE(0, kvm);
	memory[NMI_VECTOR] = in_guest(guest_nmi);
	memcpy((char *)memory + CODE, guest_loop, guest_end - guest_loop);

	vm = ioctl(kvm, KVM_CREATE_VM, 0);
	ASSERT_EQ(0, ioctl(vm, KVM_SET_USER_MEMORY_REGION, &region));
	ASSERT_EQ(0, ioctl(vm, KVM_CREATE_IRQCHIP, 0));
	self->guest.vcpu = ioctl(vm, KVM_CREATE_VCPU, 0);
	ASSERT_LE(0, self->guest.vcpu);
	self->guest.run = map(_metadata, self->guest.vcpu, 1);
	equip(_metadata, kvm, self->guest.vcpu);
}

FIXTURE_TEARDOWN(svm) {}

static struct kvm_regs run_guest(struct __test_metadata *_metadata, struct guest *vm,
				 const char *program, struct kvm_regs regs)
{
	regs.rip = in_guest(program);
	regs.rsp = STACK;
	regs.rflags = 2;
	ASSERT_EQ(0, ioctl(vm->vcpu, KVM_SET_REGS, &regs));
	ASSERT_EQ(0, ioctl(vm->vcpu, KVM_RUN, 0));
	ASSERT_EQ(KVM_EXIT_IO, vm->run->exit_reason);
	ASSERT_EQ(0, ioctl(vm->vcpu, KVM_GET_REGS, &regs));
	return regs;
}

static struct kvm_regs run_counter(struct __test_metadata *_metadata, struct guest *vm,
				   __u64 start, __u32 select)
{
	return run_guest(_metadata, vm, guest_counter, (struct kvm_regs) {
		.rbx = 10 * LOOPS,
		.rcx = MSR_AMD_COUNTER(0), .rax = (__u32)start, .rdx = (__u16)(start >> 32),
		.rdi = MSR_AMD_SELECT(0), .rsi = select,
	});
}

TEST_F(svm, the_host_counts_itself_and_its_guest_apart)
{
	struct perf_event_attr attr = hw_event(INSNS, USER | KERNEL);
	int both = open_attr(_metadata, &attr, 0, -1), guest, host;

	attr.exclude_host = 1;
	guest = open_attr(_metadata, &attr, 0, both);
	attr.exclude_host = 0;
	attr.exclude_guest = 1;
	host = open_attr(_metadata, &attr, 0, both);

	ASSERT_EQ(0, ioctl(both, PERF_EVENT_IOC_ENABLE, 0));
	run_guest(_metadata, &self->guest, guest_loop, (struct kvm_regs) { .rbx = 10 * LOOPS });
	ASSERT_EQ(0, ioctl(both, PERF_EVENT_IOC_DISABLE, 0));

	/* The OUT is intercepted, and so never retires. */
	EXPECT_EQ(20 * LOOPS, take(_metadata, guest));
	EXPECT_EQ(20 * LOOPS, take(_metadata, both) - take(_metadata, host));
}

TEST_F(svm, the_guest_counts_exactly)
{
	struct kvm_regs regs = run_counter(_metadata, &self->guest, 0, COUNTING);

	/* The first RDPMC and a MOV also lie between the readings. */
	EXPECT_EQ(20 * LOOPS + 2, regs.rax - regs.rsi);
}

TEST_F(svm, the_guest_is_interrupted_at_the_wrap)
{
	struct kvm_regs regs = run_counter(_metadata, &self->guest, -2 * LOOPS,
					   COUNTING | SELECT_INT);

	/* A few instructions are counted before the loop starts. */
	EXPECT_GT(5, regs.rbx - 9 * LOOPS);
	EXPECT_EQ(0, regs.rax);
}

TEST_HARNESS_MAIN

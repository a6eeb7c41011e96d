/* SPDX-License-Identifier: GPL-2.0 */
/* For what perf never does to a PMU, the proofs go through the msr module. */
#ifndef PERFMON_MODELS_X86_MSR_H
#define PERFMON_MODELS_X86_MSR_H

#include "x86_proof.h"

#define MSR_SELECT(n)		(0x186 + (n))
#define MSR_COUNTER(n)		(0xc1 + (n))
#define MSR_WIDE_COUNTER(n)	(0x4c1 + (n))
#define MSR_FIXED_COUNTER(n)	(0x309 + (n))
#define MSR_FIXED_CTRL		0x38d
#define MSR_GLOBAL_STATUS	0x38e
#define MSR_GLOBAL_CTRL		0x38f
#define MSR_STATUS_RESET	0x390
#define MSR_STATUS_SET		0x391
#define MSR_IN_USE		0x392
#define MSR_PEBS_ENABLE		0x3f1

#define COUNTING		(SELECT_USER | SELECT_ENABLE)

/* Each test is a process of its own, and so starts without this. */
static int msr_fd = -1;

/* Move to @cpu, and take its PMU over from perf. */
static inline void take_over(struct __test_metadata *_metadata, int cpu)
{
	char path[32];

	run_on(_metadata, cpu);
	set_file(_metadata, WATCHDOG, "0");
	snprintf(path, sizeof(path), "/dev/cpu/%d/msr", cpu);
	msr_fd = open(path, O_RDWR);
	ASSERT_LE(0, msr_fd);
}

static inline bool try_wrmsr(__u32 msr, __u64 value)
{
	return pwrite(msr_fd, &value, sizeof(value), msr) == sizeof(value);
}

static inline void wrmsr(struct __test_metadata *_metadata, __u32 msr, __u64 value)
{
	ASSERT_TRUE(try_wrmsr(msr, value))
		TH_LOG("MSR %#x refuses %#llx", msr, value);
}

static inline __u64 rdmsr(struct __test_metadata *_metadata, __u32 msr)
{
	__u64 value;

	ASSERT_EQ(sizeof(value), pread(msr_fd, &value, sizeof(value), msr));
	return value;
}

/* The bits of an MSR that can be set one at a time. It is left clear. */
static inline __u64 writable_bits(__u32 msr)
{
	__u64 bits = 0;

	for (int bit = 0; bit < 64; bit++)
		bits |= (__u64)try_wrmsr(msr, 1ULL << bit) << bit;
	try_wrmsr(msr, 0);
	return bits;
}

#endif /* PERFMON_MODELS_X86_MSR_H */

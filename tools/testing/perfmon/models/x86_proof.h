/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the proofs of QEMU's x86 PMU model share.
 *
 * They are meant for an unpatched kernel, so that the model is judged by a
 * driver that was written for the real thing. Link them statically, not as PIE,
 * and run them as root.
 */
#ifndef PERFMON_MODELS_X86_PROOF_H
#define PERFMON_MODELS_X86_PROOF_H

#include <cpuid.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "kselftest_harness.h"

#define WATCHDOG	"/proc/sys/kernel/nmi_watchdog"
#define CORE_TYPE_ATOM	0x20
#define CORE_TYPE_CORE	0x40

/* The bits of an event select, for the proofs that go round perf. */
#define SELECT_USER	0x010000
#define SELECT_KERNEL	0x020000
#define SELECT_INT	0x100000
#define SELECT_ENABLE	0x400000

#define MSR_AMD_SELECT(n)	(0xc0010200 + 2 * (n))
#define MSR_AMD_COUNTER(n)	(0xc0010201 + 2 * (n))

#define INSNS		PERF_COUNT_HW_INSTRUCTIONS
#define BRANCHES	PERF_COUNT_HW_BRANCH_INSTRUCTIONS
#define CYCLES		PERF_COUNT_HW_CPU_CYCLES
#define REF_CYCLES	PERF_COUNT_HW_REF_CPU_CYCLES

#define USER		1
#define KERNEL		2

#define PAGE		4096UL
#define RING_PAGES	64
#define LOOPS		1000000UL

/* What a workload executes between its body and the end of counting. */
#define EXIT_INSNS	5
#define EXIT_BRANCHES	1

#define ASM_IOCTL(request)						\
	"mov %[nr], %%eax; mov %[fd], %%edi; mov %[" #request "], %%esi;" \
	"xor %%edx, %%edx; syscall;"

/*
 * A workload enables a group, runs @body and disables the group, all in one
 * asm statement, so that every instruction counted is in plain sight. The body
 * finds a nonzero repeat count in %rbx and its memory in %r8, and may call.
 */
#define WORKLOAD(name, body)						\
static inline void name(int fd, unsigned long n, void *mem)			\
{									\
	asm volatile("lea -128(%%rsp), %%rsp; mov %[mem], %%r8;"	\
		     ASM_IOCTL(on) body ";" ASM_IOCTL(off)		\
		     "lea 128(%%rsp), %%rsp"				\
		     : "+b" (n)						\
		     : [fd] "r" (fd), [mem] "r" (mem),			\
		       [nr] "i" (SYS_ioctl),				\
		       [on] "i" (PERF_EVENT_IOC_ENABLE),		\
		       [off] "i" (PERF_EVENT_IOC_DISABLE),		\
		       [getppid] "i" (SYS_getppid),			\
		       [affinity] "i" (SYS_sched_setaffinity)		\
		     : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r11",	\
		       "xmm0", "cc", "memory");				\
}

#define REPEAT(body)	"1:" body "; dec %%ebx; jnz 1b"

WORKLOAD(run_loop, REPEAT(""))

static inline bool is_intel(void)
{
	return __builtin_cpu_is("intel");
}

enum core { CORE_SKYLAKE, CORE_GOLDEN_COVE, CORE_GRACEMONT };

/* Which of Intel's cores the calling CPU is, given that it is one of these. */
static inline enum core this_core(void)
{
	unsigned int eax, ebx, ecx, edx;

	__cpuid(0xa, eax, ebx, ecx, edx);
	if ((eax & 0xff) < 5)
		return CORE_SKYLAKE;
	__cpuid_count(0x1a, 0, eax, ebx, ecx, edx);
	return eax >> 24 == CORE_TYPE_CORE ? CORE_GOLDEN_COVE : CORE_GRACEMONT;
}

/* A hybrid part has a PMU for each type of core. This is the calling CPU's. */
static inline __u32 pmu_type(void)
{
	unsigned int eax = 0, ebx, ecx, edx, type = PERF_TYPE_RAW;
	FILE *file;

	__get_cpuid_count(0x1a, 0, &eax, &ebx, &ecx, &edx);
	file = fopen(eax >> 24 == CORE_TYPE_ATOM ? "/sys/devices/cpu_atom/type" :
						   "/sys/devices/cpu_core/type", "r");
	if (file) {
		if (fscanf(file, "%u", &type) != 1)
			abort();
		fclose(file);
	}
	return type;
}

static inline struct perf_event_attr hw_event(__u64 config, int levels)
{
	return (struct perf_event_attr) {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(struct perf_event_attr),
		.config = config | (__u64)pmu_type() << PERF_PMU_TYPE_SHIFT,
		.exclude_user = !(levels & USER),
		.exclude_kernel = !(levels & KERNEL),
	};
}

static inline struct perf_event_attr raw_event(__u64 config, int levels)
{
	struct perf_event_attr attr = hw_event(0, levels);

	attr.type = pmu_type();
	attr.config = config;
	return attr;
}

/* A leader starts disabled, and its group follows it. */
static inline int open_attr(struct __test_metadata *_metadata,
			    struct perf_event_attr *attr, pid_t pid, int leader)
{
	int fd;

	attr->disabled = leader < 0;
	fd = syscall(SYS_perf_event_open, attr, pid, -1, leader, 0);
	ASSERT_LE(0, fd)
		TH_LOG("event %#llx: %s", attr->config, strerror(errno));
	return fd;
}

static inline int open_event(struct __test_metadata *_metadata, __u64 config,
			     int levels, int leader)
{
	struct perf_event_attr attr = hw_event(config, levels);

	return open_attr(_metadata, &attr, 0, leader);
}

static inline int open_raw(struct __test_metadata *_metadata, __u64 config,
			   int levels, int leader)
{
	struct perf_event_attr attr = raw_event(config, levels);

	return open_attr(_metadata, &attr, 0, leader);
}

/* Read a counter and clear it. */
static inline __u64 take(struct __test_metadata *_metadata, int fd)
{
	__u64 count;

	ASSERT_EQ(sizeof(count), read(fd, &count, sizeof(count)));
	ASSERT_EQ(0, ioctl(fd, PERF_EVENT_IOC_RESET, 0));
	return count;
}

static inline void *map(struct __test_metadata *_metadata, int fd, size_t pages)
{
	void *mem = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE,
			 fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);

	ASSERT_NE(MAP_FAILED, mem);
	return mem;
}

struct sample {
	struct perf_event_header header;
	__u64 ip, count;
};

/* Open an event that records a struct sample in each period, and map its ring. */
static inline int open_sampler(struct __test_metadata *_metadata,
			       struct perf_event_attr attr, __u64 period,
			       struct perf_event_mmap_page **page)
{
	int fd;

	attr.sample_period = period;
	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_READ;
	fd = open_attr(_metadata, &attr, 0, -1);
	*page = map(_metadata, fd, 1 + RING_PAGES);
	return fd;
}

static inline __u64 nr_samples(struct perf_event_mmap_page *page)
{
	return __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE) / sizeof(struct sample);
}

static inline struct sample *nth_sample(struct __test_metadata *_metadata,
					struct perf_event_mmap_page *page, __u64 n)
{
	struct sample *sample = (struct sample *)((char *)page + page->data_offset) + n;

	ASSERT_EQ(PERF_RECORD_SAMPLE, sample->header.type)
		TH_LOG("throttled? see kernel.perf_cpu_time_max_percent");
	return sample;
}

static inline void run_on(struct __test_metadata *_metadata, int cpu)
{
	unsigned long mask = 1UL << cpu;

	ASSERT_EQ(0, syscall(SYS_sched_setaffinity, 0, sizeof(mask), &mask));
}

static inline void set_file(struct __test_metadata *_metadata, const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	ASSERT_EQ(strlen(text), write(fd, text, strlen(text)))
		TH_LOG("%s: %s", path, strerror(errno));
	close(fd);
}

/* The harness tells a proof what to expect of the guest in its environment. */
static inline __u64 expected(struct __test_metadata *_metadata, const char *name)
{
	ASSERT_NE(NULL, getenv(name))
		TH_LOG("%s is not set", name);
	return strtoull(getenv(name), NULL, 0);
}

#endif /* PERFMON_MODELS_X86_PROOF_H */

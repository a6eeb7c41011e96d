// SPDX-License-Identifier: GPL-2.0
/*
 * Check our additions to QEMU's Arm PMU against Linux's own perf driver.
 *
 * This uses perf_event only and is meant for an unpatched kernel. Each fixture
 * is for one kind of machine, so choose with -f. Run it as root.
 */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "kselftest_harness.h"
#include "../../selftests/perfmon/sw_incr.h"
#include "../loop.h"

#define INST_RETIRED	0x08
#define CPU_CYCLES	0x11
#define BUS_CYCLES	0x1d

/* The driver's bits in config1. */
#define LONG_COUNTER	1
#define USER_READ	2
/* What the driver calls PMCCNTR_EL0 in an event's first page. */
#define CYCLE_COUNTER	32

#define PMUS		"/sys/bus/event_source/devices/"
#define CPUS		"/sys/devices/system/cpu/"
#define DEEP_SLEEPS	CPUS "cpu1/cpuidle/state1/usage"
#define PAGE		4096
#define RING_PAGES	16
#define MILLION		1000000

/* These are in the order of the CPUs. */
static const struct core {
	const char *pmu;
	int part, counters;
} cores[] = {
	{ "armv8_cortex_a55", 0xd05, 4 },
	{ "armv8_cortex_a76", 0xd0b, 6 },
};

/* Return: the number in the file whose name @format makes, or -1. */
static long __printf(1, 2) number(const char *format, ...)
{
	char path[128];
	long value = -1;
	va_list names;
	FILE *file;

	va_start(names, format);
	vsnprintf(path, sizeof(path), format, names);
	va_end(names);
	file = fopen(path, "r");
	if (!file)
		return -1;
	if (fscanf(file, "%li", &value) != 1)
		value = -1;
	fclose(file);
	return value;
}

static void pin(int cpu)
{
	cpu_set_t set = {};

	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		abort();
}

static struct perf_event_attr user_event(int config)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr), .type = PERF_TYPE_RAW, .config = config,
		.exclude_kernel = 1, .exclude_hv = 1,
	};
}

static struct perf_event_attr core_event(int cpu, int config)
{
	struct perf_event_attr attr = user_event(config);

	attr.type = number(PMUS "%s/type", cores[cpu].pmu);
	return attr;
}

static int open_on_self(struct perf_event_attr attr, int leader)
{
	return syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);
}

static uint64_t count(int fd)
{
	uint64_t value;

	if (read(fd, &value, sizeof(value)) != sizeof(value))
		abort();
	return value;
}

static struct perf_event_mmap_page *map(int fd)
{
	void *page = mmap(NULL, (1 + RING_PAGES) * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		abort();
	return page;
}

/* A record of PERF_SAMPLE_READ alone. */
struct sample {
	struct perf_event_header header;
	uint64_t count;
};

static int open_sampler(struct perf_event_attr attr, uint64_t period)
{
	attr.sample_period = period;
	attr.sample_type = PERF_SAMPLE_READ;
	return open_on_self(attr, -1);
}

static int nr_samples(const struct perf_event_mmap_page *page)
{
	return page->data_head / sizeof(struct sample);
}

static uint64_t sampled_count(const struct perf_event_mmap_page *page, int index)
{
	return ((const struct sample *)((const char *)page + PAGE))[index].count;
}

/* Opens an event for which the driver lets this thread read the PMU's registers. */
static struct perf_event_mmap_page *open_readable(struct perf_event_attr attr, int *fd)
{
	int setting = open("/proc/sys/kernel/perf_user_access", O_WRONLY);

	if (write(setting, "1", 1) != 1)
		abort();
	close(setting);
	attr.config1 |= USER_READ;
	*fd = open_on_self(attr, -1);
	return map(*fd);
}

static __attribute_noinline__ uint64_t count_loop(int fd, unsigned long length)
{
	uint64_t before = count(fd);

	loop(length);
	return count(fd) - before;
}

/* Return: how much more a loop counts when it is longer by @length. */
static uint64_t count_extra(int fd, unsigned long length)
{
	uint64_t overhead;

	count_loop(fd, 2);
	overhead = count_loop(fd, 2);
	return count_loop(fd, 2 + length) - overhead;
}

FIXTURE(big_little) {};
FIXTURE_SETUP(big_little) {}
FIXTURE_TEARDOWN(big_little) {}

TEST_F(big_little, each_cpu_has_its_own_type_and_pmu)
{
	for (int cpu = 0; cpu < 2; cpu++) {
		long midr = number(CPUS "cpu%d/regs/identification/midr_el1", cpu);

		EXPECT_EQ(cores[cpu].part, midr >> 4 & 0xfff);
		EXPECT_EQ(cpu, number(PMUS "%s/cpus", cores[cpu].pmu));
	}
}

TEST_F(big_little, every_counter_counts_and_there_are_no_more)
{
	for (int cpu = 0; cpu < 2; cpu++) {
		int fds[6];

		pin(cpu);
		for (int n = 0; n < cores[cpu].counters; n++) {
			fds[n] = open_on_self(core_event(cpu, SW_INCR), n ? fds[0] : -1);
			ASSERT_LE(0, fds[n]);
		}
		EXPECT_EQ(-1, open_on_self(core_event(cpu, SW_INCR), fds[0]));
		sw_incr(1234);
		for (int n = 0; n < cores[cpu].counters; n++)
			EXPECT_EQ(1234, count(fds[n]));
	}
}

static sig_atomic_t trapped;

static void skip_instruction(int signal, siginfo_t *info, void *context)
{
	((ucontext_t *)context)->uc_mcontext.pc += 4;
	trapped = true;
}

#define TRAPS(reg) ({								\
	trapped = false;							\
	asm volatile("mrs x0, " reg : : : "x0", "memory");			\
	trapped;								\
})

TEST_F(big_little, a_counter_that_the_core_lacks_is_undefined)
{
	struct sigaction skip = { .sa_sigaction = skip_instruction, .sa_flags = SA_SIGINFO };

	sigaction(SIGILL, &skip, NULL);
	for (int cpu = 0, fd; cpu < 2; cpu++) {
		pin(cpu);
		open_readable(core_event(cpu, SW_INCR), &fd);
		EXPECT_FALSE(TRAPS("pmevcntr3_el0"));
		EXPECT_EQ(!cpu, TRAPS("pmevcntr4_el0"));
		EXPECT_EQ(!cpu, TRAPS("pmevcntr5_el0"));
		EXPECT_TRUE(TRAPS("pmevcntr6_el0"));
	}
}

TEST_F(big_little, only_the_big_core_has_bus_cycles)
{
	EXPECT_NE(0, access(PMUS "armv8_cortex_a55/events/bus_cycles", F_OK));
	EXPECT_EQ(0, access(PMUS "armv8_cortex_a76/events/bus_cycles", F_OK));
	for (int cpu = 0; cpu < 2; cpu++) {
		pin(cpu);
		EXPECT_EQ(cpu, count_loop(open_on_self(core_event(cpu, BUS_CYCLES), -1), 1000) > 0);
	}
}

TEST_F(big_little, a_moving_thread_is_counted_and_sampled_on_each)
{
	struct perf_event_mmap_page *pages[2];
	int fds[2];

	for (int cpu = 0; cpu < 2; cpu++) {
		fds[cpu] = open_sampler(core_event(cpu, SW_INCR), 1000);
		pages[cpu] = map(fds[cpu]);
	}
	for (int move = 0; move < 200; move++) {
		pin(move % 2);
		sw_incr(move % 2 ? 703 : 301);
	}
	EXPECT_EQ(30100, count(fds[0]));
	EXPECT_EQ(70300, count(fds[1]));
	EXPECT_EQ(30, nr_samples(pages[0]));
	EXPECT_EQ(70, nr_samples(pages[1]));
}

FIXTURE(big_little_exact) {};
FIXTURE_SETUP(big_little_exact) {}
FIXTURE_TEARDOWN(big_little_exact) {}

TEST_F(big_little_exact, a_cpu_counts_only_its_own_instructions)
{
	atomic_long *turns = mmap(NULL, PAGE, PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	for (int cpu = 0; cpu < 2; cpu++) {
		pid_t other = fork();
		long before;

		pin(other ? cpu : !cpu);
		while (!other)
			++*turns;
		for (before = *turns; *turns == before;)
			usleep(100);
		before = *turns;
		EXPECT_EQ(MILLION,
			  count_extra(open_on_self(core_event(cpu, INST_RETIRED), -1), MILLION));
		/* The other CPU was not starved meanwhile. */
		EXPECT_GT(*turns - before, MILLION / 100);
		kill(other, SIGKILL);
		waitpid(other, NULL, 0);
	}
}

/* One CPU, on which a cycle is an instruction. The environment's SKID says what to expect. */
FIXTURE(one_cpu) {};
FIXTURE_SETUP(one_cpu) {}
FIXTURE_TEARDOWN(one_cpu) {}

TEST_F(one_cpu, the_cycle_counter_obeys_its_filter)
{
	struct perf_event_attr kernel = user_event(CPU_CYCLES);
	int fd;

	ASSERT_EQ(CYCLE_COUNTER, open_readable(user_event(CPU_CYCLES), &fd)->index);
	EXPECT_EQ(MILLION, count_extra(fd, MILLION));
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);

	kernel.exclude_kernel = 0;
	kernel.exclude_user = 1;
	ASSERT_EQ(CYCLE_COUNTER, open_readable(kernel, &fd)->index);
	EXPECT_GT(count_loop(fd, 2), 0);
	EXPECT_LT(count_loop(fd, 10 * MILLION), MILLION);
}

static void expect_skid(struct __test_metadata *_metadata, struct perf_event_attr attr)
{
	const int period = 10000, samples = 500, skid = atoi(getenv("SKID"));
	int fd = open_sampler(attr, period), punctual = 0;
	struct perf_event_mmap_page *page = map(fd);

	loop(samples * period + period / 2);
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	ASSERT_EQ(count(fd) / period, nr_samples(page));
	ASSERT_GE(nr_samples(page), samples);
	for (int n = 0; n < samples; n++) {
		uint64_t late = sampled_count(page, n) - (n + 1) * period;

		ASSERT_LE(late, skid);
		punctual += late == skid;
	}
	/* Where a tick falls into the skid, the rest of it passes in the kernel, uncounted. */
	EXPECT_GE(punctual, samples * 9 / 10);
}

TEST_F(one_cpu, an_event_counter_interrupts_after_the_skid)
{
	expect_skid(_metadata, user_event(INST_RETIRED));
}

TEST_F(one_cpu, so_does_the_cycle_counter)
{
	expect_skid(_metadata, user_event(CPU_CYCLES));
}

TEST_F(one_cpu, so_does_the_cycle_counter_with_64_bits)
{
	struct perf_event_attr attr = user_event(CPU_CYCLES);

	attr.config1 = LONG_COUNTER;
	expect_skid(_metadata, attr);
}

/* The CPU idles through two wraps of 32 bits, which takes no real time. */
TEST_F(one_cpu, cycles_are_counted_past_32_bits)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .type = PERF_TYPE_RAW,
					.config = CPU_CYCLES };

	for (attr.config1 = 0; attr.config1 <= LONG_COUNTER; attr.config1++) {
		int fd = syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);

		sleep(10);
		EXPECT_EQ(100, count(fd) / (100 * MILLION));
		close(fd);
	}
}

FIXTURE(miscount) {};
FIXTURE_SETUP(miscount) {}
FIXTURE_TEARDOWN(miscount) {}

TEST_F(miscount, one_instruction_in_a_thousand_is_missed)
{
	uint64_t counted = count_extra(open_on_self(user_event(INST_RETIRED), -1), MILLION);

	/* Those that are missed may fall on either side of a change of mode. */
	EXPECT_GE(counted, 999000 - 10);
	EXPECT_LE(counted, 999000 + 10);
	EXPECT_EQ(MILLION, count_extra(open_on_self(user_event(CPU_CYCLES), -1), MILLION));
}

FIXTURE(power_down) {};
FIXTURE_SETUP(power_down) {}
FIXTURE_TEARDOWN(power_down) {}

/* Sleeps until CPU 1, which the caller is on, has powered down. */
static void power_down(void)
{
	long before = number(DEEP_SLEEPS);

	while (number(DEEP_SLEEPS) == before)
		usleep(10000);
}

/* The driver never touches PMSELR_EL0, so that register shows the loss. */
TEST_F(power_down, the_registers_are_lost)
{
	uint64_t selected;
	int fd;

	pin(1);
	open_readable(user_event(SW_INCR), &fd);
	asm volatile("msr pmselr_el0, %0" : : "r"(3UL));
	asm volatile("mrs %0, pmselr_el0" : "=r"(selected));
	EXPECT_EQ(3, selected);
	power_down();
	asm volatile("mrs %0, pmselr_el0" : "=r"(selected));
	EXPECT_NE(3, selected);
}

TEST_F(power_down, perf_loses_no_count_and_no_sample)
{
	struct perf_event_attr attr = user_event(SW_INCR);
	int of_cpu = syscall(SYS_perf_event_open, &attr, -1, 1, -1, 0);
	int of_thread = open_sampler(attr, 1000);
	struct perf_event_mmap_page *page = map(of_thread);

	pin(1);
	for (int i = 0; i < 20; i++) {
		sw_incr(777);
		power_down();
	}
	EXPECT_EQ(20 * 777, count(of_cpu));
	EXPECT_EQ(20 * 777, count(of_thread));
	EXPECT_EQ(20 * 777 / 1000, nr_samples(page));
}

TEST_HARNESS_MAIN

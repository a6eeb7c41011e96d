/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of overflows, formats, sets and following share. */
#ifndef PERFMON_TEST_SAMPLING_H
#define PERFMON_TEST_SAMPLING_H

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>

#include "fixtures.h"
#include "ring_reader.h"

/* Emulated CPUs can be kept waiting for a long time. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT	240
#define PATIENCE_MS		60000

#define CLOCK		PFM_PMD_TASK_CLOCK
/* In cycles, instructions or ns: too long to be throttled. */
#define PERIOD		500000ULL
/* A period that no test reaches the end of. */
#define NEVER		(1000 * MILLION * MILLION)
#define ALL_WORDS	(ID_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD | PERF_SAMPLE_WEIGHT)
#define RING_SIZE	(256 * 1024)

/* Tests of this fixture run on the task clock, and again on a cycle counter. */
FIXTURE(source) {};
FIXTURE_VARIANT(source) {
	int pmd;
};

FIXTURE_VARIANT_ADD(source, clock) { .pmd = CLOCK };
FIXTURE_VARIANT_ADD(source, pmu) { .pmd = 0 };
FIXTURE_TEARDOWN(source) {}
FIXTURE_SETUP(source)
{
	if (variant->pmd != CLOCK && !have_pmu())
		SKIP(break, "no PMU");
}

FIXTURE_MAY_BE_UNUSED(source);

/* Runs in user mode until @condition holds. The limit is in work, and not in time. */
#define spin_until(condition) do {						\
	for (int __left = 40000; !(condition); __left--) {			\
		must_succeed(__left - 1, #condition, __FILE__, __LINE__);	\
		loop(50000);							\
	}									\
} while (0)

/* The same for what another thread brings about. */
#define sleep_until(condition) do {						\
	for (int __left = PATIENCE_MS; !(condition); __left--) {		\
		must_succeed(__left - 1, #condition, __FILE__, __LINE__);	\
		usleep(1000);							\
	}									\
} while (0)

#define peek(variable)	__atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define poke(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)

static inline struct pfarg_pmd_attr every(int pmd, uint64_t period)
{
	return (struct pfarg_pmd_attr) {
		.reg_num = pmd,
		.reg_value = -period,
		.reg_long_reset = -period,
		.reg_short_reset = -period,
	};
}

static inline struct pfarg_pmd_attr notifying(int pmd, uint64_t period)
{
	struct pfarg_pmd_attr attr = every(pmd, period);

	attr.reg_flags = PFM_REGFL_OVFL_NOTIFY;
	return attr;
}

/* It notifies, and after a restart never overflows again. */
static inline struct pfarg_pmd_attr once(int pmd, uint64_t period)
{
	struct pfarg_pmd_attr attr = notifying(pmd, period);

	attr.reg_long_reset = -NEVER;
	return attr;
}

static inline int write_attr(int fd, struct pfarg_pmd_attr attr)
{
	return pfm_write(fd, 0, PFM_RW_PMD_ATTR, &attr, sizeof(attr));
}

static inline struct pfarg_pmd_attr read_attr(int fd, int set, int num)
{
	struct pfarg_pmd_attr attr = { .reg_num = num, .reg_set = set };

	must(pfm_read(fd, 0, PFM_RW_PMD_ATTR, &attr, sizeof(attr)));
	return attr;
}

/* Writes a PMD. One in hardware counts @event in @modes; the clock takes only the modes. */
static inline int arm_event(int fd, struct pfarg_pmd_attr attr, enum event event, int modes)
{
	uint64_t clock_bits = modes & KERNEL ? PFM_TASK_CLOCK_KERNEL : 0;

	must(write_pmc(fd, attr.reg_set, attr.reg_num,
		       attr.reg_num == CLOCK ? clock_bits : event_code(event, modes)));
	must(write_attr(fd, attr));
	return fd;
}

static inline int arm(int fd, struct pfarg_pmd_attr attr)
{
	return arm_event(fd, attr, CYCLES, USER);
}

static inline int new_context(int flags)
{
	return must(pfm_create(flags, NULL, NULL, NULL, 0));
}

/* A ring with room to spare, whose samples have every field of one word. */
static inline struct ring roomy_ring(int flags, int ring_flags)
{
	return ring_open(flags, (struct pfm_ring_arg) {
		.data_size = RING_SIZE, .sample_type = ALL_WORDS, .flags = ring_flags
	});
}

/* A child in a ptrace stop before @fn, with @fd attached and started. */
static inline pid_t spawn_monitored(int fd, void (*fn)(void *arg), void *arg)
{
	pid_t tracee = spawn_stopped(fn, arg);

	must(pfm_attach(fd, 0, tracee));
	must(start(fd));
	return tracee;
}

/* The same, but running and no longer traced. */
static inline pid_t launch(int fd, void (*fn)(void *arg), void *arg)
{
	pid_t child = spawn_monitored(fd, fn, arg);

	let_go(child);
	return child;
}

static inline void set_bit_in(__u64 *bitmap, int num)
{
	bitmap[num / 64] |= 1ULL << num % 64;
}

static inline bool is_only_bit(const __u64 *bitmap, int num)
{
	__u64 wanted[PFM_BV_WORDS] = {};

	set_bit_in(wanted, num);
	return !memcmp(bitmap, wanted, sizeof(wanted));
}

static inline bool is_masked(int fd)
{
	return read_status(fd).flags & PFM_STATUS_MASKED;
}

static inline bool is_readable(int fd, int timeout_ms)
{
	struct pollfd wait = { .fd = fd, .events = POLLIN };

	return must(TEMP_FAILURE_RETRY(poll(&wait, 1, timeout_ms)));
}

/* Has @fd signal the process, with SIGIO unless F_SETSIG says otherwise. */
static inline void ask_for_signals(int fd)
{
	must(fcntl(fd, F_SETOWN, getpid()));
	must(fcntl(fd, F_SETFL, O_ASYNC | O_NONBLOCK));
}

static inline bool is_kernel_address(uint64_t address)
{
#ifdef __ia64__
	/* Below it, and yet in the kernel's region, is a page that user mode executes. */
	return address >= 0xa000000100000000;
#else
	return address >> 63;
#endif
}

/* The function is a few instructions long. Bit 0 of its address may mean Thumb. */
static inline bool is_in_loop(uint64_t ip)
{
	return ip - (code_of(loop) & ~1UL) < 64;
}

/* Events since the PMD was last written or reset. */
static inline uint64_t since_reset(int fd, int num)
{
	struct pfarg_pmd_attr attr = read_attr(fd, 0, num);

	return attr.reg_value - attr.reg_last_value;
}

static inline uint64_t shortest_period(int pmd)
{
	return read_number(pmd == CLOCK ? SYSFS "pmu_desc/min_clock_period" :
					  SYSFS "pmu_desc/min_period");
}

#endif /* PERFMON_TEST_SAMPLING_H */

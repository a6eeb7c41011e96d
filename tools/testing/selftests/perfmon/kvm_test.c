// SPDX-License-Identifier: GPL-2.0
/*
 * Living beside KVM: a guest's counters stay right, and the host's leave it out.
 *
 * The guest runs in the test's own thread, on CPU 0.
 */

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "fixtures.h"

#if defined(__aarch64__) || defined(__x86_64__)
#include "vm.h"

/* Who runs a guest that counts. It must not have root's right to take counters from others. */
#define GUEST_OWNER	(NOBODY - 1)
#define MAX_COUNTERS	32
#define LENGTH		(2 * MILLION)
/* This is far more than the host's kernel retires meanwhile, even with every checker on. */
#define LONG_LENGTH	(10 * MILLION)

static bool have_kvm(void)
{
	return !geteuid() && !access("/dev/kvm", R_OK | W_OK) && vm_supported() &&
	       have_instructions() && nr_cpus() > 1;
}

#define NO_KVM "needs root, KVM, two CPUs, and an Arm or AMD instruction counter"

/**
 * struct guest - a guest that counts its instructions
 * @vm: the machine
 * @counters: how many of its counters do so
 * @overhead: what a round counts besides its loops
 */
struct guest {
	struct vm vm;
	int counters;
	uint32_t overhead[MAX_COUNTERS];
};

/* Runs @length instructions, half in each mode, and gives what each counter made of them. */
static void guest_round(struct guest *guest, uint32_t length, uint32_t *counts)
{
	for (int n = 0; n < guest->counters; n++)
		counts[n] = -vm_read(&guest->vm, n);
	vm_loop(&guest->vm, KERNEL, length / 2);
	vm_loop(&guest->vm, USER, length / 2);
	for (int n = 0; n < guest->counters; n++)
		counts[n] += vm_read(&guest->vm, n) - guest->overhead[n];
}

/* A guest that counts with all of its counters but @spare. The watchdog keeps one more from it. */
static struct guest counting_guest(int spare)
{
	uint32_t overhead[MAX_COUNTERS];
	struct guest guest = {};

	pin(0, 0);
	guest.vm = vm_create();
	guest.counters = vm_counters(&guest.vm) - spare -
			 read_number("/proc/sys/kernel/nmi_watchdog");
	must(guest.counters - 1);
	must(seteuid(GUEST_OWNER));
	for (int n = 0; n < guest.counters; n++)
		vm_program(&guest.vm, n);
#ifdef VM_CYCLE_COUNTER
	vm_program(&guest.vm, VM_CYCLE_COUNTER);
#endif
	guest_round(&guest, 0, overhead);
	must(seteuid(0));
	memcpy(guest.overhead, overhead, guest.counters * sizeof(*overhead));
	return guest;
}

static void expect_right_counts(struct __test_metadata *_metadata, struct guest *guest)
{
	uint32_t counts[MAX_COUNTERS];
#ifdef VM_CYCLE_COUNTER
	uint32_t cycles = -vm_read(&guest->vm, VM_CYCLE_COUNTER);
#endif

	must(seteuid(GUEST_OWNER));
	guest_round(guest, LENGTH, counts);
	must(seteuid(0));
	for (int n = 0; n < guest->counters; n++)
		EXPECT_COUNT(LENGTH, counts[n]);
#ifdef VM_CYCLE_COUNTER
	/* Each turn of the loop needs the result of the one before. */
	cycles += vm_read(&guest->vm, VM_CYCLE_COUNTER);
	EXPECT_GE(cycles, LENGTH / 2);
#endif
}

/* Starts a context on the caller, with as many counters as perfmon will give it. */
static int start_greedy_context(void)
{
	for (int count = read_number(SYSFS "pmu_desc/counters"); ; count--) {
		int fd = counting_context(0, count - 1, INSTRUCTIONS);

		must(count - 1);
		program(fd, 0, count - 1, CYCLES);
		if (!pfm_attach(fd, 0, gettid())) {
			must(start(fd));
			return fd;
		}
		close(fd);
	}
}

/**
 * struct neighbour - a process that uses perfmon beside the guest
 * @pid: the process
 * @cpu: where it runs
 * @rounds: how many contexts it has started
 * @most: the highest count that any of them reached
 */
struct neighbour {
	pid_t pid;
	int cpu;
	long rounds;
	uint64_t most;
};

static long rounds_of(struct neighbour *neighbour)
{
	/* One that has died has said why. */
	must(waitpid(neighbour->pid, NULL, WNOHANG) ? -ECHILD : 0);
	return __atomic_load_n(&neighbour->rounds, __ATOMIC_ACQUIRE);
}

static void end_round(struct neighbour *neighbour)
{
	__atomic_add_fetch(&neighbour->rounds, 1, __ATOMIC_RELEASE);
}

/* Returns when the neighbour has started its first context. */
static struct neighbour *neighbour_on(int cpu, void (*fn)(void *neighbour))
{
	struct neighbour *neighbour = shared_memory(sizeof(*neighbour));
	pid_t pid;

	neighbour->cpu = cpu;
	pin(0, cpu);
	pid = spawn(fn, neighbour);
	neighbour->pid = pid;
	pin(0, 0);
	while (!rounds_of(neighbour) && within(MANY))
		usleep(1000);
	return neighbour;
}

static void count_and_sleep(void *neighbour)
{
	become_nobody();
	start_greedy_context();
	end_round(neighbour);
	sleep_forever(NULL);
}

static void count_and_spin(void *neighbour)
{
	become_nobody();
	start_greedy_context();
	end_round(neighbour);
	spin_forever(NULL);
}

static void come_and_go_on_self(void *neighbour)
{
	become_nobody();
	for (;;) {
		int fd = start_greedy_context();

		usleep(500);
		loop(1000);
		close(fd);
		end_round(neighbour);
	}
}

/* Its calls reach CPU 0 as interrupts, most of them in the middle of the guest's loops. */
static void come_and_go_on_cpu_0(void *arg)
{
	struct neighbour *neighbour = arg;

	for (;;) {
		int fd = counting_context(PFM_FL_SYSTEM_WIDE, 2, INSTRUCTIONS);
		uint64_t count;

		must(pfm_attach(fd, 0, 0));
		must(start(fd));
		usleep(500);
		must(stop(fd));
		count = read_pmd(fd, 0);
		if (count > neighbour->most)
			neighbour->most = count;
		close(fd);
		end_round(neighbour);
	}
}

static void expect_right_counts_for(struct __test_metadata *_metadata, struct guest *guest,
				    struct neighbour *neighbour, long rounds)
{
	rounds += rounds_of(neighbour);
	do {
		expect_right_counts(_metadata, guest);
	} while (rounds_of(neighbour) < rounds && __test_passed(_metadata));
	kill_and_reap(neighbour->pid);
}

FIXTURE_NEEDING(kvm, have_kvm(), NO_KVM)

TEST_F(kvm, a_guest_counts_with_all_its_counters)
{
	struct guest guest = counting_guest(0);

	expect_right_counts(_metadata, &guest);
}

TEST_F(kvm, also_while_another_users_context_sleeps_on_its_cpu)
{
	struct neighbour *neighbour = neighbour_on(0, count_and_sleep);
	struct guest guest = counting_guest(0);

	expect_right_counts_for(_metadata, &guest, neighbour, 0);
}

TEST_F(kvm, also_while_another_users_context_runs_on_another_cpu)
{
	struct neighbour *neighbour = neighbour_on(1, count_and_spin);
	struct guest guest = counting_guest(0);

	expect_right_counts_for(_metadata, &guest, neighbour, 0);
}

TEST_F(kvm, also_while_contexts_come_and_go_on_a_thread_that_shares_its_cpu)
{
	struct guest guest = counting_guest(0);

	expect_right_counts_for(_metadata, &guest, neighbour_on(0, come_and_go_on_self), 10);
}

TEST_F(kvm, also_while_contexts_come_and_go_on_a_thread_elsewhere)
{
	struct guest guest = counting_guest(0);

	expect_right_counts_for(_metadata, &guest, neighbour_on(1, come_and_go_on_self), 10);
}

TEST_F(kvm, contexts_on_its_cpu_come_and_go_in_the_counters_that_it_leaves)
{
	struct guest guest = counting_guest(2);

	expect_right_counts_for(_metadata, &guest, neighbour_on(1, come_and_go_on_cpu_0), 20);
}

TEST_F(kvm, contexts_on_its_thread_come_and_go_in_the_counters_that_it_leaves)
{
	struct guest guest = counting_guest(2);

	for (int round = 0; round < 3; round++) {
		int fd = counting_context(0, 2, INSTRUCTIONS);

		start_on_self(fd);
		expect_right_counts(_metadata, &guest);
		loop(LENGTH);
		must(stop(fd));
		for (int num = 0; num < 2; num++) {
			EXPECT_EQ(0, read_timed(fd, 0, 0, num).reg_flags);
			EXPECT_BETWEEN(LENGTH, read_pmd(fd, num), LENGTH + LENGTH / 10);
		}
		close(fd);
	}
	expect_right_counts(_metadata, &guest);
}

/* Under a kernel at EL2, KVM filters the guest's user mode out when it loads the vCPU. */
TEST_F(kvm, a_context_that_starts_in_the_middle_of_a_guest_leaves_it_out)
{
	struct neighbour *neighbour = neighbour_on(1, come_and_go_on_cpu_0);
	struct vm vm = vm_create();
	long rounds;

	vm_loop(&vm, USER, 0);
	/* Let the context end that counted the making of the guest. */
	for (rounds = rounds_of(neighbour) + 2; rounds_of(neighbour) < rounds && within(MANY);)
		usleep(1000);
	neighbour->most = 0;
	for (rounds = rounds_of(neighbour) + 10; rounds_of(neighbour) < rounds;)
		vm_loop(&vm, USER, LONG_LENGTH);
	/* The host retires some hundred instructions in user mode to call the guest. */
	EXPECT_LT(neighbour->most, 10000);
	kill_and_reap(neighbour->pid);
}

/**
 * struct host - what counts on the host, with PMD n and event n alike
 * @vm: a guest that does not count
 * @flags: the context's flags
 * @mode: the mode that is counted
 * @fd: the context
 * @events: perf's events
 */
struct host {
	struct vm vm;
	int flags;
	enum mode mode;
	int fd;
	int events[2];
};

FIXTURE(host) {
	struct host host;
};

FIXTURE_VARIANT(host) {
	int flags;
	enum mode mode;
};

FIXTURE_VARIANT_ADD(host, thread_in_user_mode) { 0, USER };
FIXTURE_VARIANT_ADD(host, thread_in_kernel_mode) { 0, KERNEL };
FIXTURE_VARIANT_ADD(host, cpu_in_user_mode) { PFM_FL_SYSTEM_WIDE, USER };
FIXTURE_VARIANT_ADD(host, cpu_in_kernel_mode) { PFM_FL_SYSTEM_WIDE, KERNEL };

FIXTURE_SETUP(host)
{
	if (!have_kvm())
		SKIP(return, NO_KVM);
	pin(0, 0);
	self->host = (struct host){ vm_create(), variant->flags, variant->mode };
	self->host.fd = must(pfm_create(variant->flags, NULL, NULL, NULL, 0));
}

FIXTURE_TEARDOWN(host) {}

/* Starts PMD 0 with @reg_flags, PMD 1 without, and a perf event like each. */
static void start_counting(struct host *host, int reg_flags)
{
	bool on_cpu = host->flags & PFM_FL_SYSTEM_WIDE;

	for (int num = 0; num < 2; num++) {
		struct pfarg_pmr pmc = {
			.reg_num = num, .reg_flags = num ? 0 : reg_flags,
			.reg_value = event_code(INSTRUCTIONS, host->mode),
		};
		struct perf_event_attr attr = {
			.size = sizeof(attr), .type = PERF_TYPE_HARDWARE,
			.config = PERF_COUNT_HW_INSTRUCTIONS, .exclude_guest = !pmc.reg_flags,
			.exclude_user = host->mode != USER,
			.exclude_kernel = host->mode != KERNEL,
			.exclude_hv = host->mode != KERNEL,
		};

		must(pfm_write(host->fd, 0, PFM_RW_PMC, &pmc, sizeof(pmc)));
		must(write_pmd(host->fd, 0, num, 0));
		host->events[num] = must(syscall(SYS_perf_event_open, &attr, on_cpu ? -1 : 0,
						 on_cpu ? 0 : -1, -1, 0));
	}
	must(pfm_attach(host->fd, 0, on_cpu ? 0 : gettid()));
	must(start(host->fd));
}

struct counts {
	uint64_t by_perfmon[2], by_perf[2];
};

static struct counts read_counts(struct host *host)
{
	struct counts counts;

	for (int num = 0; num < 2; num++) {
		counts.by_perfmon[num] = read_pmd(host->fd, num);
		must(read(host->events[num], &counts.by_perf[num], sizeof(uint64_t)));
	}
	return counts;
}

/* What is counted while the guest loops in @mode, and then the host does in user mode. */
static __attribute_noinline__ struct counts count_loops(struct host *host, enum mode mode,
							uint32_t in_guest, uint32_t in_host)
{
	struct counts before = read_counts(host), counts;

	vm_loop(&host->vm, mode, in_guest);
	loop(in_host + 2);
	counts = read_counts(host);
	for (int num = 0; num < 2; num++) {
		counts.by_perfmon[num] -= before.by_perfmon[num];
		counts.by_perf[num] -= before.by_perf[num];
	}
	return counts;
}

static void expect_host_counts(struct __test_metadata *_metadata, struct host *host,
			       int reg_flags)
{
	start_counting(host, reg_flags);
	for (enum mode mode = USER; mode <= KERNEL; mode++) {
		struct counts bare, counts;

		count_loops(host, mode, 0, 0);
		bare = count_loops(host, mode, 0, 0);
		counts = count_loops(host, mode, LONG_LENGTH, LENGTH);
		for (int num = 0; num < 2; num++) {
			uint64_t guest = reg_flags && !num && mode == host->mode ? LONG_LENGTH : 0;
			uint64_t by_perfmon = counts.by_perfmon[num], by_perf = counts.by_perf[num];

			if (host->mode == USER) {
				EXPECT_COUNT(guest + LENGTH, by_perfmon - bare.by_perfmon[num]);
				EXPECT_COUNT(guest + LENGTH, by_perf - bare.by_perf[num]);
			} else {
				/* The host's own work depends on the interrupts that it gets. */
				EXPECT_BETWEEN(guest + 1, by_perfmon, guest + LONG_LENGTH - 1);
				EXPECT_BETWEEN(guest + 1, by_perf, guest + LONG_LENGTH - 1);
			}
		}
	}
}

TEST_F(host, leaves_the_guest_out)
{
	expect_host_counts(_metadata, &self->host, 0);
}

TEST_F(host, counts_the_guest_with_the_pmc_that_asks)
{
	expect_host_counts(_metadata, &self->host, PFM_REGFL_GUEST);
}
#endif

TEST_HARNESS_MAIN

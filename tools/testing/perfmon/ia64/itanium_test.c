// SPDX-License-Identifier: GPL-2.0
/*
 * The Itanium backend in a booted kernel. Events happen only where a test says,
 * so every count has one right value. They count only if the real registers and
 * the real PSR say so; see ski/events.c.
 */

#include <asm/ptrace_offsets.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "../ski/events.h"
#include "../../selftests/perfmon/sampling.h"

#define EVENT		0x12
#define OTHER_EVENT	0x13
#define IN_KERNEL	0x1
#define IN_USER		0x8
#define INTERRUPTS	0x20
#define PRIVILEGED	0x40
#define PSR_UP		0x4
#define PSR_PP		0x200000L
#define PMD		5
#define TURNS		200

/* In a section of its own, which tells where an interrupt came. */
static __attribute__((noinline, section("requests")))
uint64_t request(enum events_request what, uint64_t a, uint64_t b, uint64_t c)
{
	register uint64_t r14 asm("r14") = what;
	register uint64_t r15 asm("r15") = a;
	register uint64_t r16 asm("r16") = b;
	register uint64_t r17 asm("r17") = c;
	register uint64_t r8 asm("r8");

	asm volatile(";; { .mii; break.m %1; nop.i 0; nop.i 0;; }" : "=r"(r8)
		     : "i"(EVENTS_BREAK), "r"(r14), "r"(r15), "r"(r16), "r"(r17) : "memory");
	return r8;
}

extern const char __start_requests[], __stop_requests[];

static bool is_in_request(uint64_t ip)
{
	return ip >= (uintptr_t)__start_requests && ip < (uintptr_t)__stop_requests;
}

static void happen_with(int flags, int event, uint64_t count)
{
	while (count)
		count -= request(EVENTS_HAPPEN, event, count, flags);
}

static void happen(uint64_t count)
{
	happen_with(0, EVENT, count);
}

static uint64_t pmc(int num)
{
	return request(EVENTS_PEEK_PMC, num, 0, 0);
}

static bool frozen(void)
{
	return pmc(0) & 1;
}

static bool psr_up(void)
{
	uint64_t mask;

	asm volatile("mov %0 = psr.um" : "=r"(mask) : : "memory");
	return mask & PSR_UP;
}

static int with_counter(int fd, struct pfarg_pmd_attr attr, int event, int levels)
{
	must(write_pmc(fd, attr.reg_set, attr.reg_num, event << 8 | levels));
	must(write_attr(fd, attr));
	return fd;
}

static struct pfarg_pmd_attr from_zero(int pmd)
{
	return every(pmd, 0);
}

/* A context with one counter, of EVENT in user mode. */
static int counting(int flags)
{
	return with_counter(new_context(flags), from_zero(PMD), EVENT, IN_USER);
}

static int started(int fd)
{
	start_on_self(fd);
	return fd;
}

static int started_on_cpu(int fd)
{
	must(pfm_attach(fd, 0, 0));
	must(start(fd));
	return fd;
}

TEST(the_firmware_describes_the_pmu)
{
	EXPECT_STREQ("Itanium 2", read_text(SYSFS "pmu_desc/model"));
	EXPECT_EQ(4, read_number(SYSFS "pmu_desc/counters"));
	EXPECT_EQ(47, read_number(SYSFS "pmu_desc/counter_width"));
}

TEST(start_and_stop_go_by_the_freeze_bit)
{
	int fd = counting(0);

	must(pfm_attach(fd, 0, gettid()));
	happen(1000);

	must(start(fd));
	EXPECT_FALSE(frozen());
	EXPECT_EQ(EVENT << 8 | INTERRUPTS | PRIVILEGED | IN_USER, pmc(PMD));
	happen(20);
	EXPECT_EQ(20, read_pmd(fd, PMD));
	happen(3);

	must(stop(fd));
	EXPECT_TRUE(frozen());
	happen(1000);
	EXPECT_EQ(23, read_pmd(fd, PMD));
}

/* ia64 has two ways into the kernel. syscall() takes the break, and this the gate page's epc. */
void call_by_epc(long a, long b, long c, long number, uint64_t gate);
asm(".proc call_by_epc; .align 16; call_by_epc:\n"
"	alloc loc0 = ar.pfs, 5, 1, 3, 0\n"
"	mov out0 = in0; mov out1 = in1; mov out2 = in2; mov r15 = in3; mov b7 = in4;;\n"
"	br.call.sptk.many b6 = b7;;\n"
"	mov ar.pfs = loc0; br.ret.sptk.many rp\n"
".endp call_by_epc");

TEST(both_ways_into_the_kernel_keep_the_psr)
{
	long set_state = read_number(SYSFS "syscall") + PFM_SYS_SET_STATE;
	int fd = with_counter(counting(0), from_zero(6), EVENT, IN_USER | IN_KERNEL);

	must(pfm_attach(fd, 0, gettid()));
	call_by_epc(fd, 0, PFM_ST_START, set_state, getauxval(AT_SYSINFO));
	happen(1);
	/* One stays in the gate's fast path, and the other goes on into the kernel. */
	call_by_epc(0, 0, 0, SYS_getpid, getauxval(AT_SYSINFO));
	happen(20);
	call_by_epc(0, 0, 0, SYS_sched_yield, getauxval(AT_SYSINFO));
	happen(300);
	syscall(SYS_sched_yield);
	happen(4000);
	call_by_epc(fd, 0, PFM_ST_STOP, set_state, getauxval(AT_SYSINFO));
	happen(50000);
	EXPECT_EQ(4321, read_pmd(fd, PMD));
	EXPECT_EQ(4321, read_pmd(fd, 6));
}

TEST(each_counter_counts_its_levels)
{
	int fd = new_context(0);

	with_counter(fd, from_zero(4), EVENT, IN_USER);
	with_counter(fd, from_zero(5), EVENT, IN_KERNEL);
	with_counter(fd, from_zero(6), EVENT, IN_USER | IN_KERNEL);
	started(with_counter(fd, from_zero(7), OTHER_EVENT, IN_USER));
	happen(1);
	happen_with(EVENTS_KERNEL, EVENT, 20);
	happen_with(0, OTHER_EVENT, 300);
	EXPECT_EQ(1, read_pmd(fd, 4));
	EXPECT_EQ(20, read_pmd(fd, 5));
	EXPECT_EQ(21, read_pmd(fd, 6));
	EXPECT_EQ(300, read_pmd(fd, 7));
}

TEST(counts_are_wider_than_the_counters)
{
	int fd = started(counting(0));

	happen(3ULL << 45);
	EXPECT_EQ(3ULL << 45, read_pmd(fd, PMD));
	happen((1ULL << 52) + 7);
	EXPECT_EQ((3ULL << 45) + (1ULL << 52) + 7, read_pmd(fd, PMD));
}

/* Three processes pass the CPU round. */
struct round {
	int turn;
	int wrong;
	uint64_t counted[2];
};

static void take_turns(struct round *round, int me, uint64_t events, bool monitored)
{
	for (int i = 0; i < TURNS; i++) {
		while (peek(round->turn) % 3 != me)
			sched_yield();
		round->wrong += frozen() == monitored;
		happen(events);
		poke(round->turn, round->turn + 1);
	}
}

static void take_turns_monitored(void *round)
{
	int fd = started(counting(0));

	take_turns(round, 1, 1000, true);
	((struct round *)round)->counted[1] = read_pmd(fd, PMD);
}

static void take_turns_unmonitored(void *round)
{
	take_turns(round, 2, MILLION, false);
}

TEST(threads_keep_their_counts_across_switches)
{
	struct round *round = shared_memory(sizeof(*round));
	int fd = started(counting(0));
	pid_t others[] = { spawn(take_turns_monitored, round),
			   spawn(take_turns_unmonitored, round) };

	take_turns(round, 0, 1, true);
	EXPECT_EQ(0, reap(others[0]) | reap(others[1]));
	EXPECT_EQ(0, round->wrong);
	EXPECT_EQ(TURNS, read_pmd(fd, PMD));
	EXPECT_EQ(TURNS * 1000, round->counted[1]);
}

static void happen_forever(void *unused)
{
	for (;;)
		happen(MILLION);
}

TEST(and_across_preemption)
{
	int fd = started(counting(0));
	pid_t rival = launch(counting(0), happen_forever, NULL);
	uint64_t events = 0;

	must(write_pmd(fd, 0, PFM_PMD_CONTEXT_SWITCHES, 0));
	for (; read_pmd(fd, PFM_PMD_CONTEXT_SWITCHES) < 20 && within(10 * MILLION); events++)
		happen(1);
	kill_and_reap(rival);
	EXPECT_EQ(events, read_pmd(fd, PMD));
}

static sigjmp_buf refused;

static void refuse(int signal_number)
{
	siglongjmp(refused, 1);
}

TEST(user_mode_can_neither_change_psr_up_nor_read_a_counter)
{
	int fd = started(counting(0));
	uint64_t value;

	asm volatile("sum %0;;" : : "i"(PSR_UP) : "memory");
	EXPECT_FALSE(psr_up());
	happen(5);
	EXPECT_EQ(5, read_pmd(fd, PMD));
	/* Ski answers with a fault, and the manual with a zero. */
	if (!sigsetjmp(refused, 1)) {
		signal(SIGILL, refuse);
		asm volatile("mov %0 = pmd[%1]" : "=r"(value) : "r"(PMD) : "memory");
		EXPECT_EQ(0, value);
	}
}

static void flip_psr_up(int signal_number, siginfo_t *info, void *context)
{
	happen(1);
	((struct sigcontext *)context)->sc_um ^= PSR_UP;
}

TEST(a_signal_handlers_psr_up_changes_no_count)
{
	int fd = started(counting(0));

	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_sigaction = flip_psr_up, .sa_flags = SA_SIGINFO }, NULL);
	raise(SIGUSR1);
	EXPECT_TRUE(psr_up());
	happen(20);
	must(stop(fd));
	happen(5000);
	must(start(fd));
	raise(SIGUSR1);
	EXPECT_FALSE(psr_up());
	happen(300);
	EXPECT_EQ(322, read_pmd(fd, PMD));
}

static void happen_20(void *unused)
{
	happen(20);
}

TEST(a_child_counts_only_if_it_is_followed)
{
	int fd = started(counting(0));

	EXPECT_EQ(0, reap(spawn(happen_20, NULL)));
	EXPECT_EQ(0, read_pmd(fd, PMD));
	close(fd);

	fd = started(counting(PFM_FL_FOLLOW));
	happen(1);
	EXPECT_EQ(0, reap(spawn(happen_20, NULL)));
	EXPECT_EQ(21, read_pmd(fd, PMD));
}

/* The program that exec_self() becomes. It runs before the tests would. */
static void __attribute__((constructor)) happen_after_exec(void)
{
	if (getenv("AFTER_EXEC")) {
		happen(20);
		_exit(0);
	}
}

static void exec_self(void *unused)
{
	happen(1);
	execle("/proc/self/exe", "itanium_test", NULL, (char *[]){ "AFTER_EXEC=1", NULL });
}

TEST(counting_goes_on_through_exec_or_starts_there)
{
	int fd = counting(0);
	pid_t child;

	EXPECT_EQ(0, reap(launch(fd, exec_self, NULL)));
	EXPECT_EQ(21, read_pmd(fd, PMD));

	fd = counting(0);
	child = spawn_stopped(exec_self, NULL);
	must(pfm_attach(fd, 0, child));
	must(pfm_set_state(fd, 0, PFM_ST_START_ON_EXEC));
	let_go(child);
	EXPECT_EQ(0, reap(child));
	EXPECT_EQ(20, read_pmd(fd, PMD));
}

static void happen_between_stops(void *unused)
{
	for (;;) {
		happen(7);
		stop_here();
	}
}

TEST(counts_are_final_at_each_stop_whatever_a_tracer_does_to_the_psr)
{
	int fd = counting(0);
	pid_t tracee = spawn_monitored(fd, happen_between_stops, NULL);

	for (int i = 1; i <= TURNS; i++) {
		long psr = ptrace(PTRACE_PEEKUSER, tracee, PT_CR_IPSR, NULL);

		must(ptrace(PTRACE_POKEUSER, tracee, PT_CR_IPSR, (psr ^ PSR_UP) & ~PSR_PP));
		run_to_stop(tracee);
		happen(1000);
		ASSERT_EQ(7 * i, read_pmd(fd, PMD));
	}
	must(stop(fd));
	run_to_stop(tracee);
	EXPECT_EQ(7 * TURNS, read_pmd(fd, PMD));
	kill_and_reap(tracee);
}

TEST(an_overflow_interrupts_and_masks_until_a_restart)
{
	int fd = with_counter(new_context(0), from_zero(4), EVENT, IN_USER);
	struct pfarg_msg msg;

	started(with_counter(fd, notifying(PMD, 1000), EVENT, IN_USER));
	happen(999);
	EXPECT_EQ(0, next_message(fd, 0, NULL));
	happen(50);
	EXPECT_TRUE(frozen());
	EXPECT_TRUE(is_masked(fd));
	ASSERT_EQ(PFM_MSG_OVFL, next_message(fd, PATIENCE_MS, &msg));
	EXPECT_TRUE(is_only_bit(msg.msg_ovfl_pmds, PMD));
	EXPECT_TRUE(is_in_request(msg.msg_ovfl_ip));
	EXPECT_EQ(1000, read_pmd(fd, 4));

	must(restart(fd));
	EXPECT_FALSE(frozen());
	happen(5);
	EXPECT_EQ(1005, read_pmd(fd, 4));
	EXPECT_EQ(-995, read_pmd(fd, PMD));
}

TEST(each_overflow_gives_a_sample_in_its_own_mode)
{
	struct ring ring = roomy_ring(0, 0);
	int in_user = 0, in_kernel = 0;
	struct record record;

	started(with_counter(ring.fd, every(PMD, 1000), EVENT, IN_USER | IN_KERNEL));
	/* The pauses keep it below the highest rate of samples. */
	for (int i = 0; i < 30; i++) {
		happen_with(i % 3 ? 0 : EVENTS_KERNEL, EVENT, 1000);
		usleep(1000);
	}
	while (ring_find(&ring, PERF_RECORD_SAMPLE, &record)) {
		EXPECT_EQ(1000, record.sample.period);
		in_user += is_in_request(record.sample.ip);
		in_kernel += is_kernel_address(record.sample.ip);
	}
	EXPECT_EQ(20, in_user);
	EXPECT_EQ(10, in_kernel);
}

static void take_the_late_interrupt(void *unused)
{
	int fd = started(with_counter(new_context(0), notifying(PMD, 1000), EVENT, IN_USER));

	happen(1);
	request(EVENTS_INTERRUPT, 0, 0, 0);
	happen(20);
	_exit(is_masked(fd) || read_pmd(fd, PMD) != -979ULL);
}

TEST(a_late_overflow_belongs_to_the_thread_that_made_it)
{
	int fd = started(with_counter(new_context(0), notifying(PMD, 1000), EVENT, IN_USER));

	happen_with(EVENTS_LATE, EVENT, 1000);
	EXPECT_EQ(0, reap(spawn(take_the_late_interrupt, NULL)));
	EXPECT_EQ(PFM_MSG_OVFL, next_message(fd, PATIENCE_MS, NULL));
	EXPECT_EQ(0, next_message(fd, 0, NULL));
	EXPECT_EQ(0, read_pmd(fd, PMD));
}

static void happen_past_the_overflow(void *done)
{
	happen(1500);
	poke(*(int *)done, 1);
}

TEST(an_overflow_can_hold_its_thread)
{
	int fd = with_counter(new_context(PFM_FL_NOTIFY_BLOCK), notifying(PMD, 1000), EVENT,
			      IN_USER);
	int *done = shared_memory(sizeof(*done));
	pid_t child = launch(fd, happen_past_the_overflow, done);

	ASSERT_EQ(PFM_MSG_OVFL, next_message(fd, PATIENCE_MS, NULL));
	usleep(20000);
	EXPECT_EQ(0, peek(*done));
	must(restart(fd));
	EXPECT_EQ(0, reap(child));
	EXPECT_EQ(-500, read_pmd(fd, PMD));
}

/* The kernel's number for ERESTARTSYS, which ia64 returns without a sign. */
#define LIKE_AN_ERROR	512

static void read_with_an_overflow_due(void *pipe_end)
{
	char bytes[LIKE_AN_ERROR];

	happen_with(EVENTS_LATE, EVENT, 1000);
	_exit(read(*(int *)pipe_end, bytes, sizeof(bytes)) != LIKE_AN_ERROR || bytes[0] != 'a');
}

TEST(a_call_that_a_held_thread_has_finished_is_not_made_again)
{
	int fd = with_counter(new_context(PFM_FL_NOTIFY_BLOCK), once(PMD, 1000), EVENT, IN_USER);
	char bytes[2 * LIKE_AN_ERROR] = "a";
	int ends[2];
	pid_t child;

	must(pipe(ends));
	child = launch(fd, read_with_an_overflow_due, ends);
	ASSERT_EQ(PFM_MSG_OVFL, next_message(fd, PATIENCE_MS, NULL));
	must(write(ends[1], bytes, sizeof(bytes)));
	usleep(20000);
	kill(child, SIGSTOP);
	ASSERT_EQ(child, waitpid(child, NULL, WUNTRACED));
	kill(child, SIGCONT);
	must(restart(fd));
	EXPECT_EQ(0, reap(child));
}

TEST(psr_pp_is_set_wherever_a_cpu_runs)
{
	int fd = with_counter(counting(PFM_FL_SYSTEM_WIDE), from_zero(4), EVENT, IN_KERNEL);

	started_on_cpu(with_counter(fd, from_zero(6), OTHER_EVENT, IN_KERNEL));
	happen(100);
	EXPECT_EQ(0, reap(spawn(exec_self, NULL)));
	EXPECT_EQ(121, read_pmd(fd, PMD));

	happen_with(EVENTS_KERNEL, EVENT, 1000);
	request(EVENTS_IN_KTHREAD, EVENT, 200, 0);
	usleep(50000);
	EXPECT_EQ(1200, read_pmd(fd, 4));

	/* The ticks interrupt the idle loop, which therefore must not halt. */
	request(EVENTS_AT_TICKS, EVENT, 10, 0);
	usleep(200000);
	EXPECT_EQ(1210, read_pmd(fd, 4));
	EXPECT_EQ(10, read_pmd(fd, 6));
}

static void count_in_an_old_process(void *go)
{
	sleep_until(peek(*(int *)go));
	happen(20);
	happen_with(EVENTS_KERNEL, EVENT, 300);
}

TEST(and_in_processes_that_were_there_before)
{
	int *go = shared_memory(sizeof(*go));
	pid_t child = spawn(count_in_an_old_process, go);
	int fd = with_counter(new_context(PFM_FL_SYSTEM_WIDE), from_zero(PMD), EVENT,
			      IN_USER | IN_KERNEL);

	usleep(10000);
	started_on_cpu(fd);
	poke(*go, 1);
	EXPECT_EQ(0, reap(child));
	EXPECT_EQ(320, read_pmd(fd, PMD));
}

TEST(an_idle_cpu_halts_again_once_it_does_not_count)
{
	int fd = started_on_cpu(counting(PFM_FL_SYSTEM_WIDE));

	usleep(20000);
	EXPECT_NE(0, pmc(4));
	must(stop(fd));
	usleep(20000);
	EXPECT_EQ(0, pmc(4));
}

TEST(a_halt_while_a_thread_sleeps_loses_nothing)
{
	int fd = started(counting(0));

	happen(1);
	usleep(20000);
	happen(20);
	EXPECT_EQ(21, read_pmd(fd, PMD));
}

TEST(a_cpus_context_takes_the_pmu_from_a_threads)
{
	int thread = started(counting(0)), cpu = counting(PFM_FL_SYSTEM_WIDE);

	happen(1);
	started_on_cpu(cpu);
	leave_cpu();
	happen(20);
	must(detach(cpu));
	leave_cpu();
	happen(300);
	EXPECT_EQ(20, read_pmd(cpu, PMD));
	EXPECT_EQ(301, read_pmd(thread, PMD));
	EXPECT_NE(0, read_timed(thread, 0, 0, PMD).reg_time_missed);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* Exact stops: where a thread lands, what its tracer is told, and what is refused. */

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/auxv.h>
#include <sys/time.h>
#include <time.h>

#include "stop.h"

#define HOURS	7200

static int landings(void)
{
	return atoi(getenv("PERFMON_TEST_LANDINGS") ?: "100");
}

TEST_F_TIMEOUT(exact, landings_by_instructions_are_exact, HOURS)
{
	struct tracee tracee = on_ruler(plain_ruler, instruction_context());
	uint64_t total = 0;

	use_margin_of(0);
	for (int i = 0; i < landings(); i++) {
		uint64_t distance = random_distance(17);

		land(_metadata, &tracee, distance, PTRACE_CONT);
		total += distance;
	}
	EXPECT_EQ(total, read_timed(tracee.fd, 0, 0, 0).reg_count);
	TH_LOG("%d landings", landings());
}

/* Where the interrupt gives way to stepping, and where the least period plays a part. */
TEST_F_TIMEOUT(exact, landings_at_the_edge_of_the_margin_are_exact, HOURS)
{
	struct tracee tracee = on_ruler(plain_ruler, instruction_context());

	use_margin_of(10);
	for (int beyond = -3; beyond < 40; beyond++)
		land(_metadata, &tracee, read_number(MARGIN) + beyond, PTRACE_CONT);
}

#ifdef X86

static int branch_context(void)
{
	bool amd = !strcmp(read_text(SYSFS "pmu_desc/backend"), "amd");

	return stopping_context((event_code(INSTRUCTIONS, USER) & ~0xff) | (amd ? 0xc2 : 0xc4));
}

/* Return: the branches that the plain ruler has run, and whether one was its last instruction. */
static uint32_t branches_of(const struct tracee *tracee, bool *just_now)
{
	uint32_t rounds;
	int index = place_of(tracee, &rounds);

	*just_now = index == 1 || index == 4;
	return 2 * rounds + (index >= 1) + (index >= 4);
}

TEST_F_TIMEOUT(exact, landings_by_branches_are_at_the_first_boundary, HOURS)
{
	struct tracee tracee = on_ruler(plain_ruler, branch_context());
	bool just_now;

	use_margin_of(0);
	for (int i = 0; i < landings(); i++) {
		uint32_t from = branches_of(&tracee, &just_now);
		uint64_t distance = random_distance(16);

		arm(tracee.fd, -distance);
		ASSERT_EQ(PFM_TRAP_EXACT, go(tracee.pid, PTRACE_CONT, 0).si_code);
		ASSERT_EQ(distance, branches_of(&tracee, &just_now) - from);
		ASSERT_TRUE(just_now);
	}
	TH_LOG("%d landings", landings());
}

#endif

TEST_F(exact, the_backends_own_margin_is_enough)
{
	struct tracee tracee = on_ruler(plain_ruler, instruction_context());

	set_margin(usual_margin);
	ASSERT_GE(usual_margin, 1000);
	for (int i = 0; i < 3; i++) {
		uint32_t from = position(&tracee);
		siginfo_t info;

		arm(tracee.fd, -50000);
		info = go(tracee.pid, PTRACE_CONT, 0);
		EXPECT_EQ(50000 + overshoot_of(tracee.pid), position(&tracee) - from);
		if (skid() <= usual_margin)
			EXPECT_EQ(PFM_TRAP_EXACT, info.si_code);
	}
}

TEST_F(exact, a_stop_says_by_how_much_it_has_overshot)
{
	struct tracee tracee = on_ruler(plain_ruler, instruction_context());
	int late = 0;

	set_margin(0);
	for (int i = 0; i < 20; i++) {
		uint32_t from = position(&tracee);
		struct pfarg_pmd_timed last;
		uint64_t overshoot;
		siginfo_t info;

		arm(tracee.fd, -1000);
		info = go(tracee.pid, PTRACE_CONT, 0);
		ASSERT_TRUE(has_landed(info));
		overshoot = position(&tracee) - from - 1000;
		EXPECT_EQ(overshoot, overshoot_of(tracee.pid));
		last = arm(tracee.fd, PFM_STOP_NEVER);
		EXPECT_EQ(overshoot, last.reg_value);
		if (overshoot)
			EXPECT_EQ(PFM_TRAP_INEXACT, info.si_code);
		EXPECT_EQ(info.si_code == PFM_TRAP_INEXACT, !!(last.reg_flags & PFM_REGFL_LATE));
		late += !!overshoot;
	}
	EXPECT_EQ(!!skid(), !!late);
}

TEST_F(exact, a_stop_after_missed_events_is_not_called_exact)
{
	struct pfarg_pmr masking = { 1, 0, PFM_REGFL_OVFL_NOTIFY, -1000 };
	struct tracee tracee = on_ruler(plain_ruler, instruction_context());

	use_margin_of(0);
	must(write_pmc(tracee.fd, 0, 1, event_code(INSTRUCTIONS, USER)));
	must(pfm_write(tracee.fd, 0, PFM_RW_PMD, &masking, sizeof(masking)));
	arm(tracee.fd, -100000);
	resume(tracee.pid);
	ASSERT_EQ(PFM_MSG_OVFL, next_message(tracee.fd, 20000, NULL));
	usleep(2000);
	interrupt(tracee.pid);
	must(restart(tracee.fd));
	must(write_pmd(tracee.fd, 0, 1, 0));

	EXPECT_EQ(PFM_TRAP_INEXACT, go(tracee.pid, PTRACE_CONT, 0).si_code);
	EXPECT_EQ(PFM_REGFL_STOP | PFM_REGFL_INCOMPLETE, arm(tracee.fd, -1).reg_flags);
}

TEST_F(exact, the_tracer_wakes_once_and_the_pmd_counts_on)
{
	struct tracee tracee = on_ruler(plain_ruler, instruction_context());
	uint32_t from;

	use_margin_of(300);
	must(write_stop(tracee.fd, 0, 0, 0, -5000));
	from = position(&tracee);
	ASSERT_EQ(PFM_TRAP_EXACT, go(tracee.pid, PTRACE_CONT, 0).si_code);
	EXPECT_EQ(5000, position(&tracee) - from);
	EXPECT_EQ(0, read_pmd(tracee.fd, 0));
	EXPECT_EQ(0, next_message(tracee.fd, 0, NULL));

	resume(tracee.pid);
	usleep(5000);
	EXPECT_EQ(0, waitpid(tracee.pid, NULL, WNOHANG));
	interrupt(tracee.pid);
	EXPECT_EQ(position(&tracee) - from - 5000, read_pmd(tracee.fd, 0));
}

TEST_F(exact, a_distance_of_zero_stops_before_the_next_instruction)
{
	struct tracee tracee = on_ruler(plain_ruler, instruction_context());

	for (int i = 0; i < 3; i++)
		land(_metadata, &tracee, 0, PTRACE_CONT);
}

TEST_F(exact, it_holds_across_system_calls_and_their_stops)
{
	struct tracee tracee = on_ruler(calling_ruler, instruction_context());

	use_margin_of(30);
	land_often(_metadata, &tracee, 60, 10, PTRACE_CONT);
	land_often(_metadata, &tracee, 40, 6, PTRACE_SYSCALL);
	land(_metadata, &tracee, skid() + 3000, PTRACE_CONT);
}

TEST_F(exact, it_holds_across_the_tracers_steps)
{
	struct tracee tracee = on_ruler(plain_ruler, instruction_context());

	use_margin_of(30);
	land_often(_metadata, &tracee, 30, 6, PTRACE_SINGLESTEP);
	for (int i = 0; i < 30; i++) {
		uint32_t from = position(&tracee);

		/* The tracer's own trap comes first, and then the stop, in the same place. */
		arm(tracee.fd, -(1 + i));
		ASSERT_EQ(TRAP_TRACE, go(tracee.pid, PTRACE_SINGLESTEP, 0).si_code);
		ASSERT_EQ(1, position(&tracee) - from);
		ASSERT_EQ(PFM_TRAP_EXACT, go(tracee.pid, PTRACE_CONT, 0).si_code);
		ASSERT_EQ(1 + i, position(&tracee) - from);
	}
}

TEST_F(exact, the_tracers_step_over_a_system_call_comes_first)
{
	struct tracee tracee = on_ruler(calling_ruler, instruction_context());

	for (unsigned int i = 0; i < 2 * tracee.length; i++) {
		arm(tracee.fd, -1);
		ASSERT_FALSE(has_landed(go(tracee.pid, PTRACE_SINGLESTEP, 0)));
		ASSERT_EQ(PFM_TRAP_EXACT, go(tracee.pid, PTRACE_CONT, 0).si_code);
	}
}

/* Return: what was at @pc before. */
static typeof(BREAKPOINT) poke(pid_t pid, unsigned long pc, typeof(BREAKPOINT) code)
{
	long word = ptrace(PTRACE_PEEKTEXT, pid, pc, NULL);
	typeof(BREAKPOINT) old = word;

	memcpy(&word, &code, sizeof(code));
	must(ptrace(PTRACE_POKETEXT, pid, pc, word));
	return old;
}

/* Runs to a breakpoint at @pc, or to a landing, and takes the breakpoint out again. */
static siginfo_t run_to_breakpoint(pid_t pid, unsigned long pc)
{
	typeof(BREAKPOINT) code = poke(pid, pc, BREAKPOINT);
	siginfo_t info = go(pid, PTRACE_CONT, 0);
	struct user_regs_struct regs = regs_of(pid);

	poke(pid, pc, code);
	if (!has_landed(info)) {
		PC(regs) -= BREAKPOINT_SKIP;
		set_regs(pid, regs);
	}
	return info;
}

TEST_F(exact, it_holds_across_the_tracers_breakpoints)
{
	struct pfarg_pmd_attr attr = { .reg_flags = PFM_REGFL_STOP, .reg_value = PFM_STOP_NEVER };
	struct tracee tracee = on_ruler(plain_ruler, instruction_context());
	uint32_t from = position(&tracee);

	use_margin_of(10);
	run_to_breakpoint(tracee.pid, tracee.pcs[2]);
	attr.reg_breakpoint_events = read_timed(tracee.fd, 0, 0, 0).reg_count -
				     (position(&tracee) - from);
	must(pfm_write(tracee.fd, 0, PFM_RW_PMD_ATTR, &attr, sizeof(attr)));

	for (int distance = 1; distance < 60; distance++) {
		siginfo_t info;

		from = position(&tracee);
		arm(tracee.fd, -distance);
		do {
			info = run_to_breakpoint(tracee.pid, tracee.pcs[2]);
			if (!has_landed(info))
				info = go(tracee.pid, PTRACE_SINGLESTEP, 0);
		} while (!has_landed(info) && within(MANY));
		ASSERT_EQ(PFM_TRAP_EXACT, info.si_code);
		ASSERT_EQ(distance, position(&tracee) - from);
	}
}

/* Return: what a step of the tracer's adds to the count, besides its instruction. */
static uint64_t events_of_a_step(const struct tracee *tracee)
{
	uint64_t least = UINT64_MAX;

	for (int i = 0; i < 5; i++) {
		uint64_t count = -read_timed(tracee->fd, 0, 0, 0).reg_count;

		go(tracee->pid, PTRACE_SINGLESTEP, 0);
		count += read_timed(tracee->fd, 0, 0, 0).reg_count;
		least = count < least ? count : least;
	}
	return least - 1;
}

/* Real x86 processors count an instruction for each exception, and one of our models does. */
TEST_F(exact, the_exceptions_of_steps_can_be_taken_off_the_count)
{
	struct pfarg_pmd_attr attr = { .reg_flags = PFM_REGFL_STOP, .reg_value = PFM_STOP_NEVER };
	struct tracee tracee = on_ruler(plain_ruler, instruction_context());

	attr.reg_step_events = events_of_a_step(&tracee);
	if (getenv("PERFMON_TEST_EXCEPTIONS_COUNT"))
		EXPECT_EQ(1, attr.reg_step_events);
	must(pfm_write(tracee.fd, 0, PFM_RW_PMD_ATTR, &attr, sizeof(attr)));

	/* An interrupt outside the margin would count too, so these are all within it. */
	use_margin_of(1024);
	land_often(_metadata, &tracee, 50, 10, PTRACE_CONT);
}

/* perf's breakpoints raise no signal. On arm64 the kernel single-steps over each. */
TEST_F(exact, it_holds_across_perfs_hardware_breakpoints)
{
	struct tracee tracee = on_ruler(plain_ruler, instruction_context());
	struct perf_event_attr attr = {
		PERF_TYPE_BREAKPOINT, sizeof(attr), .exclude_kernel = 1,
		.bp_type = HW_BREAKPOINT_X, .bp_addr = tracee.pcs[2],
		.bp_len = BREAKPOINT_SKIP ? sizeof(uint64_t) : sizeof(BREAKPOINT),
	};
	int event = must(syscall(SYS_perf_event_open, &attr, tracee.pid, -1, -1, 0));
	uint32_t from = position(&tracee);
	uint64_t hits;

	use_margin_of(30);
	land_often(_metadata, &tracee, 40, 7, PTRACE_CONT);
	land(_metadata, &tracee, tracee.length - (position(&tracee) - from) % tracee.length,
	     PTRACE_CONT);
	must(read(event, &hits, sizeof(hits)));
	EXPECT_EQ((position(&tracee) - from) / tracee.length, hits);
}

#if defined(__x86_64__) || defined(__aarch64__)

#define UPROBE_TYPE	"/sys/bus/event_source/devices/uprobe/type"

FIXTURE_NEEDING(uprobes, have_instructions() && !access(UPROBE_TYPE, F_OK), "no uprobes")

/* Probes the ruler's addition, which the kernel cannot emulate. */
static int probe_ruler(const struct tracee *tracee)
{
	/* The file's header is on the page of its program headers, and its code as far on. */
	unsigned long base = getauxval(AT_PHDR) & -getpagesize();
	struct perf_event_attr attr = {
		read_number(UPROBE_TYPE), sizeof(attr), .uprobe_path = (uintptr_t)"/proc/self/exe",
		.probe_offset = tracee->pcs[tracee->length - 1] - base,
	};

	return must(syscall(SYS_perf_event_open, &attr, tracee->pid, -1, -1, 0));
}

TEST_F(uprobes, a_uprobe_is_a_breakpoint_like_any_other)
{
	struct pfarg_pmd_attr attr = {
		.reg_flags = PFM_REGFL_STOP, .reg_value = PFM_STOP_NEVER,
		.reg_breakpoint_events = 1,
	};
	struct tracee tracee = on_ruler(plain_ruler, instruction_context());
	int probe = probe_ruler(&tracee), late = 0;
	uint32_t first, last;
	uint64_t hits;

	/* If its breakpoint counts, and reaches the count, the stop can only come after it. */
	use_margin_of(100);
	place_of(&tracee, &first);
	for (int i = 0; i < 20; i++) {
		uint32_t from = position(&tracee);
		bool exact;

		arm(tracee.fd, -1);
		exact = go(tracee.pid, PTRACE_CONT, 0).si_code == PFM_TRAP_EXACT;
		ASSERT_EQ(1, position(&tracee) - from);
		ASSERT_EQ(!exact, overshoot_of(tracee.pid));
		late += !exact;
	}
	EXPECT_EQ(20 / tracee.length, late);

	must(pfm_write(tracee.fd, 0, PFM_RW_PMD_ATTR, &attr, sizeof(attr)));
	land_often(_metadata, &tracee, 40, 8, PTRACE_CONT);
	place_of(&tracee, &last);
	must(read(probe, &hits, sizeof(hits)));
	EXPECT_EQ(last - first, hits);
}

static void set_hardware_breakpoint(pid_t pid, unsigned long pc, bool on)
{
#ifdef X86
	must(ptrace(PTRACE_POKEUSER, pid, offsetof(struct user, u_debugreg[0]), pc));
	must(ptrace(PTRACE_POKEUSER, pid, offsetof(struct user, u_debugreg[7]), on));
#else
	/* After a header come the address, and the bits for four bytes, EL0 and "on". */
	uint64_t state[] = { 0, pc, 0xf << 5 | 2 << 1 | on };

	must(ptrace(PTRACE_SETREGSET, pid, NT_ARM_HW_BREAK,
		    &(struct iovec) { state, sizeof(state) }));
#endif
}

TEST_F(exact, the_tracers_hardware_breakpoints_are_not_lost)
{
	struct tracee tracee = on_ruler(plain_ruler, instruction_context());
	uint32_t from = position(&tracee), rounds;
	int hits = 0;

	use_margin_of(300);
	arm(tracee.fd, -20 * (long)tracee.length);
	for (;;) {
		siginfo_t info;

		set_hardware_breakpoint(tracee.pid, tracee.pcs[2], true);
		info = go(tracee.pid, PTRACE_CONT, 0);
		if (has_landed(info))
			break;
		ASSERT_EQ(TRAP_HWBKPT, info.si_code);
		ASSERT_EQ(2, place_of(&tracee, &rounds));
		set_hardware_breakpoint(tracee.pid, tracee.pcs[2], false);
		go(tracee.pid, PTRACE_SINGLESTEP, 0);
		hits++;
	}
	EXPECT_EQ(20, hits);
	EXPECT_EQ(20 * tracee.length, position(&tracee) - from);

	/* One that is off keeps its address in the register, and must stay silent. */
	set_hardware_breakpoint(tracee.pid, tracee.pcs[2], false);
	arm(tracee.fd, -50);
	EXPECT_EQ(PFM_TRAP_EXACT, go(tracee.pid, PTRACE_CONT, 0).si_code);
}

#endif

static void ruler_under_a_timer(void *unused)
{
	must(setitimer(ITIMER_REAL, &(struct itimerval) { { 0, 2000 }, { 0, 2000 } }, NULL));
	signal(SIGALRM, SIG_IGN);
	plain_ruler(NULL);
}

TEST_F(exact, it_holds_across_stops_for_signals)
{
	struct tracee tracee = on_ruler(ruler_under_a_timer, instruction_context());
	int alarms = 0;

	use_margin_of(3000);
	while (alarms < 10 && within(MANY)) {
		uint32_t from = position(&tracee);
		siginfo_t info;

		arm(tracee.fd, -2500);
		while (!has_landed(info = go(tracee.pid, PTRACE_CONT, 0)))
			alarms += info.si_signo == SIGALRM;
		ASSERT_EQ(PFM_TRAP_EXACT, info.si_code);
		ASSERT_EQ(2500, position(&tracee) - from);
	}
}

TEST_F(exact, the_stop_comes_before_a_signal_that_is_pending)
{
	struct tracee tracee = on_ruler(calling_ruler, instruction_context());
	struct pfarg_pmd_timed before;

	/* The system call is to be the last instruction, and the signal to come during it. */
	go(tracee.pid, PTRACE_SYSCALL, 0);
	go(tracee.pid, PTRACE_SYSCALL, 0);
	arm(tracee.fd, -(long)tracee.length);
	go(tracee.pid, PTRACE_SYSCALL, 0);
	must(kill(tracee.pid, SIGUSR1));

	EXPECT_EQ(PFM_TRAP_EXACT, go(tracee.pid, PTRACE_CONT, 0).si_code);
	before = read_timed(tracee.fd, 0, 0, 0);
	EXPECT_EQ(SIGUSR1, go(tracee.pid, PTRACE_CONT, 0).si_signo);
	EXPECT_EQ(before.reg_count, read_timed(tracee.fd, 0, 0, 0).reg_count);
}

static void sleep_in_a_loop(void *unused)
{
	for (;;)
		must(nanosleep(&(struct timespec) { 0, MSEC }, NULL));
}

TEST_F(exact, a_system_call_that_reaches_the_count_is_not_interrupted)
{
	pid_t pid = spawn_stopped(sleep_in_a_loop, NULL);
	int fd = instruction_context();
	uint64_t round;

	start_on_tracee(fd, pid);
	for (int i = 0; i < 4; i++)
		go(pid, PTRACE_SYSCALL, 0);
	round = -read_timed(fd, 0, 0, 0).reg_count;
	go(pid, PTRACE_SYSCALL, 0);
	go(pid, PTRACE_SYSCALL, 0);
	round += read_timed(fd, 0, 0, 0).reg_count;

	/* A call that was restarted would make a round longer. */
	use_margin_of(300);
	for (int i = 0; i < 5; i++) {
		uint64_t pc = PC(regs_of(pid)), began = now_ns();

		arm(fd, -round);
		ASSERT_EQ(PFM_TRAP_EXACT, go(pid, PTRACE_CONT, 0).si_code);
		EXPECT_EQ(pc, PC(regs_of(pid)));
		EXPECT_GE(now_ns() - began, MSEC);
	}
}

static void exit_with_signal(int number)
{
	_exit(number);
}

static void ruler_with_handlers(void *unused)
{
	signal(SIGUSR1, exit_with_signal);
	signal(SIGTRAP, exit_with_signal);
	plain_ruler(NULL);
}

TEST_F(exact, a_signal_can_be_injected_there_but_the_trap_is_never_delivered)
{
	struct tracee tracee = on_ruler(ruler_with_handlers, instruction_context());
	siginfo_t info;

	use_margin_of(0);
	land(_metadata, &tracee, 7, PTRACE_CONT);
	arm(tracee.fd, -7);
	ASSERT_EQ(PFM_TRAP_EXACT, go(tracee.pid, PTRACE_CONT, SIGTRAP).si_code);
	position(&tracee);

	info = go(tracee.pid, PTRACE_CONT, SIGUSR1);
	ASSERT_EQ(0, info.si_signo);
	EXPECT_EQ(W_EXITCODE(SIGUSR1, 0), info.si_status);
}

static void forge_a_stop(void *unused)
{
	siginfo_t info = { .si_signo = SIGTRAP, .si_code = PFM_TRAP_EXACT };

	must(syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), SIGTRAP, &info));
}

TEST_F(exact, the_pmd_gives_a_forged_stop_away)
{
	pid_t pid = spawn_stopped(forge_a_stop, NULL);
	int fd = instruction_context();

	start_on_tracee(fd, pid);
	arm(fd, -MILLION);
	ASSERT_TRUE(has_landed(go(pid, PTRACE_CONT, 0)));
	EXPECT_LT((int64_t)read_pmd(fd, 0), 0);
	EXPECT_EQ(SIGTRAP, WTERMSIG(go(pid, PTRACE_CONT, SIGTRAP).si_status));
}

static void move_to_and_fro(void *pid)
{
	for (int cpu = 0; ; cpu ^= 1) {
		pin(*(pid_t *)pid, cpu);
		usleep(300);
	}
}

/* A context with @count sets, whose PMDs 0 share a stop. The sets have these @flags. */
static int shared_context(int count, const uint32_t *flags)
{
	int fd = must(pfm_create(0, NULL, NULL, NULL, 0));

	for (int set = 0; set < count; set++) {
		struct pfarg_set_desc desc = { set, 0, flags[set], MSEC };

		must(pfm_create_sets(fd, 0, &desc, sizeof(desc)));
		must(write_pmc(fd, set, 0, event_code(INSTRUCTIONS, USER)));
		must(write_stop(fd, set, 0, PFM_REGFL_STOP_SHARED, PFM_STOP_NEVER));
	}
	return fd;
}

static bool has_second_pmu(void)
{
	struct pfarg_set_desc desc = { .set_flags = PFM_SETFL_PMU(1) };

	return !pfm_create_sets(clock_context(0), 0, &desc, sizeof(desc));
}

TEST_F_TIMEOUT(exact_smp, it_holds_across_migrations_and_types_of_core, HOURS)
{
	static const uint32_t flags[] = { PFM_SETFL_PMU(0), PFM_SETFL_PMU(1) };
	int nr_pmus = has_second_pmu() ? 2 : 1;
	struct tracee tracee = on_ruler(plain_ruler, shared_context(nr_pmus, flags));
	uint32_t from = position(&tracee);

	must(write_pmd(tracee.fd, 0, PFM_PMD_MIGRATIONS, 0));
	spawn(move_to_and_fro, &tracee.pid);

	use_margin_of(2000);
	while (read_pmd(tracee.fd, PFM_PMD_MIGRATIONS) < 30 && within(MANY))
		land(_metadata, &tracee, random_distance(14), PTRACE_CONT);
	for (int set = 0; set < nr_pmus; set++) {
		EXPECT_GT(read_timed(tracee.fd, 0, set, 0).reg_count, 0);
		from += read_timed(tracee.fd, 0, set, 0).reg_count;
	}
	EXPECT_EQ(from, position(&tracee));
}

static uint64_t turns_of(int fd, int set)
{
	struct pfarg_set_info info = { set };

	must(pfm_getinfo_sets(fd, 0, &info, sizeof(info)));
	return info.set_runs;
}

TEST_F(exact, shared_pmds_count_down_together_across_set_switches)
{
	static const uint32_t flags[] = {
		PFM_SETFL_TIME_SWITCH, PFM_SETFL_TIME_SWITCH, PFM_SETFL_TIME_SWITCH,
	};
	struct tracee tracee = on_ruler(plain_ruler, shared_context(3, flags));
	uint32_t from = position(&tracee);

	use_margin_of(2000);
	while (turns_of(tracee.fd, 2) < 10 && within(MANY))
		land(_metadata, &tracee, random_distance(20), PTRACE_CONT);
	for (int set = 0; set < 3; set++) {
		EXPECT_EQ(0, read_timed(tracee.fd, 0, set, 0).reg_value);
		from += read_timed(tracee.fd, 0, set, 0).reg_count;
	}
	EXPECT_EQ(from, position(&tracee));
}

TEST_F(exact, a_pmd_of_one_set_counts_only_in_its_turns)
{
	static const uint32_t flags[] = { PFM_SETFL_TIME_SWITCH, PFM_SETFL_TIME_SWITCH };
	int fd = shared_context(2, flags);
	struct tracee tracee;
	uint64_t total = 0;
	uint32_t from;

	must(write_stop(fd, 0, 0, 0, PFM_STOP_NEVER));
	must(write_pmd(fd, 1, 0, 0));
	tracee = on_ruler(plain_ruler, fd);
	from = position(&tracee);

	use_margin_of(2000);
	while (turns_of(fd, 1) < 10 && within(MANY)) {
		uint64_t distance = random_distance(14);

		arm(fd, -distance);
		ASSERT_EQ(PFM_TRAP_EXACT, go(tracee.pid, PTRACE_CONT, 0).si_code);
		total += distance;
		ASSERT_EQ(total, (uint32_t)(position(&tracee) - from -
					    read_timed(fd, 0, 1, 0).reg_count));
	}
}

TEST_F(exact, each_of_several_stops_comes_in_its_turn)
{
	struct tracee tracee = on_ruler(plain_ruler, instruction_context());
	uint32_t from = position(&tracee);
	int other = instruction_context();

	use_margin_of(100);
	start_on_tracee(other, tracee.pid);
	must(write_pmc(tracee.fd, 0, 1, event_code(INSTRUCTIONS, USER)));
	must(write_stop(tracee.fd, 0, 1, 0, -20001));
	arm(tracee.fd, -20002);
	arm(other, -20000);
	for (int i = 0; i < 3; i++) {
		ASSERT_EQ(PFM_TRAP_EXACT, go(tracee.pid, PTRACE_CONT, 0).si_code);
		EXPECT_EQ(20000 + i, position(&tracee) - from);
	}
}

TEST_F(exact, one_call_reads_and_arms)
{
	struct tracee tracee = on_ruler(plain_ruler, instruction_context());

	use_margin_of(0);
	program(tracee.fd, 0, 1, INSTRUCTIONS);
	land(_metadata, &tracee, 100, PTRACE_CONT);
	for (int i = 1; i < 5; i++) {
		struct pfarg_pmr pmds[] = { { 0, 0, PFM_REGFL_STOP, -100 }, { 1, 0, 0, -5 } };

		ASSERT_EQ(0, pfm_read(tracee.fd, PFM_READ_ARM, PFM_RW_PMD, pmds, sizeof(pmds)));
		EXPECT_EQ(0, pmds[0].reg_value);
		EXPECT_EQ(PFM_REGFL_STOP, pmds[0].reg_flags);
		EXPECT_EQ(100 * i, pmds[1].reg_value);
		ASSERT_EQ(PFM_TRAP_EXACT, go(tracee.pid, PTRACE_CONT, 0).si_code);
	}
}

TEST_F(exact, only_the_late_pmd_is_called_late_whichever_is_armed)
{
	static const uint32_t no_switching[2];

	set_margin(0);
	for (int set = 0; set < 2; set++) {
		int fd = shared_context(set + 1, no_switching);
		struct pfarg_pmr pmds[] = { { 0 }, { !set, set, PFM_REGFL_STOP, PFM_STOP_NEVER } };
		struct tracee tracee;
		siginfo_t info;

		must(write_stop(fd, 0, 0, 0, PFM_STOP_NEVER));
		must(write_pmc(fd, set, !set, event_code(INSTRUCTIONS, USER)));
		must(write_stop(fd, set, !set, 0, PFM_STOP_NEVER));
		tracee = on_ruler(plain_ruler, fd);
		arm(fd, -1000);
		info = go(tracee.pid, PTRACE_CONT, 0);
		ASSERT_EQ(0, pfm_read(fd, PFM_READ_ARM, PFM_RW_PMD, pmds, sizeof(pmds)));
		EXPECT_EQ(info.si_code == PFM_TRAP_INEXACT, !!(pmds[0].reg_flags & PFM_REGFL_LATE));
		EXPECT_EQ(0, pmds[1].reg_flags & PFM_REGFL_LATE);
	}
}

TEST_F(exact, a_record_that_is_used_again_loses_its_late_flag)
{
	struct pfarg_pmr pmd = { 0, 0, PFM_REGFL_STOP | PFM_REGFL_LATE, -100 };
	struct tracee tracee = on_ruler(plain_ruler, instruction_context());

	ASSERT_EQ(0, pfm_read(tracee.fd, PFM_READ_ARM, PFM_RW_PMD, &pmd, sizeof(pmd)));
	EXPECT_EQ(0, pmd.reg_flags & PFM_REGFL_LATE);
}

/* Return: whether the stopped tracee then runs on for a while with no stop. */
static bool runs_on(pid_t pid)
{
	resume(pid);
	usleep(20000);
	if (waitpid(pid, NULL, WNOHANG))
		return false;
	interrupt(pid);
	return true;
}

TEST_F(exact, a_stop_can_be_called_off)
{
	struct tracee tracee = on_ruler(plain_ruler, instruction_context());

	use_margin_of(100);
	arm(tracee.fd, 0);
	arm(tracee.fd, PFM_STOP_NEVER);
	EXPECT_TRUE(runs_on(tracee.pid));

	arm(tracee.fd, -5);
	must(stop(tracee.fd));
	EXPECT_TRUE(runs_on(tracee.pid));
	must(start(tracee.fd));
	EXPECT_FALSE(runs_on(tracee.pid));

	arm(tracee.fd, -5);
	must(write_pmd(tracee.fd, 0, 0, 0));
	EXPECT_TRUE(runs_on(tracee.pid));
}

static void land_as_nobody(void *_metadata)
{
	struct tracee tracee;

	become_nobody();
	must(write_text(MARGIN, "5") == -EACCES ? 0 : -1);
	tracee = on_ruler(plain_ruler, instruction_context());
	land_often(_metadata, &tracee, 5, 14, PTRACE_CONT);
}

TEST_F(exact, an_ordinary_user_can_have_stops_but_not_set_the_margin)
{
	use_margin_of(0);
	EXPECT_EQ(0, reap(spawn(land_as_nobody, _metadata)));
	EXPECT_EQ(-EINVAL, write_text(MARGIN, "-1"));
	EXPECT_EQ(-EINVAL, write_text(MARGIN, "1000001"));
	EXPECT_EQ(-EINVAL, write_text(MARGIN, "many"));
	EXPECT_EQ(0, write_text(MARGIN, "1000000\n"));
	EXPECT_EQ(MILLION, read_number(MARGIN));
}

TEST_F(pmu, stops_that_cannot_be_exact_are_refused)
{
	struct pfarg_pmd_attr attr = { .reg_flags = PFM_REGFL_STOP, .reg_value = -1 };
	struct pfarg_pmr in_guests = { 0, 0, PFM_REGFL_GUEST, event_code(CYCLES, USER) };
	struct pfarg_pmr only_shared = { 0, 0, PFM_REGFL_STOP_SHARED, -1 };
	int fd = counting_context(0, 2, CYCLES);

	EXPECT_EQ(-EINVAL, write_stop(counting_context(PFM_FL_FOLLOW, 1, CYCLES), 0, 0, 0, -1));
	EXPECT_EQ(-EINVAL,
		  write_stop(counting_context(PFM_FL_SYSTEM_WIDE, 1, CYCLES), 0, 0, 0, -1));
	EXPECT_EQ(-EINVAL, write_stop(fd, 0, PFM_PMD_TASK_CLOCK, 0, -1));
	EXPECT_EQ(-EINVAL, write_stop(fd, 0, 0, 0, 1));
	EXPECT_EQ(-EINVAL, write_stop(fd, 0, 0, PFM_REGFL_OVFL_NOTIFY, -1));
	EXPECT_EQ(-EINVAL, write_stop(fd, 0, 0, PFM_REGFL_RANDOM, -1));
	EXPECT_EQ(-EINVAL, pfm_write(fd, 0, PFM_RW_PMD, &only_shared, sizeof(only_shared)));

	attr.reg_short_reset = -100;
	EXPECT_EQ(-EINVAL, pfm_write(fd, 0, PFM_RW_PMD_ATTR, &attr, sizeof(attr)));
	attr.reg_short_reset = 0;
	attr.reg_breakpoint_events = 256;
	EXPECT_EQ(-EINVAL, pfm_write(fd, 0, PFM_RW_PMD_ATTR, &attr, sizeof(attr)));

	/* Whichever is written second is refused. */
	attr = (struct pfarg_pmd_attr) { 1, .reg_value = -1000, .reg_reset_pmds = { 1 } };
	must(pfm_write(fd, 0, PFM_RW_PMD_ATTR, &attr, sizeof(attr)));
	EXPECT_EQ(-EINVAL, write_stop(fd, 0, 0, 0, -1));
	must(write_pmd(fd, 0, 1, 0));
	must(write_stop(fd, 0, 0, 0, -1));
	EXPECT_EQ(-EINVAL, pfm_write(fd, 0, PFM_RW_PMD_ATTR, &attr, sizeof(attr)));

	/* The event and the flag can come in either order. */
	must(write_pmc(fd, 0, 1, event_code(CYCLES, USER | KERNEL)));
	EXPECT_EQ(-EINVAL, write_stop(fd, 0, 1, 0, -1));
	must(write_stop(fd, 0, 0, PFM_REGFL_STOP_SHARED, -1));
	EXPECT_EQ(-EINVAL, write_pmc(fd, 0, 0, event_code(CYCLES, USER | KERNEL)));
	EXPECT_EQ(-EINVAL, pfm_write(fd, 0, PFM_RW_PMC, &in_guests, sizeof(in_guests)));

	must(write_pmc(fd, 0, 1, event_code(CYCLES, USER)));
	EXPECT_EQ(-EINVAL, write_stop(fd, 0, 1, PFM_REGFL_STOP_SHARED, -1));
}

TEST_F(pmu, a_bad_record_arms_nothing)
{
	struct pfarg_pmr bad[] = {
		{ 0, 0, PFM_REGFL_STOP, 1 },
		{ 0, 0, PFM_REGFL_STOP | PFM_REGFL_OVFL_NOTIFY, -1 },
		{ 1, 0, PFM_REGFL_STOP, -1 },
		{ 0, 1, PFM_REGFL_STOP, -1 },
		{ 2 },
	};
	struct pfarg_pmr many[129] = {};
	int fd = stopping_context(event_code(CYCLES, USER));

	program(fd, 0, 1, CYCLES);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		struct pfarg_pmr pmds[] = { { 0, 0, PFM_REGFL_STOP, -7 }, bad[i] };

		EXPECT_EQ(-EINVAL, pfm_read(fd, PFM_READ_ARM, PFM_RW_PMD, pmds, sizeof(pmds)));
		EXPECT_EQ(PFM_STOP_NEVER, read_pmd(fd, 0));
	}
	EXPECT_EQ(-E2BIG, pfm_read(fd, PFM_READ_ARM, PFM_RW_PMD, many, sizeof(many)));
	EXPECT_EQ(-EINVAL, pfm_read(fd, PFM_READ_ARM, PFM_RW_PMC, many, sizeof(*many)));
	EXPECT_EQ(-EINVAL, pfm_read(fd, PFM_READ_ARM | PFM_READ_SNAPSHOT, PFM_RW_PMD, many,
				    sizeof(*many)));
}

TEST_F(pmu, arming_needs_a_ptrace_stop_even_while_masked)
{
	struct pfarg_pmr masking = { 1, 0, PFM_REGFL_OVFL_NOTIFY, -100000 };
	struct pfarg_pmr pmd = { 0, 0, PFM_REGFL_STOP, -1 };
	int fd = stopping_context(event_code(CYCLES, USER));
	pid_t pid = spawn_stopped(spin_forever, NULL);

	must(write_pmc(fd, 0, 1, event_code(CYCLES, USER)));
	must(pfm_write(fd, 0, PFM_RW_PMD, &masking, sizeof(masking)));
	start_on_tracee(fd, pid);
	resume(pid);
	ASSERT_EQ(PFM_MSG_OVFL, next_message(fd, 20000, NULL));
	EXPECT_EQ(-EBUSY, pfm_read(fd, PFM_READ_ARM, PFM_RW_PMD, &pmd, sizeof(pmd)));
	interrupt(pid);
	let_go(pid);
	EXPECT_EQ(-EPERM, pfm_read(fd, PFM_READ_ARM, PFM_RW_PMD, &pmd, sizeof(pmd)));
}

TEST_HARNESS_MAIN

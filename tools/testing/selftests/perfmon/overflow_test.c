// SPDX-License-Identifier: GPL-2.0
/* What an overflow does without a format: messages, signals, masking and resets. */

#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "sampling.h"

#define QUEUE_LENGTH	8

static int overflowed_context(int flags, struct pfarg_pmd_attr attr)
{
	int fd = arm(new_context(flags), attr);

	start_on_self(fd);
	spin_until(is_masked(fd));
	return fd;
}

static void *overflow_here(void *arg)
{
	int *fd = arg;

	start_on_self(*fd);
	spin_until(is_masked(*fd));
	return (void *)(long)gettid();
}

TEST_F(source, message_says_who_where_and_which)
{
	int fd = arm(new_context(0), once(variant->pmd, PERIOD));
	struct pfarg_msg msg;
	pthread_t thread;
	void *tid;

	pin(0, nr_cpus() - 1);
	EXPECT_FALSE(is_readable(fd, 0));
	ASSERT_EQ(0, pthread_create(&thread, NULL, overflow_here, &fd));
	ASSERT_EQ(0, pthread_join(thread, &tid));

	ASSERT_EQ(PFM_MSG_OVFL, next_message(fd, 0, &msg));
	EXPECT_EQ(getpid(), msg.msg_ovfl_pid);
	EXPECT_EQ((long)tid, msg.msg_ovfl_tid);
	EXPECT_EQ(0, msg.msg_active_set);
	EXPECT_EQ(nr_cpus() - 1, msg.msg_ovfl_cpu);
	EXPECT_TRUE(msg.msg_ovfl_ip && !is_kernel_address(msg.msg_ovfl_ip));
	EXPECT_TRUE(is_only_bit(msg.msg_ovfl_pmds, variant->pmd));
	/* A thread that monitored itself leaves no end message. */
	EXPECT_FALSE(is_readable(fd, 0));
}

static void on_alarm(int signal) {}

TEST_F(source, read_takes_one_whole_message_or_none)
{
	int fd = overflowed_context(0, once(variant->pmd, PERIOD));
	struct sigaction action = { .sa_handler = on_alarm };
	struct pfarg_msg msgs[2];

	EXPECT_EQ(-1, read(fd, msgs, sizeof(*msgs) - 1));
	EXPECT_EQ(EINVAL, errno);
	EXPECT_EQ(-1, read(fd, (void *)loop, sizeof(*msgs)));
	EXPECT_EQ(EFAULT, errno);
	EXPECT_EQ(sizeof(*msgs), read(fd, msgs, sizeof(msgs)));

	sigaction(SIGALRM, &action, NULL);
	ualarm(20000, 20000);
	EXPECT_EQ(-1, read(fd, msgs, sizeof(*msgs)));
	EXPECT_EQ(EINTR, errno);
	ualarm(0, 0);

	fcntl(fd, F_SETFL, O_NONBLOCK);
	EXPECT_EQ(-1, read(fd, msgs, sizeof(*msgs)));
	EXPECT_EQ(EAGAIN, errno);
}

TEST_F(source, masking_freezes_every_counter_until_restart)
{
	int fd = arm(new_context(0), once(variant->pmd, PERIOD));
	struct pfarg_set_info info = {};
	uint64_t value, switches;

	must(write_pmd(fd, 0, PFM_PMD_CONTEXT_SWITCHES, 0));
	EXPECT_EQ(-EBUSY, restart(fd));
	must(pfm_attach(fd, 0, gettid()));
	EXPECT_EQ(-EBUSY, restart(fd));
	must(start(fd));
	spin_until(is_masked(fd));

	value = read_pmd(fd, variant->pmd);
	switches = read_pmd(fd, PFM_PMD_CONTEXT_SWITCHES);
	/* Neither of these is a restart. */
	EXPECT_EQ(0, stop(fd));
	EXPECT_EQ(0, start(fd));
	loop(MILLION);
	leave_cpu();
	EXPECT_EQ(value, read_pmd(fd, variant->pmd));
	EXPECT_EQ(switches, read_pmd(fd, PFM_PMD_CONTEXT_SWITCHES));
	ASSERT_EQ(0, pfm_getinfo_sets(fd, 0, &info, sizeof(info)));
	EXPECT_TRUE(is_only_bit(info.set_ovfl_pmds, variant->pmd));

	ASSERT_EQ(0, restart(fd));
	EXPECT_EQ(-EBUSY, restart(fd));
	spin_until(read_pmd(fd, variant->pmd) > -NEVER + PERIOD);
	EXPECT_EQ(-NEVER, read_attr(fd, 0, variant->pmd).reg_last_value);
	ASSERT_EQ(0, pfm_getinfo_sets(fd, 0, &info, sizeof(info)));
	EXPECT_EQ(0, info.set_ovfl_pmds[variant->pmd / 64]);
}

TEST_F(source, overflow_masks_in_silence_unless_asked_to_notify)
{
	int fd = overflowed_context(0, every(variant->pmd, PERIOD));

	EXPECT_FALSE(is_readable(fd, 0));
}

TEST_F(source, writing_a_pmd_cancels_its_long_reset)
{
	int fd = overflowed_context(0, once(variant->pmd, PERIOD));

	must(write_pmd(fd, 0, variant->pmd, 42));
	must(stop(fd));
	ASSERT_EQ(0, restart(fd));
	EXPECT_EQ(42, read_pmd(fd, variant->pmd));
}

TEST_F(source, restart_resets_the_named_pmds_and_no_others)
{
	struct pfarg_pmd_attr attr = once(variant->pmd, PERIOD);
	struct pfarg_pmd_attr named = {
		.reg_num = PFM_PMD_PAGE_FAULTS, .reg_long_reset = 7000, .reg_short_reset = 9000
	};
	struct pfarg_pmd_attr other = named;
	int fd;

	other.reg_num = PFM_PMD_MIGRATIONS;
	set_bit_in(attr.reg_reset_pmds, named.reg_num);
	fd = overflowed_context(0, attr);
	must(stop(fd));
	must(write_attr(fd, named));
	must(write_attr(fd, other));

	ASSERT_EQ(0, restart(fd));
	EXPECT_EQ(-NEVER, read_pmd(fd, variant->pmd));
	EXPECT_EQ(7000, read_pmd(fd, named.reg_num));
	EXPECT_EQ(0, read_pmd(fd, other.reg_num));
	/* The count of events takes no notice of resets. */
	EXPECT_BETWEEN(PERIOD, read_timed(fd, 0, 0, variant->pmd).reg_count, NEVER / 2);
	EXPECT_EQ(0, read_timed(fd, 0, 0, named.reg_num).reg_count);
}

/* The bits that were subtracted from the long reset in any of many restarts. */
static uint64_t random_bits(int pmd, int flags, uint64_t mask)
{
	struct pfarg_pmd_attr attr = notifying(pmd, PERIOD / 8);
	uint64_t seen = 0;
	int fd;

	attr.reg_flags |= flags;
	attr.reg_random_mask = mask;
	fd = overflowed_context(PFM_FL_OVFL_NO_MSG, attr);
	for (int i = 0; i < 40; i++) {
		must(restart(fd));
		seen |= attr.reg_long_reset - read_attr(fd, 0, pmd).reg_last_value;
		spin_until(is_masked(fd));
	}
	close(fd);
	return seen;
}

TEST_F(source, random_resets_use_the_bits_of_the_mask)
{
	EXPECT_EQ(0xf0f, random_bits(variant->pmd, PFM_REGFL_RANDOM, 0xf0f));
	EXPECT_EQ(0, random_bits(variant->pmd, 0, 0xf0f));
}

TEST_F(source, full_queue_counts_what_it_drops_and_attach_empties_it)
{
	int fd = overflowed_context(0, notifying(variant->pmd, PERIOD)), messages = 0;

	for (int i = 1; i < QUEUE_LENGTH + 3; i++) {
		ASSERT_EQ(0, restart(fd));
		spin_until(is_masked(fd));
	}
	EXPECT_EQ(3, read_status(fd).lost);
	while (next_message(fd, 0, NULL))
		messages++;
	EXPECT_EQ(QUEUE_LENGTH, messages);

	ASSERT_EQ(0, restart(fd));
	spin_until(is_readable(fd, 0));
	must(detach(fd));
	EXPECT_TRUE(is_readable(fd, 0));
	must(pfm_attach(fd, 0, gettid()));
	EXPECT_FALSE(is_readable(fd, 0));
	EXPECT_FALSE(is_masked(fd));
}

TEST_F(source, end_follows_a_full_queue)
{
	int fd = arm(new_context(0), notifying(variant->pmd, PERIOD));
	struct pfarg_msg msg, end = { .type = PFM_MSG_END };
	pid_t child = launch(fd, spin_forever, NULL);

	while (!read_status(fd).lost && within(100)) {
		sleep_until(is_masked(fd));
		/* Its thread runs, and nobody traces it. */
		EXPECT_EQ(-PERIOD, read_attr(fd, 0, variant->pmd).reg_last_value);
		ASSERT_EQ(0, restart(fd));
	}
	sleep_until(is_masked(fd));
	kill_and_reap(child);

	EXPECT_EQ(-EBUSY, restart(fd));
	for (int i = 0; i < QUEUE_LENGTH; i++)
		EXPECT_EQ(PFM_MSG_OVFL, next_message(fd, 0, NULL));
	ASSERT_EQ(PFM_MSG_END, next_message(fd, 0, &msg));
	EXPECT_EQ(0, memcmp(&msg, &end, sizeof(msg)));
	EXPECT_FALSE(is_readable(fd, 0));
}

static struct {
	int count, fd, code, message;
	pid_t tid;
} caught;

static void on_signal(int signal, siginfo_t *info, void *unused)
{
	caught.fd = info->si_fd;
	caught.code = info->si_code;
	caught.tid = gettid();
	if (signal != SIGIO)
		caught.message = next_message(info->si_fd, 0, NULL);
	poke(caught.count, caught.count + 1);
}

static void catch(int signal)
{
	struct sigaction action = {
		.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART
	};

	must(sigaction(signal, &action, NULL));
}

TEST_F(source, no_msg_still_signals_and_needs_a_restart)
{
	int fd = arm(new_context(PFM_FL_OVFL_NO_MSG), once(variant->pmd, PERIOD));

	catch(SIGIO);
	ask_for_signals(fd);
	start_on_self(fd);
	spin_until(peek(caught.count));
	EXPECT_FALSE(is_readable(fd, 0));
	EXPECT_EQ(0, read_status(fd).lost);
	EXPECT_EQ(0, restart(fd));
	EXPECT_EQ(1, caught.count);
}

TEST_F(source, chosen_signal_names_the_descriptor_and_finds_the_message)
{
	int fd = arm(new_context(0), once(variant->pmd, PERIOD));
	pid_t child;

	catch(SIGRTMIN);
	must(fcntl(fd, F_SETSIG, SIGRTMIN));
	ask_for_signals(fd);
	child = launch(fd, spin_forever, NULL);
	sleep_until(peek(caught.count));
	EXPECT_EQ(fd, caught.fd);
	EXPECT_EQ(POLL_IN, caught.code);
	EXPECT_EQ(PFM_MSG_OVFL, caught.message);

	kill_and_reap(child);
	EXPECT_EQ(2, peek(caught.count));
	EXPECT_EQ(PFM_MSG_END, caught.message);
}

static void *take_own_signals(void *arg)
{
	struct f_owner_ex owner = { F_OWNER_TID, gettid() };
	int fd = *(int *)arg;
	long strays = 0;

	ask_for_signals(fd);
	must(fcntl(fd, F_SETSIG, SIGRTMIN));
	must(fcntl(fd, F_SETOWN_EX, &owner));
	start_on_self(fd);
	for (int i = 1; i <= 20; i++) {
		spin_until(peek(caught.count) == i);
		strays += caught.tid != gettid() || caught.message != PFM_MSG_OVFL;
		if (i < 20)
			must(restart(fd));
	}
	return (void *)strays;
}

TEST_F(source, each_signal_goes_to_the_chosen_thread)
{
	int fd = arm(new_context(0), notifying(variant->pmd, PERIOD));
	pthread_t thread;
	void *strays;

	catch(SIGRTMIN);
	ASSERT_EQ(0, pthread_create(&thread, NULL, take_own_signals, &fd));
	ASSERT_EQ(0, pthread_join(thread, &strays));
	EXPECT_EQ(0, (long)strays);
}

TEST(blocking_needs_somebody_else_to_restart)
{
	EXPECT_EQ(-EINVAL, pfm_attach(new_context(PFM_FL_NOTIFY_BLOCK), 0, gettid()));
	EXPECT_EQ(-EINVAL,
		  pfm_create(PFM_FL_NOTIFY_BLOCK | PFM_FL_SYSTEM_WIDE, NULL, NULL, NULL, 0));
}

TEST(only_the_clock_among_software_counters_notifies)
{
	EXPECT_EQ(-EINVAL, write_attr(new_context(0), notifying(PFM_PMD_PAGE_FAULTS, 1)));
}

static unsigned long *progress;

static void step(int unused)
{
	poke(*progress, *progress + 1);
}

static void make_progress(void *unused)
{
	for (;;)
		step(0);
}

static bool stands_still(void)
{
	unsigned long before = peek(*progress);

	usleep(20000);
	return peek(*progress) == before;
}

static bool is_asleep(pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	return strstr(read_text(path), ") S ");
}

/* A child that an overflow holds. SIGUSR1 would make it take a step. */
static pid_t blocked_child(int pmd, int *fd)
{
	pid_t child;

	progress = shared_memory(sizeof(*progress));
	signal(SIGUSR1, step);
	child = spawn_stopped(make_progress, NULL);
	/* Made now, so that the child has no descriptor of it. */
	*fd = arm(new_context(PFM_FL_NOTIFY_BLOCK), once(pmd, PERIOD));
	must(pfm_attach(*fd, 0, child));
	must(start(*fd));
	let_go(child);
	must(next_message(*fd, PATIENCE_MS, NULL) == PFM_MSG_OVFL ? 0 : -ENOMSG);
	sleep_until(is_asleep(child));
	return child;
}

TEST_F(source, blocked_thread_runs_nothing_until_restart)
{
	int fd, status;
	pid_t child = blocked_child(variant->pmd, &fd);
	unsigned long before = peek(*progress);

	kill(child, SIGUSR1);
	kill(child, SIGSTOP);
	ASSERT_EQ(child, waitpid(child, &status, WUNTRACED));
	kill(child, SIGCONT);
	EXPECT_TRUE(stands_still());
	EXPECT_EQ(before, peek(*progress));

	ASSERT_EQ(0, restart(fd));
	sleep_until(peek(*progress) > before + 1);
	kill_and_reap(child);
}

TEST_F(source, time_that_is_spent_masked_is_missed)
{
	int fd = arm(new_context(0), once(variant->pmd, PERIOD));
	struct pfarg_pmr plain = { .reg_num = variant->pmd };
	struct pfarg_pmd_timed masked, after;

	must(write_pmd(fd, 0, PFM_PMD_PAGE_FAULTS, 0));
	start_on_self(fd);
	spin_until(is_masked(fd));
	spin_for(10 * MSEC);
	masked = read_timed(fd, 0, 0, variant->pmd);
	EXPECT_EQ(PFM_REGFL_INCOMPLETE, masked.reg_flags);
	EXPECT_GE(masked.reg_time_missed, 9 * MSEC);

	/* Time asleep is nobody's. */
	usleep(500000);
	must(restart(fd));
	spin_for(MSEC);
	must(stop(fd));
	after = read_timed(fd, 0, 0, variant->pmd);
	EXPECT_BETWEEN(masked.reg_time_missed, after.reg_time_missed,
		       masked.reg_time_missed + 400 * MSEC);
	EXPECT_EQ(after.reg_time_enabled, after.reg_time_counted + after.reg_time_missed);
	EXPECT_EQ(after.reg_time_missed, read_status(fd).time_missed);
	EXPECT_EQ(PFM_REGFL_INCOMPLETE, read_timed(fd, 0, 0, PFM_PMD_PAGE_FAULTS).reg_flags);
	must(pfm_read(fd, 0, PFM_RW_PMD, &plain, sizeof(plain)));
	EXPECT_EQ(PFM_REGFL_INCOMPLETE, plain.reg_flags);

	must(write_pmd(fd, 0, variant->pmd, 0));
	must(start(fd));
	spin_for(MSEC);
	EXPECT_EQ(0, read_timed(fd, 0, 0, variant->pmd).reg_flags);
}

TEST_F(pmu, blocked_thread_misses_nothing_in_user_mode)
{
	int fd;
	pid_t child = blocked_child(0, &fd);

	EXPECT_EQ(0, read_timed(fd, 0, 0, 0).reg_flags);
	kill_and_reap(child);
}

TEST_F(source, close_releases_a_blocked_thread)
{
	int fd;
	pid_t child = blocked_child(variant->pmd, &fd);

	EXPECT_TRUE(stands_still());
	close(fd);
	sleep_until(!stands_still());
	kill_and_reap(child);
}

TEST_F(source, blocked_thread_can_be_killed)
{
	int fd;
	pid_t child = blocked_child(variant->pmd, &fd);

	kill(child, SIGTERM);
	EXPECT_EQ(SIGTERM, WTERMSIG(reap(child)));
	EXPECT_EQ(PFM_MSG_END, next_message(fd, 0, NULL));
}

static void work_briefly(void *arg)
{
	struct timespec tick;

	/* Without high-resolution timers, the clock overflows only on a tick. */
	must(clock_getres(CLOCK_MONOTONIC, &tick));
	loop(2 + (2000 + tick.tv_nsec / 40 * 2) * (long)arg);
}

/* The kernel's own checks judge most of this. */
TEST_F(source, shortest_one_shot_races_restart_close_and_exit)
{
	uint64_t period = shortest_period(variant->pmd);
	int restarts = 0;

	for (long round = 0; round < 60; round++) {
		pid_t child = spawn_stopped(work_briefly, (void *)round);
		int fd = new_context(round & 1 ? PFM_FL_NOTIFY_BLOCK : 0);

		arm(fd, notifying(variant->pmd, period));
		must(pfm_attach(fd, 0, child));
		must(start(fd));
		let_go(child);
		for (int i = 0; i < round % 7; i++) {
			int message = next_message(fd, PATIENCE_MS, NULL), err;

			ASSERT_NE(0, message);
			if (round % 3 == 0 && i == round % 7 - 1)
				kill(child, SIGKILL);
			err = restart(fd);
			ASSERT_TRUE(!err || err == -EBUSY);
			restarts += !err;
			if (message == PFM_MSG_END)
				break;
		}
		close(fd);
		reap(child);
	}
	EXPECT_GT(restarts, 0);
}

static long times_preempted(void)
{
	struct rusage usage;

	must(getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nivcsw;
}

TEST_F(exact, overflow_comes_on_the_last_instruction_of_its_period)
{
	int fd = arm_event(new_context(0), once(0, PERIOD), INSTRUCTIONS, USER);
	long before = times_preempted();
	struct pfarg_msg msg;

	program(fd, 0, 1, INSTRUCTIONS);
	start_on_self(fd);
	loop(2 * PERIOD);
	ASSERT_EQ(PFM_MSG_OVFL, next_message(fd, 0, &msg));
	EXPECT_TRUE(is_in_loop(msg.msg_ovfl_ip));
	EXPECT_LE(read_pmd(fd, 0), lateness() + slack(PERIOD));
	/* A switch cuts the skid short, or has x86 armed again for its least period. */
	if (times_preempted() == before)
		EXPECT_COUNT(PERIOD + skid(), read_pmd(fd, 1));
	else
		EXPECT_BETWEEN(PERIOD - slack(PERIOD), read_pmd(fd, 1),
			       PERIOD + lateness() + slack(PERIOD));
}

TEST_F(exact, pmds_that_overflow_together_share_a_message)
{
	int fd = arm_event(new_context(0), once(0, PERIOD), INSTRUCTIONS, USER);
	struct pfarg_msg msg;

	arm_event(fd, every(1, PERIOD), INSTRUCTIONS, USER);
	start_on_self(fd);
	loop(2 * PERIOD);
	ASSERT_EQ(PFM_MSG_OVFL, next_message(fd, 0, &msg));
	EXPECT_EQ(0x3, msg.msg_ovfl_pmds[0]);
	EXPECT_FALSE(is_readable(fd, 0));
}

/*
 * A program that samples itself by signal execs itself over and over, each time
 * a little nearer to or further from the next overflow. A SIGIO that reached
 * the new program before its handler was in place would kill it.
 */
#define EXECS		1000
#define EXEC_FD		100
#define EXEC_STATE	"PERFMON_TEST_EXECS"

static void restart_exec_fd(int unused)
{
	restart(EXEC_FD);
}

static void sample_and_exec(int left)
{
	static const uint64_t period = PERIOD / 5;
	uint64_t count = read_timed(EXEC_FD, 0, 0, CLOCK).reg_count;
	char state[64];

	must(fcntl(EXEC_FD, F_GETFL) & O_ASYNC ? -EEXIST : 0);
	if (!left)
		_exit(0);

	restart(EXEC_FD);
	spin_until(read_timed(EXEC_FD, 0, 0, CLOCK).reg_count > count);
	snprintf(state, sizeof(state), EXEC_STATE "=%d", left - 1);
	signal(SIGIO, restart_exec_fd);
	ask_for_signals(EXEC_FD);
	/* Each restart leaves the handler time to return. */
	must(write_attr(EXEC_FD, (struct pfarg_pmd_attr) {
		.reg_num = CLOCK, .reg_flags = PFM_REGFL_OVFL_NOTIFY,
		.reg_value = -(period * (1 + left % 50) / 25), .reg_long_reset = -10 * period,
	}));
	restart(EXEC_FD);
	must(execle("/proc/self/exe", "overflow_test", NULL, (char *[]){ state, NULL }));
}

static void begin_execs(void *unused)
{
	must(dup2(clock_context(PFM_FL_OVFL_NO_MSG), EXEC_FD));
	start_on_self(EXEC_FD);
	sample_and_exec(EXECS);
}

TEST(no_signal_reaches_the_program_after_an_exec)
{
	EXPECT_EQ(0, reap(spawn(begin_execs, NULL)));
}

/* The counter still holds the last count, and must not just go on from that. */
TEST_F(exact, a_period_that_is_written_while_stopped_reaches_the_counter)
{
	int fd = counting_context(0, 1, INSTRUCTIONS);

	/* The first start has to lease the counter, and a later one does not. */
	start_on_self(fd);
	must(stop(fd));
	read_pmd(fd, 0);
	must(start(fd));
	must(stop(fd));
	must(write_pmd(fd, 0, 0, -MILLION));
	must(start(fd));
	loop(2 * MILLION);
	/* The overflow has masked the context, and so ended the count. */
	EXPECT_LE(read_pmd(fd, 0), lateness() + slack(MILLION));
}

int main(int argc, char **argv)
{
	const char *execs_left = getenv(EXEC_STATE);

	if (execs_left)
		sample_and_exec(atoi(execs_left));
	return test_harness_run(argc, argv);
}

// SPDX-License-Identifier: GPL-2.0
/* Contexts through fork, exec, exit, close, CPU hotplug and suspend. */

#include <fcntl.h>
#include <pthread.h>
#include <sys/ptrace.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "fixtures.h"

#define CLOCK		PFM_PMD_TASK_CLOCK
#define SUID_DUMPABLE	"/proc/sys/fs/suid_dumpable"
/* How long this program runs when it is executed as the workload. */
#define WORK		(50 * MSEC)

static void work(void *unused)
{
	spin_for(WORK);
}

static int watch(pid_t tracee, int state)
{
	int fd = clock_context(0);

	must(pfm_attach(fd, 0, tracee));
	must(pfm_set_state(fd, 0, state));
	let_go(tracee);
	return fd;
}

TEST(exit_detaches_keeps_the_counts_and_sends_one_end_message)
{
	pid_t target = spawn_stopped(work, NULL);
	int fd = watch(target, PFM_ST_START);
	struct pfarg_msg msg, end = { .type = PFM_MSG_END };

	/* This blocks until then. */
	ASSERT_EQ(sizeof(msg), read(fd, &msg, sizeof(msg)));
	EXPECT_EQ(0, memcmp(&end, &msg, sizeof(msg)));
	EXPECT_EQ(0, next_message(fd, 0, NULL));
	EXPECT_EQ(0, reap(target));
	EXPECT_EQ(0, read_status(fd).flags);
	EXPECT_GE(read_pmd(fd, CLOCK), WORK * 9 / 10);
	EXPECT_EQ(0, read_timed(fd, 0, 0, CLOCK).reg_flags);
}

TEST(an_end_message_survives_a_bad_buffer_but_not_an_attach)
{
	pid_t target = spawn_stopped(sleep_forever, NULL);
	int fd = watch(target, PFM_ST_START);
	void *read_only = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	kill_and_reap(target);
	EXPECT_EQ(-1, read(fd, read_only, sizeof(struct pfarg_msg)));
	EXPECT_EQ(EFAULT, errno);
	EXPECT_EQ(PFM_MSG_END, next_message(fd, 0, NULL));

	target = spawn_stopped(sleep_forever, NULL);
	ASSERT_EQ(0, pfm_attach(fd, 0, target));
	kill_and_reap(target);
	ASSERT_EQ(0, pfm_attach(fd, 0, gettid()));
	EXPECT_EQ(0, next_message(fd, 0, NULL));
}

static void monitor_self(void *fd)
{
	start_on_self((intptr_t)fd);
	work(NULL);
}

TEST(a_self_monitor_exits_without_a_message)
{
	int fd = clock_context(0);

	EXPECT_EQ(0, reap(spawn(monitor_self, (void *)(intptr_t)fd)));
	EXPECT_EQ(0, next_message(fd, 0, NULL));
	EXPECT_GE(read_pmd(fd, CLOCK), WORK * 9 / 10);
}

static void work_and_close(void *fd)
{
	work(NULL);
	close((intptr_t)fd);
}

TEST(a_child_has_the_descriptor_but_not_the_monitoring)
{
	uint64_t began = now_ns(), counted;
	int fd = clock_context(0);

	/* On one CPU, the child's time and ours cannot overlap. */
	pin(0, 0);
	start_on_self(fd);
	EXPECT_EQ(0, reap(spawn(work_and_close, (void *)(intptr_t)fd)));
	counted = read_pmd(fd, CLOCK);
	EXPECT_LE(counted, now_ns() - began - WORK * 9 / 10);
	EXPECT_EQ(PFM_STATUS_ATTACHED | PFM_STATUS_STARTED, read_status(fd).flags);
}

TEST_F(pmu, close_takes_the_context_off_a_running_thread)
{
	long free = read_number(SYSFS "pmu_desc/counters_free");
	pid_t target = spawn_stopped(spin_forever, NULL);

	pin(target, nr_cpus() - 1);
	for (int round = 0; round < 20; round++) {
		/* Each fits only if the one before has gone. */
		int fd = counting_context(0, free, CYCLES);

		ASSERT_EQ(0, pfm_attach(fd, 0, target));
		ASSERT_EQ(0, start(fd));
		resume(target);
		usleep(1000);
		close(fd);
		interrupt(target);
	}
	kill_and_reap(target);
}

static void exec_work(void *path)
{
	execl(path, "work", NULL);
	abort();
}

static void work_then_exec(void *exec_time)
{
	work(NULL);
	*(uint64_t *)exec_time = now_ns();
	exec_work("/proc/self/exe");
}

TEST(start_on_exec_counts_the_new_program_only)
{
	uint64_t *exec_time = shared_memory(sizeof(*exec_time));
	pid_t target = spawn_stopped(work_then_exec, exec_time);
	struct pfarg_pmd_timed clock;
	int fd = watch(target, PFM_ST_START_ON_EXEC);

	EXPECT_EQ(0, reap(target));
	clock = read_timed(fd, 0, 0, CLOCK);
	EXPECT_BETWEEN(WORK * 9 / 10, clock.reg_value, clock.reg_timestamp - *exec_time);
}

/* A copy of this program that an ordinary user runs, perhaps from a second thread. */
FIXTURE(exec) {
	char path[32];
	char suid_dumpable[8];
};

FIXTURE_VARIANT(exec) {
	mode_t mode;
	bool from_thread;
	const char *suid_dumpable;
};

FIXTURE_VARIANT_ADD(exec, plain) { 0755, false, "0" };
FIXTURE_VARIANT_ADD(exec, plain_from_thread) { 0755, true, "0" };
FIXTURE_VARIANT_ADD(exec, setuid) { 04755, false, "0" };
FIXTURE_VARIANT_ADD(exec, setuid_from_thread) { 04755, true, "0" };
FIXTURE_VARIANT_ADD(exec, setuid_yet_dumpable) { 04755, false, "1" };
FIXTURE_VARIANT_ADD(exec, unreadable) { 0711, false, "0" };

FIXTURE_SETUP(exec)
{
	int from = must(open("/proc/self/exe", O_RDONLY)), to;

	sprintf(self->path, "/tmp/perfmon-work-XXXXXX");
	to = must(mkstemp(self->path));
	while (must(sendfile(to, from, NULL, 1 << 20)))
		;
	must(fchmod(to, variant->mode));
	close(to);

	snprintf(self->suid_dumpable, sizeof(self->suid_dumpable), "%ld",
		 read_number(SUID_DUMPABLE));
	must(write_text(SUID_DUMPABLE, variant->suid_dumpable));
}

FIXTURE_TEARDOWN_PARENT(exec)
{
	unlink(self->path);
	write_text(SUID_DUMPABLE, self->suid_dumpable);
}

struct launch {
	char *path;
	bool from_thread;
	pid_t tid;
	bool go;
};

static void *wait_then_exec(void *arg)
{
	struct launch *launch = arg;

	__atomic_store_n(&launch->tid, gettid(), __ATOMIC_RELEASE);
	while (!__atomic_load_n(&launch->go, __ATOMIC_ACQUIRE))
		usleep(1000);
	spin_for(MSEC);
	exec_work(launch->path);
	return NULL;
}

static void launch_from_some_thread(void *arg)
{
	struct launch *launch = arg;
	pthread_t thread;

	if (!launch->from_thread)
		wait_then_exec(launch);
	must(-pthread_create(&thread, NULL, wait_then_exec, launch));
	sleep_forever(NULL);
}

TEST_F(exec, ends_monitoring_only_if_it_gains_privilege)
{
	struct launch *launch = shared_memory(sizeof(*launch));
	bool secure = variant->mode != 0755;
	struct pfarg_pmd_timed clock;
	int fd = clock_context(0);
	pid_t target;

	become_nobody();
	launch->path = self->path;
	launch->from_thread = variant->from_thread;
	target = spawn(launch_from_some_thread, launch);
	while (!__atomic_load_n(&launch->tid, __ATOMIC_ACQUIRE))
		usleep(1000);

	ASSERT_EQ(0, ptrace(PTRACE_SEIZE, launch->tid, NULL, NULL));
	interrupt(launch->tid);
	ASSERT_EQ(0, pfm_attach(fd, 0, launch->tid));
	ASSERT_EQ(0, start(fd));
	let_go(launch->tid);
	__atomic_store_n(&launch->go, true, __ATOMIC_RELEASE);

	ASSERT_EQ(PFM_MSG_END, next_message(fd, 20000, NULL));
	/* The workload's status says whether it ran as root. */
	EXPECT_EQ(!!(variant->mode & S_ISUID), WEXITSTATUS(reap(target)));
	clock = read_timed(fd, 0, 0, CLOCK);
	EXPECT_EQ(secure ? PFM_STATUS_SECURE_EXEC : 0, read_status(fd).flags);
	EXPECT_EQ(secure ? PFM_REGFL_INCOMPLETE : 0, clock.reg_flags);
	EXPECT_GE(clock.reg_value, secure ? MSEC / 2 : WORK * 9 / 10);
	/* The last count was taken before the workload began. */
	if (secure)
		EXPECT_LE(clock.reg_timestamp + WORK * 9 / 10, now_ns());
}

TEST_F(smp, a_cpu_context_ends_when_its_cpu_goes_offline)
{
	int fd = clock_context(PFM_FL_SYSTEM_WIDE), late = clock_context(PFM_FL_SYSTEM_WIDE);
	struct pfarg_set_desc set = {};
	int attach_offline;

	if (have_pmu())
		program(fd, 0, 0, CYCLES);
	ASSERT_EQ(0, pfm_attach(fd, 0, 1));
	ASSERT_EQ(0, start(fd));
	ASSERT_EQ(0, write_text(CPU1_ONLINE, "0"));
	attach_offline = pfm_attach(late, 0, 1);
	ASSERT_EQ(0, write_text(CPU1_ONLINE, "1"));

	EXPECT_EQ(-ENODEV, attach_offline);
	EXPECT_EQ(PFM_MSG_END, next_message(fd, 0, NULL));
	EXPECT_EQ(PFM_STATUS_CPU_OFFLINE, read_status(fd).flags);
	EXPECT_EQ(PFM_REGFL_INCOMPLETE, read_timed(fd, 0, 0, CLOCK).reg_flags);

	/* The count is short until it is written, whatever else begins again. */
	EXPECT_EQ(0, pfm_create_sets(fd, 0, &set, sizeof(set)));
	EXPECT_EQ(0, pfm_attach(fd, 0, 1));
	EXPECT_EQ(PFM_REGFL_INCOMPLETE, read_timed(fd, 0, 0, CLOCK).reg_flags);
	EXPECT_EQ(0, write_pmd(fd, 0, CLOCK, 0));
	EXPECT_EQ(PFM_REGFL_NOT_COUNTED, read_timed(fd, 0, 0, CLOCK).reg_flags);
}

/*
 * Each round takes one page fault and a fixed number of instructions. Where the
 * PMU cannot count those, as on QEMU's arm64 with two CPUs, cycles show that it
 * went on, and the backend's KUnit suite checks exactness by software increment.
 */
struct rounds {
	uint64_t done;
	bool enough;
};

static void rounds_until_enough(void *arg)
{
	char *page = shared_memory(4096);
	struct rounds *rounds = arg;

	for (;;) {
		do {
			loop(100000);
			madvise(page, 4096, MADV_DONTNEED);
			__atomic_store_n(page, 1, __ATOMIC_RELAXED);
			__atomic_add_fetch(&rounds->done, 1, __ATOMIC_RELAXED);
		} while (!__atomic_load_n(&rounds->enough, __ATOMIC_RELAXED));
		stop_here();
	}
}

struct endurance {
	struct rounds *rounds;
	pid_t target;
	int fd;
	/* Instructions of one round, and of what surrounds the rounds. */
	uint64_t each, fixed;
};

static void run_rounds(struct endurance *e, void (*disturb)(pid_t target), int times)
{
	if (have_pmu())
		must(write_pmd(e->fd, 0, 0, 0));
	must(write_pmd(e->fd, 0, PFM_PMD_PAGE_FAULTS, 0));
	*e->rounds = (struct rounds) { .enough = !times };
	resume(e->target);
	while (times--) {
		uint64_t done = __atomic_load_n(&e->rounds->done, __ATOMIC_RELAXED);

		disturb(e->target);
		while (__atomic_load_n(&e->rounds->done, __ATOMIC_RELAXED) < done + 2)
			usleep(1000);
	}
	__atomic_store_n(&e->rounds->enough, true, __ATOMIC_RELAXED);
	must(waitpid(e->target, NULL, 0));
}

static void leave_alone(pid_t target)
{
}

static void expect_counts_to_endure(struct __test_metadata *_metadata,
				    void (*disturb)(pid_t target), int times)
{
	struct endurance e = { .rounds = shared_memory(sizeof(*e.rounds)), .fd = clock_context(0) };
	bool exact = have_instructions();
	uint64_t one_round = 0;

	if (have_pmu())
		program(e.fd, 0, 0, exact ? INSTRUCTIONS : CYCLES);
	e.target = spawn_stopped(rounds_until_enough, e.rounds);
	ASSERT_EQ(0, pfm_attach(e.fd, 0, e.target));
	ASSERT_EQ(0, start(e.fd));
	run_rounds(&e, NULL, 0);

	if (exact) {
		run_rounds(&e, NULL, 0);
		one_round = read_pmd(e.fd, 0);
		run_rounds(&e, leave_alone, 1);
		e.each = (read_pmd(e.fd, 0) - one_round) / (e.rounds->done - 1);
	}

	run_rounds(&e, disturb, times);
	EXPECT_COUNT(e.rounds->done, read_pmd(e.fd, PFM_PMD_PAGE_FAULTS));
	EXPECT_EQ(0, read_status(e.fd).time_missed);
	if (exact)
		EXPECT_COUNT(one_round + (e.rounds->done - 1) * e.each, read_pmd(e.fd, 0));
	else if (have_pmu())
		EXPECT_GE(read_pmd(e.fd, 0), e.rounds->done * 1000);
	kill_and_reap(e.target);
}

static void unplug_its_cpu(pid_t target)
{
	pin(target, 1);
	unplug_and_plug_cpu1();
	pin(target, 1);
}

TEST_F_TIMEOUT(smp, counts_endure_cpu_hotplug, 600)
{
	expect_counts_to_endure(_metadata, unplug_its_cpu, 50);
}

static void suspend_machine(pid_t target)
{
	const char *states = read_text("/sys/power/mem_sleep");
	/* Only a deep sleep has a "core" level, and calls the syscore hooks. */
	bool deep = strstr(states, "deep");

	must(write_text("/sys/module/suspend/parameters/pm_test_delay", "0"));
	must(write_text("/sys/power/pm_test", deep ? "core" : "platform"));
	must(write_text("/sys/power/state", deep ? "mem" : "freeze"));
	must(write_text("/sys/power/pm_test", "none"));
}

TEST(counts_endure_suspend)
{
	expect_counts_to_endure(_metadata, suspend_machine, 3);
}

static uint32_t clock_flags(int fd)
{
	return read_timed(fd, 0, 0, PFM_PMD_TASK_CLOCK).reg_flags;
}

TEST_F(smp, only_a_count_that_lost_its_cpu_is_incomplete)
{
	int stopped = clock_context(PFM_FL_SYSTEM_WIDE), cut = clock_context(PFM_FL_SYSTEM_WIDE);

	must(pfm_attach(stopped, 0, 1) ?: start(stopped));
	must(pfm_attach(cut, 0, 1) ?: start(cut));
	leave_cpu();
	must(stop(stopped));
	unplug_and_plug_cpu1();
	EXPECT_EQ(PFM_STATUS_CPU_OFFLINE, read_status(stopped).flags);
	EXPECT_EQ(0, clock_flags(stopped));
	EXPECT_EQ(PFM_REGFL_INCOMPLETE, clock_flags(cut));

	/* A count that begins afresh has missed nothing. */
	must(write_pmd(cut, 0, PFM_PMD_TASK_CLOCK, 0));
	must(pfm_attach(cut, 0, 1) ?: start(cut));
	leave_cpu();
	EXPECT_EQ(0, clock_flags(cut));
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[0], "work")) {
		work(NULL);
		return getuid() && !geteuid();
	}
	return test_harness_run(argc, argv);
}

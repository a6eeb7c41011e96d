// SPDX-License-Identifier: GPL-2.0
/* What the perfmon selftests share. */

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../kselftest.h"
#include "common.h"

static long syscall_base;
static bool exact;
static char usual_level[24], usual_allowance[24];
static pid_t runner;

static void restore_settings(void)
{
	if (getpid() != runner)
		return;
	write_text(PARANOID, usual_level);
	write_text(ALLOWANCE, usual_allowance);
}

/* Some distributions shut ordinary users out, and many tests act as one. */
static void admit_users(void)
{
	long level = read_number(PARANOID);

	snprintf(usual_level, sizeof(usual_level), "%ld", level);
	snprintf(usual_allowance, sizeof(usual_allowance), "%ld", read_number(ALLOWANCE));
	runner = getpid();
	atexit(restore_settings);
	if (level > 2)
		write_text(PARANOID, "2");
}

static void __attribute__((constructor)) find_perfmon(void)
{
	syscall_base = read_number(SYSFS "syscall");
	if (!syscall_base)
		ksft_exit_skip("no perfmon in this kernel\n");
	exact = getenv("PERFMON_TEST_EXACT");
	admit_users();
}

long pfm_call(int offset, long a, long b, long c, long d, long e)
{
	long result = syscall(syscall_base + offset, a, b, c, d, e);

	return result < 0 ? -errno : result;
}

/* abort() is how a harness test fails from a child, or from a helper. */
long must_succeed(long result, const char *what, const char *file, int line)
{
	if (result < 0) {
		fprintf(stderr, "# %s:%d: %s gave %ld (errno: %m)\n", file, line, what, result);
		abort();
	}
	return result;
}

uint64_t event_code(enum event event, int modes)
{
	const char *backend = read_text(SYSFS "pmu_desc/backend");
	/* Enable and interrupt, then the user and kernel bits. */
	uint64_t x86 = 0x500000 | (modes & USER ? 1 << 16 : 0) | (modes & KERNEL ? 1 << 17 : 0);

	if (!strcmp(backend, "intel"))
		return x86 | (event == CYCLES ? 0x3c : 0xc0);
	if (!strcmp(backend, "amd"))
		return x86 | (event == CYCLES ? 0x76 : 0xc0);
	return (event == CYCLES ? 0x11 : 0x08) |
	       (modes & USER ? 0 : 1U << 30) | (modes & KERNEL ? 0 : 1U << 31);
}

int write_pmc(int fd, int set, int num, uint64_t value)
{
	struct pfarg_pmr pmr = { .reg_num = num, .reg_set = set, .reg_value = value };

	return pfm_write(fd, 0, PFM_RW_PMC, &pmr, sizeof(pmr));
}

int write_pmd(int fd, int set, int num, uint64_t value)
{
	struct pfarg_pmr pmr = { .reg_num = num, .reg_set = set, .reg_value = value };

	return pfm_write(fd, 0, PFM_RW_PMD, &pmr, sizeof(pmr));
}

void program(int fd, int set, int num, enum event event)
{
	must(write_pmc(fd, set, num, event_code(event, USER)));
	must(write_pmd(fd, set, num, 0));
}

int counting_context(int flags, int count, enum event event)
{
	int fd = must(pfm_create(flags, NULL, NULL, NULL, 0));

	for (int num = 0; num < count; num++)
		program(fd, 0, num, event);
	return fd;
}

int clock_context(int flags)
{
	int fd = must(pfm_create(flags, NULL, NULL, NULL, 0));

	must(write_pmd(fd, 0, PFM_PMD_TASK_CLOCK, 0));
	return fd;
}

void start_on_self(int fd)
{
	must(pfm_attach(fd, 0, gettid()));
	must(start(fd));
}

uint64_t read_pmd(int fd, int num)
{
	struct pfarg_pmr pmr = { .reg_num = num };

	must(pfm_read(fd, 0, PFM_RW_PMD, &pmr, sizeof(pmr)));
	return pmr.reg_value;
}

struct pfarg_pmd_timed read_timed(int fd, int flags, int set, int num)
{
	struct pfarg_pmd_timed timed = { .reg_num = num, .reg_set = set };

	must(pfm_read(fd, flags, PFM_RW_PMD_TIMED, &timed, sizeof(timed)));
	return timed;
}

struct pfarg_status read_status(int fd)
{
	struct pfarg_status status;

	must(pfm_read(fd, 0, PFM_RW_STATUS, &status, sizeof(status)));
	return status;
}

int next_message(int fd, int timeout_ms, struct pfarg_msg *msg)
{
	struct pollfd wait = { .fd = fd, .events = POLLIN };
	struct pfarg_msg unwanted;

	msg = msg ?: &unwanted;
	if (!must(TEMP_FAILURE_RETRY(poll(&wait, 1, timeout_ms))))
		return 0;
	must(read(fd, msg, sizeof(*msg)));
	return msg->type;
}

void loop(uint64_t count)
{
	unsigned long pairs = count / 2;

#if defined(__aarch64__) || defined(__arm__)
	asm volatile("1: subs %0, %0, #1; bne 1b" : "+r"(pairs) : : "cc");
#elif defined(__x86_64__) || defined(__i386__)
	asm volatile("1: dec %0; jnz 1b" : "+r"(pairs) : : "cc");
#else
	while (pairs--)
		asm volatile("");
#endif
}

static uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

uint64_t now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

void spin_for(uint64_t ns)
{
	uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ns;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
		loop(200000);
}

void leave_cpu(void)
{
	struct rusage before, after;

	must(getrusage(RUSAGE_THREAD, &before));
	do {
		usleep(1000);
		must(getrusage(RUSAGE_THREAD, &after));
	} while (after.ru_nvcsw == before.ru_nvcsw);
}

uint64_t slack(uint64_t expected)
{
	uint64_t noise = expected / 100 + 50;

	if (exact)
		return 0;
	return noise < expected ? noise : expected;
}

uint64_t skid(void)
{
	return strtoull(getenv("PERFMON_TEST_SKID") ?: "0", NULL, 10);
}

uint64_t lateness(void)
{
	const char *backend = read_text(SYSFS "pmu_desc/backend");
	bool x86 = !strcmp(backend, "intel") || !strcmp(backend, "amd");

	return skid() + (x86 ? read_number(SYSFS "pmu_desc/min_period") : 0);
}

pid_t spawn(void (*fn)(void *arg), void *arg)
{
	pid_t child = must(fork());

	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		fn(arg);
		_exit(0);
	}
	return child;
}

struct held {
	void (*fn)(void *arg);
	void *arg;
	int gate[2];
};

static void wait_then_run(void *arg)
{
	struct held *held = arg;
	char go;

	must(read(held->gate[0], &go, 1));
	close(held->gate[0]);
	close(held->gate[1]);
	stop_here();
	held->fn(held->arg);
}

static void wait_for_stop(pid_t tracee)
{
	int status;

	must(TEMP_FAILURE_RETRY(waitpid(tracee, &status, __WALL)));
	must(WIFSTOPPED(status) ? 0 : -ECHILD);
}

pid_t spawn_stopped(void (*fn)(void *arg), void *arg)
{
	struct held held = { fn, arg };
	pid_t child;

	must(pipe(held.gate));
	child = spawn(wait_then_run, &held);
	must(ptrace(PTRACE_SEIZE, child, NULL, NULL));
	must(write(held.gate[1], "", 1));
	close(held.gate[0]);
	close(held.gate[1]);
	wait_for_stop(child);
	return child;
}

/* Ignored by default, so it is harmless once the tracer has gone. */
void stop_here(void)
{
	tgkill(getpid(), gettid(), SIGWINCH);
}

void resume(pid_t tracee)
{
	must(ptrace(PTRACE_CONT, tracee, NULL, NULL));
}

void run_to_stop(pid_t tracee)
{
	resume(tracee);
	wait_for_stop(tracee);
}

void interrupt(pid_t tracee)
{
	must(ptrace(PTRACE_INTERRUPT, tracee, NULL, NULL));
	wait_for_stop(tracee);
}

void let_go(pid_t tracee)
{
	must(ptrace(PTRACE_DETACH, tracee, NULL, NULL));
}

int reap(pid_t child)
{
	int status;

	do {
		must(TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL)));
	} while (WIFSTOPPED(status) && (ptrace(PTRACE_CONT, child, NULL, NULL), true));
	return status;
}

void kill_and_reap(pid_t child)
{
	kill(child, SIGKILL);
	reap(child);
}

void spin_forever(void *unused)
{
	for (;;)
		loop(MILLION);
}

void sleep_forever(void *unused)
{
	for (;;)
		pause();
}

void *shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	must(memory == MAP_FAILED ? -errno : 0);
	return memory;
}

void pin(pid_t tid, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	must(sched_setaffinity(tid, sizeof(set), &set));
}

/* Both settings below are lost with the change of user. */
void become_nobody(void)
{
	must(setgroups(0, NULL));
	must(setresgid(NOBODY, NOBODY, NOBODY));
	must(setresuid(NOBODY, NOBODY, NOBODY));
	must(prctl(PR_SET_DUMPABLE, 1));
	must(prctl(PR_SET_PDEATHSIG, SIGKILL));
}

void limit_locked_memory(size_t bytes)
{
	/* A kernel without perf_event has no allowance, and no such file. */
	write_text(ALLOWANCE, "0");
	must(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit) { bytes, bytes }));
}

const char *read_text(const char *path)
{
	static __thread char text[4096];
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? 0 : must(read(fd, text, sizeof(text) - 1));

	if (fd >= 0)
		close(fd);
	text[length - (length && text[length - 1] == '\n')] = 0;
	return text;
}

long read_number(const char *path)
{
	return strtol(read_text(path), NULL, 0);
}

int write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	int err = fd < 0 || write(fd, text, strlen(text)) < 0 ? -errno : 0;

	if (fd >= 0)
		close(fd);
	return err;
}

void unplug_and_plug_cpu1(void)
{
	must(write_text(CPU1_ONLINE, "0"));
	must(write_text(CPU1_ONLINE, "1"));
}

bool have_pmu(void)
{
	/* The tests program PMC0, which an Itanium does not offer. */
	return read_number(SYSFS "pmu_desc/counters") &&
	       strcmp(read_text(SYSFS "pmu_desc/backend"), "itanium");
}

bool have_instructions(void)
{
	int fd = pfm_create(0, NULL, NULL, NULL, 0);
	bool have = !write_pmc(fd, 0, 0, event_code(INSTRUCTIONS, USER));

	close(fd);
	return have;
}

int nr_cpus(void)
{
	return sysconf(_SC_NPROCESSORS_ONLN);
}

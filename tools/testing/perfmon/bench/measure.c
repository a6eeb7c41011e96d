// SPDX-License-Identifier: GPL-2.0
/* Timing one operation, the same way for both sides. */

#include <linux/futex.h>
#include <math.h>
#include <perfmon/record.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"

/* The quickest batch counts: it is one that no timer tick fell into. */
#define BATCHES		8
#define REPEATS		128
#define SAMPLE_REPEATS	16
/* For operations so long that every batch of the usual size would have a tick. */
#define LONG_REPEATS	4
#define LONG_BATCHES	64
#define IDS_IN_A_NODE	64
#define THREAD_FLAGS	(CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | \
			 CLONE_SYSVSEM | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID)

static double empty_call, bare_switch, bare_period, bare_thread;
/* How often the last measurement ran its operation, and the IPIs meanwhile. */
static unsigned int runs;
static uint64_t ipis;

/* The harness has QEMU log what runs from the last begin to the end, under this name. */
char trace_name[64];

static __attribute__((noipa)) void trace_begin(void)
{
}

static __attribute__((noipa)) void trace_end(void)
{
}

static uint64_t now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static __attribute__((noipa)) void spin(uint64_t instructions)
{
	uint64_t pairs = instructions / 2;

#if defined(__aarch64__)
	asm volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(pairs) : : "cc");
#elif defined(__x86_64__)
	asm volatile("1: dec %0; jnz 1b" : "+r"(pairs) : : "cc");
#else
#error "no loop of known length for this architecture"
#endif
}

double time_once(void (*op)(void))
{
	uint64_t start = now(CLOCK_MONOTONIC_RAW);

	op();
	return now(CLOCK_MONOTONIC_RAW) - start;
}

double time_spin(uint64_t instructions)
{
	uint64_t start = now(CLOCK_MONOTONIC_RAW);

	spin(instructions);
	return now(CLOCK_MONOTONIC_RAW) - start;
}

/* Those of all CPUs so far, with the ones that a CPU sends itself. */
static uint64_t count_ipis(void)
{
	FILE *file = fopen("/proc/interrupts", "r");
	char *line = NULL;
	uint64_t sum = 0;
	size_t size;

	if (!file)
		err(1, "/proc/interrupts");
	while (getline(&line, &size, file) > 0) {
		char name[8], *at = strchr(line, ':'), *end;

		if (!at || sscanf(line, " %3[A-Z]", name) != 1 || strlen(name) != 3 ||
		    !strstr("IPI RES CAL IWI", name))
			continue;
		for (at++; sum += strtoull(at, &end, 10), end != at; at = end)
			;
	}
	free(line);
	fclose(file);
	return sum;
}

double interrupts_per_run(void)
{
	return runs ? (double)ipis / runs : 0;
}

static __attribute__((noipa)) double quickest(void (*op)(void), unsigned int repeats)
{
	unsigned int batches = repeats == LONG_REPEATS ? LONG_BATCHES : BATCHES;
	uint64_t before = count_ipis();
	double best = INFINITY;

	for (unsigned int batch = 0; batch < batches; batch++) {
		uint64_t start = now(CLOCK_MONOTONIC_RAW);

		for (unsigned int i = 0; i < repeats; i++)
			op();
		best = fmin(best, now(CLOCK_MONOTONIC_RAW) - start);
	}
	runs = batches * repeats;
	ipis = count_ipis() - before;
	return best / repeats;
}

/* Runs @op once more, just after a tick so that none comes during it. */
static __attribute__((noipa)) void trace(const char *name, enum side side, void (*op)(void))
{
	uint64_t tick = now(CLOCK_MONOTONIC_COARSE);

	snprintf(trace_name, sizeof(trace_name), "%s %s", name, side == PERF ? "perf" : "perfmon");
	while (now(CLOCK_MONOTONIC_COARSE) == tick)
		spin(PERIOD / SAMPLE_REPEATS);
	/* The stop at the first call makes QEMU skip to its next timer. */
	trace_begin();
	spin(PERIOD / SAMPLE_REPEATS);
	trace_begin();
	op();
	trace_end();
}

double measure(const char *name, enum side side, void (*op)(void))
{
	double ns = quickest(op, REPEATS) - empty_call;

	trace(name, side, op);
	return ns;
}

double measure_long(const char *name, enum side side, void (*op)(void))
{
	double ns = quickest(op, LONG_REPEATS) - empty_call;

	trace(name, side, op);
	return ns;
}

static int end_at_once(void *unused)
{
	return 0;
}

/* After a pthread_create(), libc's read() would take longer, and so count against perf. */
static void create_and_join(void)
{
	static __int128 stack[512];
	static pid_t tid;
	pid_t thread = must(clone(end_at_once, &stack + 1, THREAD_FLAGS, NULL, &tid, NULL, &tid));

	while (__atomic_load_n(&tid, __ATOMIC_ACQUIRE))
		syscall(SYS_futex, &tid, FUTEX_WAIT, thread, NULL);
}

/* The cost of a new ID depends on those beside it in the kernel's tree. */
static void move_on_to_unused_ids(void)
{
	for (int i = 0; i < IDS_IN_A_NODE; i++)
		create_and_join();
}

/* What is added to the creation and the exit of a thread. */
double measure_thread(const char *name, enum side side)
{
	move_on_to_unused_ids();
	return measure_long(name, side, create_and_join) - bare_thread;
}

static pid_t fork_child(void)
{
	pid_t child = must(fork());

	if (!child)
		must(prctl(PR_SET_PDEATHSIG, SIGKILL));
	return child;
}

void end_child(pid_t child)
{
	must(kill(child, SIGKILL));
	must(waitpid(child, NULL, 0));
}

/* A tracee that is stopped, and will run @body for ever. */
pid_t tracee_before(void (*body)(void))
{
	pid_t child = fork_child();

	if (!child) {
		must(ptrace(PTRACE_TRACEME, 0, 0, 0));
		raise(SIGSTOP);
		for (;;)
			body();
	}
	must(waitpid(child, NULL, 0));
	return child;
}

static void stop(void)
{
	raise(SIGSTOP);
}

pid_t stopped_tracee(void)
{
	return tracee_before(stop);
}

void run_to_stop(pid_t tracee)
{
	must(ptrace(PTRACE_CONT, tracee, 0, 0));
	must(waitpid(tracee, NULL, 0));
}

static void yield(void)
{
	sched_yield();
}

pid_t yielding_partner(void)
{
	pid_t partner = fork_child();

	while (!partner)
		sched_yield();
	return partner;
}

/* What is added to a switch to @partner and back. It ends @partner. */
double measure_switch_to(pid_t partner, const char *name, enum side side)
{
	double ns = measure(name, side, yield);

	end_child(partner);
	return ns - bare_switch;
}

/* The same with a new process that has run @monitor on itself. */
double measure_switch_between(void (*monitor)(void), enum side side)
{
	pid_t partner = fork_child();

	if (!partner) {
		monitor();
		for (;;)
			sched_yield();
	}
	return measure_switch_to(partner, "switch_between", side);
}

/* The same with a new process, which is unmonitored unless the caller is followed. */
double measure_switch(const char *name, enum side side)
{
	return measure_switch_to(yielding_partner(), name, side);
}

static void one_period(void)
{
	spin(PERIOD);
}

double measure_sample(const char *name, enum side side)
{
	double ns = quickest(one_period, SAMPLE_REPEATS) - bare_period;

	trace(name, side, one_period);
	return ns;
}

/* An operation that left no record would look cheap. */
void check_records(uint64_t head, uint32_t type, uint64_t sample_type, const void *data)
{
	const struct perfmon_layout layout = { .sz = sizeof(layout), .sample_type = sample_type };
	struct perfmon_record record = { .sz = sizeof(record) };
	unsigned int found = 0;
	int length;

	if (head > RING_SIZE / 2)
		errx(1, "%s: the ring passed its watermark", trace_name);
	for (uint64_t at = 0; at < head; at += length) {
		length = perfmon_record_decode(&layout, data + at, head - at, &record);
		if (length < 0)
			errx(1, "%s: a malformed record", trace_name);
		if (record.type != type)
			errx(1, "%s: a record of type %u, from throttling or loss", trace_name,
			     record.type);
		found++;
	}
	if (found < runs)
		errx(1, "%s: %u records of %u", trace_name, found, runs);
}

static void nothing(void)
{
}

/* What other figures have taken off them. No context or event exists yet. */
void measure_bare(void)
{
	empty_call = quickest(nothing, REPEATS);
	bare_period = quickest(one_period, SAMPLE_REPEATS);
	/* While this one lives, that tree keeps its second level. */
	move_on_to_unused_ids();
	stopped_tracee();
	bare_thread = measure_thread("bare_thread", PERFMON);
	report("bare_thread", PERFMON, bare_thread);
	bare_switch = measure_switch("bare_switch", PERFMON);
	report("bare_switch", PERFMON, bare_switch);
}

/* Both sides leave their scheduler hooks on for a second after their last use. */
void let_hooks_go(void)
{
	sleep(3);
}

static void two_periods(void)
{
	spin(2 * PERIOD);
}

double instructions_per_ns(void)
{
	return PERIOD / (quickest(two_periods, SAMPLE_REPEATS / 2) -
			 quickest(one_period, SAMPLE_REPEATS / 2));
}

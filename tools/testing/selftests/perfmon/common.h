/* SPDX-License-Identifier: GPL-2.0 */
/* What the perfmon selftests share. They use the system calls, and no library. */
#ifndef PERFMON_TEST_COMMON_H
#define PERFMON_TEST_COMMON_H

#include <errno.h>
#include <linux/perfmon.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <unistd.h>

#define SYSFS		"/sys/kernel/perfmon/"
/* perfmon has a setting of its own in a kernel without perf_event. */
#define PARANOID	(!access(SYSFS "paranoid", F_OK) ? SYSFS "paranoid" : \
			 "/proc/sys/kernel/perf_event_paranoid")
#define ALLOWANCE	"/proc/sys/kernel/perf_event_mlock_kb"
#define NOBODY		65534
#define MILLION		1000000ULL
#define MSEC		1000000ULL

/* The system calls. Each returns -errno where the raw call returns -1. */
long pfm_call(int offset, long a, long b, long c, long d, long e);

static inline int pfm_create(int flags, struct pfarg_sinfo *sinfo, const char *format,
			     const void *arg, size_t size)
{
	return pfm_call(PFM_SYS_CREATE, flags, (long)sinfo, (long)format, (long)arg, size);
}

static inline int pfm_write(int fd, int flags, int type, const void *vector, size_t size)
{
	return pfm_call(PFM_SYS_WRITE, fd, flags, type, (long)vector, size);
}

static inline int pfm_read(int fd, int flags, int type, void *vector, size_t size)
{
	return pfm_call(PFM_SYS_READ, fd, flags, type, (long)vector, size);
}

static inline int pfm_attach(int fd, int flags, int target)
{
	return pfm_call(PFM_SYS_ATTACH, fd, flags, target, 0, 0);
}

static inline int pfm_set_state(int fd, int flags, int state)
{
	return pfm_call(PFM_SYS_SET_STATE, fd, flags, state, 0, 0);
}

static inline int pfm_create_sets(int fd, int flags, const void *vector, size_t size)
{
	return pfm_call(PFM_SYS_CREATE_SETS, fd, flags, (long)vector, size, 0);
}

static inline int pfm_getinfo_sets(int fd, int flags, void *vector, size_t size)
{
	return pfm_call(PFM_SYS_GETINFO_SETS, fd, flags, (long)vector, size, 0);
}

#define start(fd)	pfm_set_state(fd, 0, PFM_ST_START)
#define stop(fd)	pfm_set_state(fd, 0, PFM_ST_STOP)
#define restart(fd)	pfm_set_state(fd, 0, PFM_ST_RESTART)
#define detach(fd)	pfm_attach(fd, 0, PFM_NO_TARGET)

/*
 * The helpers below are for what a test takes for granted. If one fails, it
 * says why and the test fails.
 */
#define must(call)	must_succeed(call, #call, __FILE__, __LINE__)
long must_succeed(long result, const char *what, const char *file, int line);

/*
 * For the condition of a loop that waits for perfmon: true, but it fails the
 * test once that loop has had @turns turns in all. A fault then has a message,
 * where it would otherwise hang until the test's time is up.
 */
#define within(turns) ({							\
	static long __taken;							\
										\
	must_succeed(++__taken <= (turns) ? 1 : -ETIMEDOUT, "a loop of " #turns " turns", \
		     __FILE__, __LINE__);					\
})
/* Enough turns for a loop that sleeps a millisecond or more in each. */
#define MANY		60000

enum event { INSTRUCTIONS, CYCLES };
enum mode { USER = 1, KERNEL = 2 };

/* The PMC value with which this machine's PMU counts @event in @modes. */
uint64_t event_code(enum event event, int modes);

int write_pmc(int fd, int set, int num, uint64_t value);
int write_pmd(int fd, int set, int num, uint64_t value);
/* Makes PMD @num of @set count @event in user mode, from zero. */
void program(int fd, int set, int num, enum event event);
/* A detached context whose PMDs from 0 to @count - 1 count @event in user mode. */
int counting_context(int flags, int count, enum event event);
/* A detached context with the task clock and nothing else. */
int clock_context(int flags);
/* Attaches to the calling thread, and starts. */
void start_on_self(int fd);

uint64_t read_pmd(int fd, int num);
struct pfarg_pmd_timed read_timed(int fd, int flags, int set, int num);
struct pfarg_status read_status(int fd);
/* The type of the message that comes within @timeout_ms, or 0. */
int next_message(int fd, int timeout_ms, struct pfarg_msg *msg);

/* Retires @count user instructions, which must be even, and a few more. */
void loop(uint64_t count);
/* Runs in user mode for @ns of this thread's CPU time. */
void spin_for(uint64_t ns);
/* Sleeps off the CPU, which a sleep does not do if its timer is over too soon. */
void leave_cpu(void);
uint64_t now_ns(void);

/*
 * How far a count of @expected may be off. It is 0 where PERFMON_TEST_EXACT is
 * set, as it is under emulation; silicon has skid, and counts some interrupts.
 */
uint64_t slack(uint64_t expected);
/* The instructions from a wrap to its interrupt, if PERFMON_TEST_SKID says so; or 0. */
uint64_t skid(void);
/* How late an overflow can be: that, and on x86 the least period that it is armed for. */
uint64_t lateness(void);

#define EXPECT_BETWEEN(low, value, high) do {					\
	uint64_t __value = (value);						\
										\
	EXPECT_GE(__value, (uint64_t)(low)) TH_LOG("in %s", #value);		\
	EXPECT_LE(__value, (uint64_t)(high)) TH_LOG("in %s", #value);		\
} while (0)

#define EXPECT_COUNT(expected, value) do {					\
	uint64_t __want = (expected);						\
										\
	EXPECT_BETWEEN(__want - slack(__want), value, __want + slack(__want));	\
} while (0)

/* A child that runs @fn and exits with 0, and dies with its parent. */
pid_t spawn(void (*fn)(void *arg), void *arg);
/* The same, but the caller's tracee, and in a ptrace stop before @fn. */
pid_t spawn_stopped(void (*fn)(void *arg), void *arg);
/* In a tracee: comes to a ptrace stop. */
void stop_here(void);
void resume(pid_t tracee);
/* Resumes a tracee, and waits until it stops again. */
void run_to_stop(pid_t tracee);
/* Stops a running tracee. */
void interrupt(pid_t tracee);
/* Stops tracing, and lets it run. */
void let_go(pid_t tracee);
/* Waits for a child's end, and returns its wait status. */
int reap(pid_t child);
void kill_and_reap(pid_t child);
/* Functions for a child. */
void spin_forever(void *unused);
void sleep_forever(void *unused);

/* Zeroed memory that children share. */
void *shared_memory(size_t size);
/* Moves a thread, or the caller for 0, to one CPU. */
void pin(pid_t tid, int cpu);
void become_nobody(void);
/* Leaves an ordinary user's buffers @bytes in all, with no allowance from perf. Needs root. */
void limit_locked_memory(size_t bytes);

/* The file's contents without the last newline, until the next call; or "". */
const char *read_text(const char *path);
long read_number(const char *path);
/* Returns 0 or -errno. */
int write_text(const char *path, const char *text);

/* Where a function's instructions start. On ia64 its name stands for a descriptor. */
#ifdef __ia64__
#define code_of(function)	(*(const uintptr_t *)(function))
#else
#define code_of(function)	((uintptr_t)(function))
#endif

#define CPU1_ONLINE	"/sys/devices/system/cpu/cpu1/online"
void unplug_and_plug_cpu1(void);

bool have_pmu(void);
bool have_instructions(void);
int nr_cpus(void);

#endif /* PERFMON_TEST_COMMON_H */

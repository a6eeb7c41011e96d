// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/*
 * The kernel restarts most system calls after a ptrace stop, but fails a few
 * with EINTR, as signal(7) lists. A program that handles no signal need not
 * expect that. Those that have a time limit must stay interrupted: nothing says
 * how much of it is left, and a timer that fires late is the greater harm.
 */
#include <elf.h>
#include <errno.h>
#include <perfmon/system.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "proc.h"
#include "restart.h"

#if (defined(__x86_64__) && defined(__LP64__)) || defined(__aarch64__)

#define IORING_ENTER_EXT_ARG	0x8

static bool waits_without_limit(long number, const unsigned long long argument[6])
{
	switch (number) {
#ifdef SYS_epoll_wait
	case SYS_epoll_wait:
#endif
	case SYS_epoll_pwait:
		return (int)argument[3] < 0;
	case SYS_epoll_pwait2:
	case SYS_semtimedop:
		return !argument[3];
	case SYS_rt_sigtimedwait:
		return !argument[2];
	case SYS_io_getevents:
		return !argument[4];
	case SYS_io_uring_enter:
		return !(argument[3] & IORING_ENTER_EXT_ARG);
	default:
		return number == SYS_semop;
	}
}

/* A 32-bit tracee has smaller registers, and other numbers for its calls. */
static bool transfer_regs(enum __ptrace_request request, pid_t tid, struct user_regs_struct *regs)
{
	struct iovec vector = { regs, sizeof(*regs) };

	return !ptrace(request, tid, (void *)NT_PRSTATUS, &vector) &&
	       vector.iov_len == sizeof(*regs);
}

#endif

#if defined(__x86_64__) && defined(__LP64__)

/* The kernel's own code for: restart the call, unless a handler is to run. */
#define ERESTARTNOHAND	514

bool perfmon_note_sleep(pid_t tid, struct sleep *sleep)
{
	return !perfmon_is_running(tid);
}

void perfmon_restart_call(pid_t tid, const struct sleep *sleep, int signal)
{
	struct user_regs_struct regs;

	if (!transfer_regs(PTRACE_GETREGSET, tid, &regs) ||
	    (long long)regs.rax != -EINTR ||
	    !waits_without_limit(regs.orig_rax, (unsigned long long[]) {
			regs.rdi, regs.rsi, regs.rdx, regs.r10, regs.r8, regs.r9 }))
		return;
	regs.rax = -ERESTARTNOHAND;
	transfer_regs(PTRACE_SETREGSET, tid, &regs);
}

#elif defined(__aarch64__)

#define SVC_SIZE	4
#define SLEEPS		"voluntary_ctxt_switches"

/* Returns whether @tid sleeps in a call that could be restarted. */
static bool read_call(pid_t tid, struct sleep *sleep, bool *running)
{
	unsigned long long *arg = sleep->argument;
	char line[256];

	perfmon_read_line(line, sizeof(line), "/proc/%d/syscall", tid);
	*running = !strcmp(line, "running");
	return sscanf(line, "%ld %llx %llx %llx %llx %llx %llx %llx %llx", &sleep->number, arg,
		      arg + 1, arg + 2, arg + 3, arg + 4, arg + 5, &sleep->sp, &sleep->pc) == 9 &&
	       waits_without_limit(sleep->number, arg);
}

bool perfmon_note_sleep(pid_t tid, struct sleep *sleep)
{
	bool running;
	long sleeps;

	/*
	 * The count of sleeps must be read before the call that it vouches for. Few
	 * threads need it, so look at the call first, and again after the count.
	 */
	if (read_call(tid, sleep, &running)) {
		sleeps = perfmon_status_number(tid, SLEEPS);
		sleep->sleeps = read_call(tid, sleep, &running) ? sleeps : 0;
	}
	return !running;
}

static bool handler_is_due(pid_t tid, int signal)
{
	unsigned long long due = signal ? 1ULL << (signal - 1) : 0;

	due |= perfmon_status_mask(tid, "SigPnd") | perfmon_status_mask(tid, "ShdPnd");
	return due & perfmon_status_mask(tid, "SigCgt") & ~perfmon_status_mask(tid, "SigBlk");
}

/*
 * The kernel has decided against a restart before the stop, and the result has
 * replaced the first argument. So we rewind the thread ourselves, if it is still
 * in the call that we saw: the stop is the only time that it has slept since.
 */
void perfmon_restart_call(pid_t tid, const struct sleep *sleep, int signal)
{
	struct user_regs_struct regs;
	unsigned long long mask;

	if (sleep->sleeps <= 0 || !transfer_regs(PTRACE_GETREGSET, tid, &regs) ||
	    (long long)regs.regs[0] != -EINTR)
		return;
	regs.regs[0] = sleep->argument[0];
	if (memcmp(regs.regs, sleep->argument, sizeof(sleep->argument)) ||
	    regs.sp != sleep->sp || regs.pc != sleep->pc ||
	    perfmon_status_number(tid, SLEEPS) != sleep->sleeps + 1 || handler_is_due(tid, signal))
		return;
	/*
	 * This puts the thread's own mask in place of that of epoll_pwait(). A signal
	 * that comes now must interrupt the new call, and not be handled before it.
	 */
	if (ptrace(PTRACE_GETSIGMASK, tid, sizeof(mask), &mask) ||
	    ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &mask))
		return;
	regs.pc -= SVC_SIZE;
	transfer_regs(PTRACE_SETREGSET, tid, &regs);
}

#else

bool perfmon_note_sleep(pid_t tid, struct sleep *sleep)
{
	return !perfmon_is_running(tid);
}

void perfmon_restart_call(pid_t tid, const struct sleep *sleep, int signal)
{
}

#endif

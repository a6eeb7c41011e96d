/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Arm's software increment is an event that a program raises itself, so its
 * count is exact on any type of core. Linux never lets user mode raise it. An
 * emulator can, as QEMU does with the CPU property pmu-user-swinc.
 */
#ifndef PERFMON_TEST_SW_INCR_H
#define PERFMON_TEST_SW_INCR_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

/* The event's number, and the PMC value that counts it in user mode. */
#define SW_INCR		0
#define SW_INCR_USER	(SW_INCR | 1U << 31)

/* Adds @count to each running counter that has this event. */
static inline void sw_incr(uint64_t count)
{
#ifdef __aarch64__
	while (count--)
		asm volatile("msr pmswinc_el0, %0" : : "r"(0x7fffffffUL));
#endif
}

/* Asks a child to try it, as the instruction may trap. */
static inline bool have_sw_incr(void)
{
	int status = -1;
#ifdef __aarch64__
	pid_t child = fork();

	if (!child) {
		signal(SIGILL, _exit);
		sw_incr(1);
		_exit(0);
	}
	waitpid(child, &status, 0);
#endif
	return !status;
}

#endif /* PERFMON_TEST_SW_INCR_H */

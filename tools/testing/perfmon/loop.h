/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMON_TESTING_LOOP_H
#define PERFMON_TESTING_LOOP_H

#include <sys/cdefs.h>

/* Retires @n user instructions, an even number, in the function that calls it. */
static __always_inline void loop(unsigned long n)
{
	n /= 2;
#ifdef __aarch64__
	asm volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(n) : : "cc");
#else
	asm volatile("1: dec %0; jnz 1b" : "+r"(n) : : "cc");
#endif
}

#endif /* PERFMON_TESTING_LOOP_H */

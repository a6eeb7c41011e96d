/* SPDX-License-Identifier: GPL-2.0 */
/* The calls by which a guest asks the Ski simulator for a service. */
#ifndef SKI_SIMULATOR_H
#define SKI_SIMULATOR_H

/* The immediate of the break instruction. The call's number is in r15. */
#define SKI_BREAK		0x80001

#define SKI_HALT		19	/* until the timer fires */
#define SKI_CONSOLE_INIT	20
#define SKI_GETCHAR		21	/* gives 0 if none is waiting */
#define SKI_PUTCHAR		31
#define SKI_OPEN		50
#define SKI_READ		52
#define SKI_WAIT		55
#define SKI_CONNECT_INTERRUPT	58
#define SKI_RAISE_INTERRUPT	59
#define SKI_EXIT		66
#define SKI_GET_ARGUMENTS	75

#ifndef __ASSEMBLY__
#include <linux/compiler.h>

/* Ski takes the arguments from the first registers of the frame, so this needs its own. */
static noinline long ski_call(long arg0, long arg1, long arg2, long arg3, long number)
{
	register long in0 asm("in0") = arg0;
	register long in1 asm("in1") = arg1;
	register long in2 asm("in2") = arg2;
	register long in3 asm("in3") = arg3;
	register long r15 asm("r15") = number;
	register long r8 asm("r8");

	asm volatile("break %1" : "=r"(r8)
		     : "i"(SKI_BREAK), "r"(in0), "r"(in1), "r"(in2), "r"(in3), "r"(r15) : "memory");
	return r8;
}
#endif

#endif /* SKI_SIMULATOR_H */

// SPDX-License-Identifier: GPL-2.0
/* Functions for made-up samples to fall in. It is never run. Tests find lines by their comments. */

#include <stdio.h>
#include <sys/cdefs.h>

#define KEPT		__attribute__((noipa, used))
/* A local label is no symbol, so the instruction is noted in a section that a test can read. */
#define PLACE		"1: nop; .pushsection .places; .quad 1b; .popsection"
#define MANGLED(name)	asm(".text; .type " name ", %function; " name ": nop; ret; .size " name \
			    ", . - " name)

static __always_inline void innermost(void)
{
	asm volatile(PLACE); /* in innermost */
}

static __always_inline void middle(void)
{
	innermost(); /* in middle */
}

static KEPT void outer(void)
{
	middle(); /* in outer */
}

static KEPT void first_helper(void)
{
	asm volatile(".rept 16; nop; .endr");
}

static KEPT void second_helper(void)
{
	asm volatile(".rept 16; nop; .endr");
}

MANGLED("_ZNSt6vectorISt4pairIiSsESaIS1_EE9push_backERKS1_");
MANGLED("_ZN3geolsINS_5PointIdEEEERSoS3_RKT_");
MANGLED("_ZN4core3fmt5write17h0123456789abcdefE");
MANGLED("_RNvXCs15kBYyAo9fc_7mycrateINtB2_4GridmENtB2_5Shape4area");

int main(void)
{
	outer();
	return puts("") < 0;
}

// SPDX-License-Identifier: GPL-2.0
#include <perfmon/error.h>
#include <stdint.h>

#include "loop.h"

/* The linker marks both ends of a section whose name is an identifier. */
extern const char __start_pfm_known_loop[], __stop_pfm_known_loop[];

#if defined(__aarch64__)
#define COUNT_DOWN	"1: subs %0, %0, #1; b.ne 1b"
#elif defined(__x86_64__) || defined(__i386__)
#define COUNT_DOWN	"1: dec %0; jnz 1b"
#else
#define COUNT_DOWN	""
#endif

const bool have_known_loop = sizeof(COUNT_DOWN) > 1;

PERFMON_ATTRIBUTE(__noinline__, __section__("pfm_known_loop"))
void known_loop(unsigned long n)
{
	n /= 2;
	asm volatile(COUNT_DOWN : "+r"(n) : : "cc");
}

bool is_in_known_loop(__u64 address)
{
	return address >= (uintptr_t)__start_pfm_known_loop &&
	       address < (uintptr_t)__stop_pfm_known_loop;
}

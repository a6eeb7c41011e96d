// SPDX-License-Identifier: GPL-2.0
/*
 * Check that an emulated CPU runs the code that another has just written.
 * Static keys depend on that, and perfmon's hooks are behind one.
 */
#define _GNU_SOURCE
#include <cpuid.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "kselftest_harness.h"

#define PATCHES		20000

static struct {
	char before[4];		/* nop; nop; nop; mov $value, %eax */
	atomic_uint value;
	char after;		/* ret */
	char neighbour;		/* ret */
} *code;
static atomic_uint announced, stale;

static void run_on(int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		abort();
}

static void *call_code(void *unused)
{
	unsigned int least, a, b, c, d;

	run_on(1);
	do {
		least = announced;
		__cpuid(0, a, b, c, d);		/* serializes */
		stale += ((unsigned int (*)(void))code)() < least;
	} while (least < PATCHES);
	return NULL;
}

TEST(patched_code_is_never_stale)
{
	pthread_t caller;

	code = mmap(NULL, sizeof(*code), PROT_READ | PROT_WRITE | PROT_EXEC,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ASSERT_NE(MAP_FAILED, code);
	memcpy(code->before, "\x90\x90\x90\xb8", sizeof(code->before));
	code->after = '\xc3';
	/* As in a kernel's text, other code in the page has run already. */
	code->neighbour = '\xc3';
	((void (*)(void))&code->neighbour)();

	run_on(0);
	ASSERT_EQ(0, pthread_create(&caller, NULL, call_code, NULL));
	for (unsigned int value = 1; value <= PATCHES; value++) {
		atomic_store_explicit(&code->value, value, memory_order_relaxed);
		announced = value;
		/* The next write is to fall anywhere in the translation of this one. */
		for (int wait = rand() % 10000; wait; wait--)
			asm volatile("");
	}
	ASSERT_EQ(0, pthread_join(caller, NULL));
	EXPECT_EQ(0, stale);
}

TEST_HARNESS_MAIN

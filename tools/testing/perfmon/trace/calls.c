// SPDX-License-Identifier: GPL-2.0
/* Programs whose every call is known, for suites/trace_views.py. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CALLED			__attribute__((noipa))
#define ON_ITS_OWN_PAGE		__attribute__((__aligned__(4096), noipa))
#define NAP_NS			50000000
#define CRASH_ADDRESS		0x18

static jmp_buf way_out;

/* After a call, it keeps that from becoming a jump. */
static inline void no_tail_call(void)
{
	asm volatile("");
}

static CALLED void leaf(void)
{
}

static CALLED void twice(void)
{
	leaf();
	leaf();
	no_tail_call();
}

static CALLED void jumps_to_leaf(void)
{
	leaf();
}

static CALLED void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	no_tail_call();
}

static CALLED void uses_library(void)
{
	getppid();
	no_tail_call();
}

static CALLED void throws(void)
{
	longjmp(way_out, 1);
}

static CALLED void passes_through(void)
{
	throws();
	no_tail_call();
}

static CALLED void catches(void)
{
	if (!setjmp(way_out))
		passes_through();
	leaf();
	no_tail_call();
}

static CALLED void handler(int number)
{
	leaf();
	no_tail_call();
}

static CALLED void signals(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	no_tail_call();
}

/* The vDSO cannot be read on another machine. */
static CALLED void naps(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	nanosleep(&(struct timespec){ .tv_nsec = NAP_NS }, NULL);
	leaf();
	no_tail_call();
}

static CALLED void quits(void)
{
	_exit(0);
}

static CALLED void tree(void)
{
	twice();
	jumps_to_leaf();
	recurse(2);
	uses_library();
	catches();
	signals();
	naps();
	quits();
	no_tail_call();
}

/* The store is its first instruction. */
static CALLED void faults(long address)
{
	asm volatile("str xzr, [%0]" : : "r" (address)); /* the crash */
}

static CALLED void doomed(void)
{
	/* This is enough trace for several points of synchronisation. */
	for (int i = 0; i < 3000; i++)
		twice();
	faults(CRASH_ADDRESS); /* the last call */
	no_tail_call();
}

/* Two builds have it at one address, and only the second takes a branch in it. */
static ON_ITS_OWN_PAGE void differs(void)
{
	asm volatile(DIFFERENCE "; nop");
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "tree")) {
		tree();
	} else if (!strcmp(argv[1], "crash")) {
		printf("%p\n", faults);
		fflush(stdout);
		doomed();
	} else if (!strcmp(argv[1], "range")) {
		printf("%lx-%lx\n", (long)differs, (long)differs + 12);
	} else {
		differs();
		if (argc > 2)
			execl(argv[2], argv[2], argv[1], NULL);
	}
	return 0;
}

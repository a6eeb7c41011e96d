// SPDX-License-Identifier: GPL-2.0
/* Works under known call stacks. argv[1] chooses which, and argv[2] gives a number to some. */

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../loop.h"

#define WORK		10000000
/* The compiler must keep such a function, its name and its callers' frames. */
#define KEPT		__attribute__((noipa))

static char buffer[1 << 16];

static inline void not_a_tail_call(void)
{
	asm volatile("" : : : "memory");
}

static KEPT void bottom(void)
{
	loop(WORK);
}

static KEPT void descend(int levels)
{
	if (levels)
		descend(levels - 1);
	else
		bottom();
	not_a_tail_call();
}

static KEPT void large_frame(int size)
{
	char room[size];

	memset(room, 1, size);
	bottom();
	asm volatile("" : : "r" (room) : "memory");
}

/* The pages in the middle of this frame are not in memory. */
static KEPT void hollow_frame(void)
{
	char room[5 * 4096];

	madvise((void *)((unsigned long)room / 4096 * 4096 + 4096), 3 * 4096, MADV_DONTNEED);
	bottom();
	asm volatile("" : : "r" (room) : "memory");
}

static KEPT void fill(int byte)
{
	memset(buffer, byte | 1, sizeof(buffer));
	not_a_tail_call();
}

/* Much of its time goes into prologues, epilogues and the stub. */
static KEPT void busy_caller(int turn)
{
	buffer[0] = abs(turn);
	not_a_tail_call();
}

/* On arm64 this function of the C library keeps its return address in x15 during a call. */
static KEPT void search(int byte)
{
	*(char *)rawmemchr(memset(buffer, 1, 4096), byte) = 0;
}

static KEPT void read_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	not_a_tail_call();
}

static KEPT void enter_kernel(void)
{
	getppid();
	not_a_tail_call();
}

static KEPT void handler(int signal)
{
	bottom();
	not_a_tail_call();
}

static KEPT void signalled(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	not_a_tail_call();
}

static KEPT void *thread(void *unused)
{
	descend(0);
	return NULL;
}

/* The child never touches the frames above this one. */
static KEPT void forker(void)
{
	char room[8192];

	memset(room, 1, sizeof(room));
	asm volatile("" : : "r" (room) : "memory");
	if (!fork()) {
		descend(0);
		_exit(0);
	}
	wait(NULL);
}

int main(int argc, char **argv)
{
	int number = argc > 2 ? atoi(argv[2]) : 0;
	const char *how = argv[1];
	pthread_t other;

	for (int i = 0; i < number; i++) {
		if (!strcmp(how, "leaf"))
			fill(i);
		else if (!strcmp(how, "calls"))
			busy_caller(i);
		else if (!strcmp(how, "search"))
			search(0);
		else if (!strcmp(how, "clock"))
			read_clock();
		else if (!strcmp(how, "kernel"))
			enter_kernel();
		else
			break;
	}
	if (!strcmp(how, "deep"))
		descend(number);
	else if (!strcmp(how, "large"))
		large_frame(number);
	else if (!strcmp(how, "hollow"))
		hollow_frame();
	else if (!strcmp(how, "signal"))
		signalled();
	else if (!strcmp(how, "child"))
		forker();
	else if (!strcmp(how, "thread") && !pthread_create(&other, NULL, thread, NULL))
		pthread_join(other, NULL);
	return 0;
}

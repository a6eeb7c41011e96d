// SPDX-License-Identifier: GPL-2.0
/*
 * Sleeps for 300 ms, blocks on a pipe for 200 ms and computes for 100 ms, each in a
 * function and a region of its own. It prints the ns that each took by the clock.
 */

#include <perfmon/mark.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../loop.h"

#define KEPT	__attribute__((noipa))

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static KEPT int sleeps(void)
{
	return !usleep(300000);
}

static KEPT int blocks(void)
{
	int ends[2];
	char byte;

	if (pipe(ends))
		return 0;
	if (!fork())
		_exit(usleep(200000) || write(ends[1], "", 1) != 1);
	return read(ends[0], &byte, 1) == 1 && wait(NULL) > 0;
}

static KEPT int computes(void)
{
	long long until = now() + 100000000;

	while (now() < until)
		loop(100000);
	return 1;
}

static KEPT int timed(const char *name, int (*function)(void))
{
	long long start = now();
	int done;

	pfm_region_begin(name);
	done = function();
	pfm_region_end(name);
	printf("%s %lld\n", name, now() - start);
	return done;
}

int main(void)
{
	return !(timed("sleeps", sleeps) && timed("blocks", blocks) && timed("computes", computes));
}

// SPDX-License-Identifier: GPL-2.0
/*
 * phases MILLISECONDS: runs so long in user mode, then as long with a hundredth of
 * that rate of user instructions, and then at the full rate again.
 *
 * For each phase it prints when that began and ended, its time on a CPU, and the user
 * instructions that perf's driver counted in it.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "../loop.h"

#define RATIO	100
/* The user instructions in one step of a phase at the full rate. */
#define BURST	100000
#define TRIALS	20

static char buffer[256 << 10];
static int zeros, counter;

static long long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static long long instructions(void)
{
	long long count;

	if (read(counter, &count, sizeof(count)) != sizeof(count))
		err(1, "cannot read the counter");
	return count;
}

static void step(unsigned long in_user_mode, int reads)
{
	loop(in_user_mode);
	while (reads--)
		if (read(zeros, buffer, sizeof(buffer)) < 0)
			err(1, "cannot read /dev/zero");
}

static long long quickest_step(unsigned long in_user_mode, int reads)
{
	long long least = -1;

	for (int i = 0; i < TRIALS; i++) {
		long long start = now(CLOCK_MONOTONIC), time;

		step(in_user_mode, reads);
		time = now(CLOCK_MONOTONIC) - start;
		if (least < 0 || time < least)
			least = time;
	}
	return least;
}

static void run_for(long long length, unsigned long in_user_mode, int reads)
{
	long long start = now(CLOCK_MONOTONIC), before = instructions();
	long long used = now(CLOCK_THREAD_CPUTIME_ID);

	while (now(CLOCK_THREAD_CPUTIME_ID) - used < length)
		step(in_user_mode, reads);
	printf("phase %lld %lld %lld %lld\n", start, now(CLOCK_MONOTONIC),
	       now(CLOCK_THREAD_CPUTIME_ID) - used, instructions() - before);
}

int main(int argc, char **argv)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.exclude_kernel = 1,
	};
	long long length, few;

	if (argc != 2)
		errx(2, "usage: phases MILLISECONDS");
	length = atoll(argv[1]) * 1000000;
	zeros = open("/dev/zero", O_RDONLY);
	counter = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	if (zeros < 0 || counter < 0)
		err(1, "cannot open /dev/zero and a counter");
	/* A little less than its share leaves room for the calls around the loop. */
	few = 0.8 * BURST * quickest_step(2, 2) / quickest_step(BURST, 0) / RATIO;

	run_for(length, BURST, 0);
	run_for(length, few < 2 ? 2 : few, 2);
	run_for(length, BURST, 0);
	printf("total %lld\n", instructions());
	return 0;
}

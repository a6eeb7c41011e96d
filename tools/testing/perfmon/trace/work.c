// SPDX-License-Identifier: GPL-2.0
/* What the tests of pfm trace. It prints, in hexadecimal, what they should find. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "arm_workloads.h"

#define SEED		0x9e3779b97f4a7c15ULL
#define BAD_ADDRESS	0x18

static void run_loop(__u64 iterations)
{
	static __u64 data[2];

	/* SPE counts an instruction that faults twice, so the faults come first. */
	explicit_bzero(data, sizeof(data));
	wl_barriers(1);
	printf("loop %llx %llx\n", WL_ADDR(wl_loop), WL_ADDR(data));
	wl_loop(data, iterations);
}

/* Lists the taken branches but the last, which returns to the caller. */
static void branches(__u64 iterations)
{
	struct wl_block *blocks = calloc(WL_MAX_BLOCKS(iterations), sizeof(*blocks));
	size_t nr = wl_branches_blocks(SEED, iterations, blocks);

	wl_branches(SEED, iterations);
	printf("range %llx-%llx\n", WL_ADDR(wl_branches), WL_ADDR(wl_branches_end));
	for (size_t i = 0; i + 1 < nr; i++)
		if (blocks[i].taken && blocks[i].start != WL_ADDR(wl_br_barrier))
			printf("branch %llx %llx\n", blocks[i].end - 4, blocks[i + 1].start);
	free(blocks);
}

static void *loop_in_thread(void *iterations)
{
	__u64 data[2] = {};

	wl_loop(data, (__u64)iterations);
	return NULL;
}

/* After a line of input, three threads run the loop: once, twice and three times as long. */
static void threads(__u64 iterations)
{
	pthread_t thread[3];

	getchar();
	for (int i = 0; i < 3; i++)
		pthread_create(&thread[i], NULL, loop_in_thread, (void *)((i + 1) * iterations));
	for (int i = 0; i < 3; i++)
		pthread_join(thread[i], NULL);
}

static __attribute__((__noipa__)) void crash(__u64 iterations)
{
	wl_branches(SEED, iterations);
	wl_loop((void *)BAD_ADDRESS, 1);
	abort();
}

/* Runs a command in a time namespace whose clock is a second behind. */
static int run_behind(char **command)
{
	FILE *offsets;

	sleep(1);
	if (unshare(CLONE_NEWTIME))
		return EXIT_FAILURE;
	offsets = fopen("/proc/self/timens_offsets", "w");
	if (offsets && fputs("monotonic -1 0", offsets) > 0 && !fclose(offsets))
		execvp(*command, command);
	return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	if (argc > 2 && !strcmp(argv[1], "behind"))
		return run_behind(argv + 2);
	if (argc != 3)
		return EXIT_FAILURE;
	if (!strcmp(argv[1], "loop"))
		run_loop(atoll(argv[2]));
	else if (!strcmp(argv[1], "branches"))
		branches(atoll(argv[2]));
	else if (!strcmp(argv[1], "spin"))
		wl_branches(SEED, atoll(argv[2]));
	else if (!strcmp(argv[1], "threads"))
		threads(atoll(argv[2]));
	else if (!strcmp(argv[1], "crash"))
		crash(atoll(argv[2]));
	else
		wl_barriers(atoll(argv[2]));
	return EXIT_SUCCESS;
}

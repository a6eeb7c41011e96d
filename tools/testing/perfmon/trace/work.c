// SPDX-License-Identifier: GPL-2.0
/* What the tests of pfm trace. It prints, in hexadecimal, what they should find. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arm_workloads.h"

#define SEED	0x9e3779b97f4a7c15ULL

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

int main(int argc, char **argv)
{
	if (argc != 3)
		return EXIT_FAILURE;
	if (!strcmp(argv[1], "loop"))
		run_loop(atoll(argv[2]));
	else if (!strcmp(argv[1], "branches"))
		branches(atoll(argv[2]));
	else
		wl_barriers(atoll(argv[2]));
	return EXIT_SUCCESS;
}

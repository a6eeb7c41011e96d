// SPDX-License-Identifier: GPL-2.0
/* workload forks N, or workload busy N: makes N processes, or runs N instructions. */

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../loop.h"

#define DEPTH	8

static __attribute__((noipa)) void descend(int depth, unsigned long instructions)
{
	if (depth)
		descend(depth - 1, instructions);
	else
		loop(instructions);
}

static void make_processes(unsigned long count)
{
	while (count--) {
		pid_t child = fork();

		if (!child)
			_exit(0);
		if (child < 0 || waitpid(child, NULL, 0) != child)
			err(1, "fork");
	}
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: workload forks|busy N");
	if (!strcmp(argv[1], "forks"))
		make_processes(strtoul(argv[2], NULL, 10));
	else
		descend(DEPTH, strtoul(argv[2], NULL, 10));
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Forks children that each run a loop of their own, all at once. It prints the
 * PID of each and the address of its loop, which no other process runs.
 */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "loops.h"

#define TURNS		4
#define ITERATIONS	256

static void run_child(int number, int gate[2])
{
	void (*loop)(unsigned long iterations) = (void *)loops + number * LOOP_SIZE;
	char none;

	close(gate[1]);
	if (read(gate[0], &none, 1))
		_exit(EXIT_FAILURE);
	for (int turn = 0; turn < TURNS; turn++) {
		cpu_set_t cpus;

		CPU_ZERO(&cpus);
		CPU_SET((number + turn) % 2, &cpus);
		sched_setaffinity(0, sizeof(cpus), &cpus);
		loop(ITERATIONS);
	}
	_exit(EXIT_SUCCESS);
}

int main(void)
{
	int gate[2], status, failed = 0;

	if (pipe(gate))
		return EXIT_FAILURE;
	for (int number = 0; number < CHILDREN; number++) {
		pid_t child = fork();

		if (!child)
			run_child(number, gate);
		printf("child %d %lx\n", child, (unsigned long)loops + number * LOOP_SIZE);
	}
	close(gate[1]);
	while (wait(&status) > 0)
		failed |= status;
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

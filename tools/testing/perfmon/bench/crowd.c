// SPDX-License-Identifier: GPL-2.0
/* Another process, whose threads sleep on all the CPUs and each have a started context. */

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "bench.h"

#define STACK_SIZE	(256 * 1024)
#define SPARE_FILES	64

static pthread_barrier_t together;

static double slab_bytes(void)
{
	FILE *meminfo = fopen("/proc/meminfo", "r");
	char line[128];
	long kib;

	while (meminfo && fgets(line, sizeof(line), meminfo)) {
		if (sscanf(line, "Slab: %ld", &kib) == 1) {
			fclose(meminfo);
			return kib * 1024.0;
		}
	}
	errx(1, "no Slab line in /proc/meminfo");
}

static void *member(void *number)
{
	cpu_set_t cpu;

	CPU_ZERO(&cpu);
	CPU_SET((uintptr_t)number % get_nprocs(), &cpu);
	must(sched_setaffinity(0, sizeof(cpu), &cpu));
	pthread_barrier_wait(&together);
	started_context();
	pthread_barrier_wait(&together);
	for (;;)
		pause();
	return NULL;
}

/* Return: the kernel memory that each thread's context took. */
static double gather(unsigned int threads)
{
	struct rlimit files = { threads + SPARE_FILES, threads + SPARE_FILES };
	pthread_attr_t attr;
	pthread_t thread;
	double before;

	must(setrlimit(RLIMIT_NOFILE, &files));
	pthread_barrier_init(&together, NULL, threads + 1);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, STACK_SIZE);
	for (uintptr_t i = 0; i < threads; i++)
		if (pthread_create(&thread, &attr, member, (void *)i))
			errx(1, "no room for %u threads", threads);

	before = slab_bytes();
	pthread_barrier_wait(&together);
	pthread_barrier_wait(&together);
	return (slab_bytes() - before) / threads;
}

pid_t start_crowd(unsigned int threads, double *bytes_each)
{
	int ready[2];
	pid_t child;

	must(pipe(ready));
	child = must(fork());
	if (!child) {
		must(prctl(PR_SET_PDEATHSIG, SIGKILL));
		*bytes_each = gather(threads);
		must(write(ready[1], bytes_each, sizeof(*bytes_each)));
		for (;;)
			pause();
	}
	close(ready[1]);
	if (read(ready[0], bytes_each, sizeof(*bytes_each)) != sizeof(*bytes_each))
		errx(1, "the crowd of %u did not gather", threads);
	close(ready[0]);
	/* Lets the last of them fall asleep. */
	sleep(1);
	return child;
}

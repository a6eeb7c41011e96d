// SPDX-License-Identifier: GPL-2.0
/*
 * Work with known counts, for machines whose CPUs 0 and 1 are of two types.
 *
 *	cores KIND ON_FIRST ON_SECOND VISITS [THREADS]
 *
 * does so much of one kind of work on each CPU, in so many visits to the second.
 * With no visits it stays where it is, and does the first amount only. KIND is one
 * of kinds[], or "perf" for a loop that perf_event counts as well.
 */
#include <err.h>
#include <linux/perf_event.h>
#include <perfmon/mark.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../selftests/perfmon/sw_incr.h"
#include "../loop.h"

#define NR_TYPES		2
#define MAX_THREADS	8
#define PERF_PMU_SHIFT	32
#define NEVER_MERGED	__attribute__((__noipa__))

typedef void (*work_fn)(unsigned long n);

static unsigned long amount[NR_TYPES], visits;
static work_fn work[NR_TYPES];

static NEVER_MERGED void on_first(unsigned long n)
{
	loop(n);
}

static NEVER_MERGED void on_second(unsigned long n)
{
	loop(n);
}

static void increment(unsigned long n)
{
	sw_incr(n);
}

static void lock(unsigned long n)
{
	static unsigned long word;

	while (n--)
		__atomic_add_fetch(&word, 1, __ATOMIC_SEQ_CST);
}

static void multiply(unsigned long n)
{
	double product = 1;

	while (n--) {
		product *= 1.0000001;
		asm volatile("" : "+m"(product));
	}
}

static const struct {
	const char *name;
	work_fn work[NR_TYPES];
} kinds[] = {
	{ "loop", { on_first, on_second } },
	{ "perf", { on_first, on_second } },
	{ "increment", { increment, increment } },
	{ "lock", { lock, lock } },
	{ "multiply", { multiply, multiply } },
	{}
};

static void move_to(int cpu)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	if (sched_setaffinity(0, sizeof(only), &only))
		err(1, "cannot move to CPU %d", cpu);
}

static void *travel(void *unused)
{
	pfm_region_begin("travel");
	if (!visits)
		work[0](amount[0]);
	for (unsigned long visit = 0; visit < visits; visit++) {
		move_to(1);
		work[1](amount[1] / visits);
		move_to(0);
		work[0](amount[0] / visits);
	}
	pfm_region_end("travel");
	return NULL;
}

/* Counts user instructions on the PMU that the environment names for this CPU. */
static int open_perf(int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.exclude_kernel = 1,
	};
	int fd;

	attr.config |= atoll(getenv(cpu ? "SECOND_TYPE" : "FIRST_TYPE")) << PERF_PMU_SHIFT;
	fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	if (fd < 0)
		err(1, "perf_event_open");
	return fd;
}

static void travel_with_perf(void)
{
	int fd[NR_TYPES] = { open_perf(0), open_perf(1) };
	unsigned long long count;

	travel(NULL);
	for (int cpu = 0; cpu < NR_TYPES; cpu++)
		if (read(fd[cpu], &count, sizeof(count)) == sizeof(count))
			printf("perf %llu\n", count);
}

int main(int argc, char **argv)
{
	int nr_threads = argc > 5 ? atoi(argv[5]) : 0;
	pthread_t threads[MAX_THREADS];

	for (int i = 0; argc > 4 && kinds[i].name; i++)
		if (!strcmp(argv[1], kinds[i].name))
			memcpy(work, kinds[i].work, sizeof(work));
	if (!work[0] || nr_threads > MAX_THREADS)
		errx(2, "bad arguments");
	amount[0] = atol(argv[2]);
	amount[1] = atol(argv[3]);
	visits = atol(argv[4]);

	for (int i = 0; i < nr_threads; i++)
		pthread_create(&threads[i], NULL, travel, NULL);
	for (int i = 0; i < nr_threads; i++)
		pthread_join(threads[i], NULL);
	if (!strcmp(argv[1], "perf"))
		travel_with_perf();
	else if (!nr_threads)
		travel(NULL);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0
/* Programs whose faults, system calls and switches are known. Build it with whole stacks. */
#include <err.h>
#include <fcntl.h>
#include <perfmon/mark.h>
#include <sched.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../loop.h"

#define PAGE_BYTES	4096
#define PAGES_MAX	1000
/* Descriptors that are not open, and tell the parent's calls from the child's. */
#define PARENT_FD	1000
#define CHILD_FD	1001

static alignas(PAGE_BYTES) char pages[PAGES_MAX][PAGE_BYTES];

static void touch_pages(char *start, long nr)
{
	for (long i = 0; i < nr; i++)
		start[i * PAGE_BYTES + i] = 1;
}

static void seek_nowhere(int fd, long nr)
{
	for (long i = 0; i < nr; i++)
		lseek(fd, i, SEEK_SET);
}

static void faults(long nr)
{
	printf("@@ %p\n", pages);
	touch_pages(pages[0], nr);
}

/* On ramfs, a page of a file that was never written is not in the cache. */
static void major(long nr)
{
	int fd = open("ram/file", O_RDWR | O_CREAT | O_TRUNC, 0600);
	char *start = mmap(NULL, nr * PAGE_BYTES, PROT_WRITE, MAP_SHARED, fd, 0);

	if (start == MAP_FAILED || ftruncate(fd, nr * PAGE_BYTES) ||
	    madvise(start, nr * PAGE_BYTES, MADV_RANDOM))
		err(1, "ram/file");
	printf("@@ %p\n", start);
	touch_pages(start, nr);
}

static void calls(long nr)
{
	seek_nowhere(PARENT_FD, nr);
	loop(1000000);
	if (!fork()) {
		seek_nowhere(CHILD_FD, nr);
		_exit(0);
	}
	wait(NULL);
}

static char load_line(char *line)
{
	return *line;
}

/* To the model of an Intel PMU, the last line of a page is in no cache. */
static void loads(long nr)
{
	for (long i = 0; i < 100 * nr; i++)
		load_line(&pages[0][PAGE_BYTES - 1]);
}

static void naps(long nr)
{
	while (nr--)
		nanosleep(&(struct timespec){ .tv_nsec = 2000000 }, NULL);
}

/* Start it on CPU 0 alone. */
static void moves(long nr)
{
	cpu_set_t cpus;

	for (long i = 1; i <= nr; i++) {
		CPU_ZERO(&cpus);
		CPU_SET(i % 2, &cpus);
		if (sched_setaffinity(0, sizeof(cpus), &cpus))
			err(1, "CPU %ld", i % 2);
	}
}

static void regions(long nr)
{
	/* The first calls fault in their own code. */
	pfm_region_begin("warm");
	seek_nowhere(PARENT_FD, 1);
	pfm_region_end("warm");
	pfm_region_begin("touch");
	touch_pages(pages[0], nr);
	pfm_region_end("touch");
	pfm_region_begin("seek");
	seek_nowhere(PARENT_FD, 2 * nr);
	pfm_region_end("seek");
}

static void rename_oddly(long nr)
{
	prctl(PR_SET_NAME, "\033[2J\n\xff\"");
}

static const struct {
	const char *name;
	void (*run)(long nr);
} modes[] = {
	{ "faults", faults }, { "major", major }, { "calls", calls }, { "naps", naps },
	{ "moves", moves }, { "regions", regions }, { "rename", rename_oddly },
	{ "loads", loads }, {}
};

/* Given a third argument, it first waits for a line from that file. */
int main(int argc, char **argv)
{
	for (int i = 0; argc > 2 && atol(argv[2]) <= PAGES_MAX && modes[i].name; i++) {
		if (strcmp(argv[1], modes[i].name))
			continue;
		if (argc > 3 && read(open(argv[3], O_RDONLY), &(char){ 0 }, 1) != 1)
			err(1, "%s", argv[3]);
		modes[i].run(atol(argv[2]));
		return 0;
	}
	errx(2, "usage: traced MODE NUMBER [FIFO]");
}

// SPDX-License-Identifier: GPL-2.0
/*
 * known THREADS N: each of that many threads makes N calls of getppid(), and takes N major
 * faults, 2 * N minor ones in user mode and 3 * N in kernel mode. The current folder must be on
 * a ramfs, where a hole in a file is read in as if from a disk.
 *
 * The threads begin when the program has said that it is ready, and has read a line or none.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE_BYTES	4096

static pthread_barrier_t together;
static long n;

static char *map(long pages, int flags, int fd)
{
	char *start = mmap(NULL, pages * PAGE_BYTES, PROT_READ | PROT_WRITE, flags, fd, 0);

	/* Otherwise one fault would bring in several pages. */
	if (start == MAP_FAILED || madvise(start, pages * PAGE_BYTES, MADV_RANDOM))
		err(1, "mmap");
	return start;
}

static void *work(void *unused)
{
	char name[] = "holeXXXXXX", *file, *memory;
	int fd = mkstemp(name);

	if (fd < 0 || unlink(name) || ftruncate(fd, n * PAGE_BYTES))
		err(1, "%s", name);
	file = map(n, MAP_SHARED, fd);
	memory = map(5 * n, MAP_PRIVATE | MAP_ANONYMOUS, -1);
	prctl(PR_SET_NAME, "worker");
	pthread_barrier_wait(&together);
	pthread_barrier_wait(&together);

	for (long i = 0; i < n; i++) {
		syscall(SYS_getppid);
		__atomic_load_n(&file[i * PAGE_BYTES], __ATOMIC_RELAXED);
	}
	for (long i = 0; i < 2 * n; i++)
		__atomic_store_n(&memory[i * PAGE_BYTES], 1, __ATOMIC_RELAXED);
	for (long i = 2 * n; i < 5 * n; i++)
		if (!getcwd(&memory[i * PAGE_BYTES], PAGE_BYTES))
			err(1, "getcwd");
	return NULL;
}

int main(int argc, char **argv)
{
	int nr = argc == 3 ? atoi(argv[1]) : 0;
	pthread_t *thread = calloc(nr, sizeof(*thread));

	if (!nr)
		errx(2, "usage: known THREADS N");
	n = atol(argv[2]);
	pthread_barrier_init(&together, NULL, nr + 1);
	for (int i = 0; i < nr; i++)
		if (pthread_create(&thread[i], NULL, work, NULL))
			errx(1, "cannot start thread %d", i);
	pthread_barrier_wait(&together);
	puts("ready");
	fflush(stdout);
	getchar();
	pthread_barrier_wait(&together);
	for (int i = 0; i < nr; i++)
		pthread_join(thread[i], NULL);
	return 0;
}

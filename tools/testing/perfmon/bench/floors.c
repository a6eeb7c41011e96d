// SPDX-License-Identifier: GPL-2.0
/* What the kernel's commonest paths cost while nothing is monitored. It needs no perfmon. */

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"

#define FAULT_PAGES	2048

static char *untouched;
static size_t page_size;

static void null_call(void)
{
	syscall(SYS_getppid);
}

static void fork_and_reap(void)
{
	pid_t child = must(fork());

	if (!child)
		_exit(0);
	must(waitpid(child, NULL, 0));
}

static void page_fault(void)
{
	*untouched = 1;
	untouched += page_size;
}

void bench_floors(void)
{
	void *pages;

	report("null_call", PERFMON, measure("null_call", PERFMON, null_call));
	report("bare_fork", PERFMON, measure_long("bare_fork", PERFMON, fork_and_reap));

	page_size = getpagesize();
	pages = (void *)must(mmap(NULL, FAULT_PAGES * page_size, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	untouched = pages;
	report("bare_fault", PERFMON, measure("bare_fault", PERFMON, page_fault));
	munmap(pages, FAULT_PAGES * page_size);
}

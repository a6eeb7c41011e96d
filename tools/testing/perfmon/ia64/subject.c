// SPDX-License-Identifier: GPL-2.0
/* What pfm measures on ia64: "touch PAGES", in a region, or "spin MILLISECONDS". */

#include <perfmon/mark.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

static int touch(long pages)
{
	long size = sysconf(_SC_PAGESIZE);
	char *memory = mmap(NULL, (pages + 1) * size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return 1;
	/* This takes the faults of the marks' own code. */
	pfm_region_begin("warm up");
	pfm_region_end("warm up");
	pfm_region_begin("touch");
	for (long page = 0; page < pages; page++)
		memory[page * size] = 1;
	pfm_region_end("touch");
	return 0;
}

static __attribute__((noipa)) int spin(long milliseconds)
{
	while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000))
		for (int i = 0; i < 200000; i++)
			asm volatile("");
	return 0;
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	return (strcmp(argv[1], "touch") ? spin : touch)(atol(argv[2]));
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Sweeps over each kind of memory in a function of its own, for suites/trace_views.py.
 * The sizes choose which of the model's caches serves it. With an argument, it first
 * says that it is ready, and waits for a line on its input.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define CALLED		__attribute__((noipa))
#define LINE		64
#define PAGE		4096
#define ACCESSES	65536
#define LOAD		"ldr xzr, [%0]"
#define STORE		"str xzr, [%0]"

#define SWEEP(name, access)							\
static CALLED void name(const char *array, size_t size, size_t stride)		\
{										\
	for (size_t i = 0; i < ACCESSES; i++)					\
		asm volatile(access : : "r" (array + (i * stride & (size - 1))));	\
}

SWEEP(warm_up, LOAD)
SWEEP(reads_data, LOAD)
SWEEP(reads_constants, LOAD)
SWEEP(reads_bss, LOAD)
SWEEP(reads_library, LOAD)
SWEEP(reads_mapping, LOAD)
SWEEP(reads_stack, LOAD)
SWEEP(writes_heap, STORE)

static char in_data[8 << 10] = { 1 };
static const char in_constants[8 << 10] = { 1 };
static char in_bss[128 << 10];

char *library_array(void);

static void sweep(typeof(warm_up) how, const char *array, size_t size, size_t stride)
{
	warm_up(array, size, stride);
	how(array, size, stride);
}

int main(int argc, char **argv)
{
	char *mapping = mmap(NULL, 16 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char on_stack[PAGE] = {}, *on_heap = calloc(1, PAGE);

	if (argc > 1) {
		puts("ready");
		fflush(stdout);
		getchar();
	}
	sweep(reads_data, in_data, sizeof(in_data), LINE);
	sweep(reads_constants, in_constants, sizeof(in_constants), LINE);
	sweep(reads_bss, in_bss, sizeof(in_bss), LINE);
	sweep(reads_library, library_array(), 2 << 20, LINE);
	sweep(reads_mapping, mapping, 16 << 20, PAGE);
	sweep(reads_stack, on_stack, sizeof(on_stack), LINE);
	sweep(writes_heap, on_heap, PAGE, LINE);
	return 0;
}

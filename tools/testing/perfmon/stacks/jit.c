// SPDX-License-Identifier: GPL-2.0
/*
 * A JIT compiler for arm64. Each argument is a kind of memory, in which it compiles
 * and runs a function "in_KIND" that it lists in /tmp/perf-PID.map. Or it is "dump",
 * to use a jitdump; or "serve", to go on running the last function for ever.
 */

#include <fcntl.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define SIZE	4096
#define TURNS	2500000
#define RWX	(PROT_READ | PROT_WRITE | PROT_EXEC)

/* 1: subs x0, x0, #1; b.ne 1b; ret */
static const uint32_t countdown[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
static alignas(SIZE) char data[SIZE] = { 1 };

static void compile(char *at)
{
	memcpy(at, countdown, sizeof(countdown));
	__builtin___clear_cache(at, at + sizeof(countdown));
}

static void run(const char *code, long times)
{
	((void (*)(long))code)(times * TURNS);
}

static char *map_file(int fd)
{
	return ftruncate(fd, SIZE) ? NULL : mmap(NULL, SIZE, RWX, MAP_SHARED, fd, 0);
}

static char *memory_of(const char *kind)
{
	int sharing = *kind == 's' ? MAP_SHARED : MAP_PRIVATE;
	char *page = data;

	if (!strcmp(kind, "anonymous") || !strcmp(kind, "shared"))
		return mmap(NULL, SIZE, RWX, MAP_ANONYMOUS | sharing, -1, 0);
	if (!strcmp(kind, "memfd"))
		return map_file(memfd_create("code", 0));
	if (!strcmp(kind, "file"))
		return map_file(open("/dev/shm/code", O_RDWR | O_CREAT, 0600));
	if (!strcmp(kind, "heap"))
		page = (char *)(((uintptr_t)sbrk(2 * SIZE) + SIZE - 1) & -SIZE);
	return mprotect(page, SIZE, RWX) ? NULL : page;
}

static void add_to_dump(FILE *dump, uint32_t type, const uint64_t *words, size_t nr,
			const char *name)
{
	uint32_t tail = name ? strlen(name) + 1 + sizeof(countdown) : 0;
	uint32_t size = 24 + nr * sizeof(*words) + tail;
	const uint32_t prefix[] = { type, size }, ids[] = { getpid(), gettid() };
	struct timespec now;
	uint64_t time;

	clock_gettime(CLOCK_MONOTONIC, &now);
	time = now.tv_sec * 1000000000ULL + now.tv_nsec;
	fwrite(prefix, sizeof(prefix), 1, dump);
	fwrite(&time, sizeof(time), 1, dump);
	fwrite(ids, sizeof(ids), 1, dump);
	fwrite(words, sizeof(*words), nr, dump);
	if (name) {
		fwrite(name, strlen(name) + 1, 1, dump);
		fwrite(countdown, sizeof(countdown), 1, dump);
	}
}

/* "first" runs for one part, "second" in the same place for two, and elsewhere for three more. */
static void use_dump(void)
{
	const uint32_t header[] = { 0x4a695444, 1, 40, 183, 0, getpid(), 0, 0, 0, 0 };
	char *code = memory_of("anonymous"), path[64];
	uint64_t at = (uintptr_t)code, size = sizeof(countdown);
	FILE *dump;

	sprintf(path, "/tmp/jit-%d.dump", getpid());
	dump = fopen(path, "w+");
	fwrite(header, sizeof(header), 1, dump);
	mmap(NULL, SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
	compile(code);
	compile(code + 64);
	add_to_dump(dump, 0, (uint64_t []) { at, at, size, 1 }, 4, "first");
	run(code, 1);
	add_to_dump(dump, 0, (uint64_t []) { at, at, size, 2 }, 4, "second");
	run(code, 2);
	add_to_dump(dump, 1, (uint64_t []) { at + 64, at, at + 64, size, 2 }, 5, NULL);
	run(code + 64, 3);
	fclose(dump);
}

int main(int argc, char **argv)
{
	char path[64], *code = NULL;
	FILE *map;

	if (!strcmp(argv[1], "dump")) {
		use_dump();
		return 0;
	}
	sprintf(path, "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	for (argv++; *argv && strcmp(*argv, "serve"); argv++) {
		code = memory_of(*argv);
		compile(code);
		fprintf(map, "%lx %zx in_%s\n", (uintptr_t)code, sizeof(countdown), *argv);
		run(code, 1);
	}
	/* As with any buffered stream, the names come long after the code has run. */
	fclose(map);
	while (*argv && code)
		run(code, 1);
	return 0;
}

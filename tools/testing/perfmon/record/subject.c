// SPDX-License-Identifier: GPL-2.0
/* Programs for pfm record to watch. Build it with whole stacks. See modes[]. */
#include <err.h>
#include <linux/perfmon.h>
#include <perfmon/mark.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "../loop.h"
#include "library.h"

#define PAGE_BYTES	4096
#define GENERATED_BYTES	256
#define DEEP_WORK	10000000
/* Quotes, markup, a formula, control characters, good UTF-8 and three kinds of bad. */
#define ODD_NAME	"=\"<&>;,\\\n\x01\xc3\xa9\xff\xed\xa0\x80\xf8\x88\x80\x80\x80"

/* The assembler takes any name in quotes. */
static void odd_function(unsigned long n) asm("\"=<b>&;\xff\"");
static void mangled_function(unsigned long n) asm("_ZN5shape4areaEm");

static void odd_function(unsigned long n)
{
	loop(n);
}

static void mangled_function(unsigned long n)
{
	loop(n);
}

static void sixty(unsigned long n)
{
	loop(6 * n);
}

static void thirty(unsigned long n)
{
	loop(3 * n);
}

static void ten(unsigned long n)
{
	loop(n);
}

static void forty(unsigned long n)
{
	thirty(n);
	ten(n);
}

static void run_split(unsigned long n)
{
	sixty(n / 10);
	forty(n / 10);
}

static void *in_thread(void *n)
{
	prctl(PR_SET_NAME, "helper");
	thirty((unsigned long)n);
	return NULL;
}

/* The same shares, in the main thread, a second thread and a child that does not exec. */
static void run_family(unsigned long n)
{
	pthread_t thread;

	if (!fork()) {
		ten(n / 10);
		_exit(0);
	}
	pthread_create(&thread, NULL, in_thread, (void *)(n / 10));
	sixty(n / 10);
	pthread_join(thread, NULL);
	wait(NULL);
}

static void run_library(unsigned long n)
{
	in_library(n);
	mangled_function(n);
}

static char *code_page(void)
{
	return mmap(NULL, PAGE_BYTES, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* Makes a copy of ten(), and names it as a JIT compiler would. */
static void generate(char *code, const char *name)
{
	char path[32];
	FILE *map;

	memcpy(code, ten, GENERATED_BYTES);
	__builtin___clear_cache(code, code + GENERATED_BYTES);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "a");
	fprintf(map, "%p %x %s\n", code, GENERATED_BYTES, name);
	fclose(map);
}

static void call(char *code, unsigned long n)
{
	((void (*)(unsigned long))code)(n);
}

static void run_generated(unsigned long n)
{
	char *code = code_page();

	generate(code, "Script:run (a.js)");
	call(code, n);
}

/* A child runs code that it has inherited, and then its own, where the parent has other code. */
static void run_forked(unsigned long n)
{
	char *early = code_page(), *late = early + GENERATED_BYTES;

	generate(early, "before_the_fork");
	if (!fork()) {
		generate(late, "freed");
		generate(late, "child_work");
		call(early, n / 4);
		call(late, n / 4 * 3);
		_exit(0);
	}
	wait(NULL);
	generate(late, "parent_never_ran");
}

static void run_deep(unsigned long n)
{
	if (n)
		run_deep(n - 1);
	else
		ten(DEEP_WORK);
}

static void run_clock(unsigned long n)
{
	struct timespec now;

	while (n--)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

static void touch(char *pages, unsigned long n)
{
	for (unsigned long i = 0; i < n; i++)
		pages[i * PAGE_BYTES] = 1;
}

static char *fresh_pages(unsigned long n)
{
	return mmap(NULL, n * PAGE_BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void loop_region(const char *name, unsigned long n)
{
	pfm_region_begin(name);
	loop(n);
	pfm_region_end(name);
}

static void run_regions(unsigned long n)
{
	char *pages = fresh_pages(1000);

	/* Fault in the code, and have the dynamic linker bind what it calls. */
	loop_region("warm", 2);
	pfm_region_begin("outer");
	loop_region("once", n);
	for (int i = 0; i < 3; i++)
		loop_region("many", 2 * n);
	pfm_region_begin("touch");
	touch(pages, 1000);
	pfm_region_end("touch");
	pfm_region_end("outer");
	printf("pages %p\n", pages);
}

static void run_unpaired(unsigned long n)
{
	pfm_region_end("stray");
	pfm_region_begin("first");
	pfm_region_begin("second");
	pfm_region_end("first");
	pfm_region_end("second");
	while (n--)
		pfm_region_begin("open");
}

static void run_leaky(unsigned long n)
{
	while (n--) {
		pfm_region_begin("request");
		pfm_region_begin("parse");
		if (n % 2)
			pfm_region_end("parse");
		pfm_region_end("request");
	}
}

static void run_odd(unsigned long n)
{
	prctl(PR_SET_NAME, ODD_NAME);
	pfm_mark(ODD_NAME);
	pfm_region_begin(ODD_NAME);
	odd_function(n);
	pfm_region_end(ODD_NAME);
	syscall(pfm_mark_find_base() + PFM_SYS_EVENT, 0, PFM_EVENT_PRIVATE, "\0\xff", 2);
}

static void run_marks(unsigned long n)
{
	char number[32];

	for (unsigned long i = 0; i < n; i++) {
		snprintf(number, sizeof(number), "%lu", i);
		pfm_mark(number);
	}
}

static const struct {
	const char *name;
	void (*run)(unsigned long n);
} modes[] = {
	{ "split", run_split },		/* instructions */
	{ "family", run_family },	/* instructions */
	{ "library", run_library },	/* instructions in each of two functions */
	{ "generated", run_generated },	/* instructions */
	{ "forked", run_forked },	/* instructions */
	{ "deep", run_deep },		/* frames above the work */
	{ "clock", run_clock },		/* calls */
	{ "regions", run_regions },	/* instructions */
	{ "unpaired", run_unpaired },	/* regions left open */
	{ "leaky", run_leaky },		/* requests, of which half leave a region open */
	{ "odd", run_odd },		/* instructions */
	{ "marks", run_marks },		/* marks */
	{}
};

int main(int argc, char **argv)
{
	for (int i = 0; modes[i].name; i++) {
		if (argc == 3 && !strcmp(argv[1], modes[i].name)) {
			modes[i].run(atol(argv[2]));
			return 0;
		}
	}
	errx(2, "unknown mode");
}

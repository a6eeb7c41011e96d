/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
/*
 * Runs tests, each in a process of its own, and reports them in TAP. kselftest's
 * harness would need a kernel tree, and is GPL-2.0 only.
 */
#ifndef PERFMON_TESTS_TAP_H
#define PERFMON_TESTS_TAP_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define TAP_TIMEOUT_SECONDS	60

struct tap_test {
	const char *name;
	void (*run)(void);
	struct tap_test *next;
};

static struct tap_test *tap_first, **tap_last = &tap_first;
static bool tap_failed;

#define TAP_ATTRIBUTE(...) __attribute__((__VA_ARGS__))

#define TEST(name)							\
static void name##_run(void);						\
static struct tap_test name##_test = { #name, name##_run, NULL };	\
TAP_ATTRIBUTE(__constructor__) static void name##_add(void)		\
{									\
	*tap_last = &name##_test;					\
	tap_last = &name##_test.next;					\
}									\
static void name##_run(void)

/* A test goes on after a CHECK() that fails, and ends at a REQUIRE() that does. */
#define CHECK(holds)	tap_check(holds, #holds, __LINE__, false)
#define REQUIRE(holds)	tap_check(holds, #holds, __LINE__, true)

static inline void tap_check(bool holds, const char *text, int line, bool fatal)
{
	if (holds)
		return;
	printf("# line %d: %s\n", line, text);
	tap_failed = true;
	if (fatal)
		exit(1);
}

/* Returns the program's exit status. */
static inline int tap_run(void)
{
	int number = 0, failures = 0;

	for (const struct tap_test *test = tap_first; test; test = test->next) {
		int status = -1;
		pid_t pid;

		fflush(stdout);
		pid = fork();
		if (!pid) {
			alarm(TAP_TIMEOUT_SECONDS);
			test->run();
			exit(tap_failed);
		}
		if (pid > 0)
			waitpid(pid, &status, 0);
		printf("%s %d %s\n", status ? "not ok" : "ok", ++number, test->name);
		failures += !!status;
	}
	printf("1..%d\n", number);
	return !!failures;
}

#endif /* PERFMON_TESTS_TAP_H */

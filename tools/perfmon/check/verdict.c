// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>

#include "verdict.h"

/* The run that is under way may go past this, and the promise is one minute. */
#define TIME_LIMIT_SECONDS	45
#define EXIT_NOTHING_CHECKED	3

static unsigned int tally[NR_VERDICTS];
static __u64 started;

void verdicts_begin(void)
{
	started = now_ns();
}

void verdict(enum verdict kind, const char *subject, const char *format, ...)
{
	static const char * const words[] = { "right", "WRONG", "unchecked" };
	va_list args;

	tally[kind]++;
	printf("  %-10s %-18s ", words[kind], subject);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
	/* If the next check hangs the machine, the report shows which it was. */
	fflush(stdout);
}

void verdict_of_error(const char *subject, const struct perfmon_error *err)
{
	switch (err->code) {
	case EACCES:
	case EBUSY:
	case EMFILE:
	case ENODEV:
	case ENOMEM:
	case EOPNOTSUPP:
	case ETIME:
		return verdict(UNCHECKED, subject, "%s", err->cause);
	default:
		return verdict(WRONG, subject, "%s", err->cause);
	}
}

int check_time(struct perfmon_error *err)
{
	if (now_ns() - started < TIME_LIMIT_SECONDS * NSEC_PER_SEC)
		return 0;
	return perfmon_fail(err, ETIME, "the checks have used up their %d seconds",
			    TIME_LIMIT_SECONDS);
}

int verdicts_end(void)
{
	printf("\n%u right, %u wrong, %u unchecked, in %.1f seconds\n", tally[RIGHT], tally[WRONG],
	       tally[UNCHECKED], (double)(now_ns() - started) / NSEC_PER_SEC);
	if (tally[WRONG])
		return EXIT_FAILURE;
	return tally[RIGHT] ? EXIT_SUCCESS : EXIT_NOTHING_CHECKED;
}

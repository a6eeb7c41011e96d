// SPDX-License-Identifier: GPL-2.0
/* The checks of pfm check that count, and compare with what must have happened. */
#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "checks.h"
#include "loop.h"
#include "measure.h"
#include "text.h"
#include "verdict.h"

/* Work that sleeps or moves is cut into this many pieces. */
#define PIECES			10
/* No core retires more instructions than this in a cycle, even in one of its slowest clock. */
#define MAX_PER_CYCLE		64
/* There is a system call for so much length. The kernel's part is longer than the maximum. */
#define LENGTH_PER_CALL		500
#define MIN_PER_CALL		2
#define MAX_PER_CALL		40
/* Where perf_event takes the type of a PMU in the number of a generic event. */
#define PERF_PMU_SHIFT		32
#define PERF_DEVICES		"/sys/bus/event_source/devices"

/* For moving_loop(): a CPU of each PMU, and whether one of them could not be reached. */
static const int *stops;
static bool stranded;

static void sleeping_loop(unsigned long length)
{
	for (int piece = 0; piece < PIECES; piece++) {
		known_loop(length / PIECES);
		usleep(100);
	}
}

/* Runs the whole length on each type of core. */
static void moving_loop(unsigned long length)
{
	for (int piece = 0; piece < PIECES; piece++) {
		for (unsigned int id = 0; id < pmu_count(); id++) {
			stranded |= !move_to_cpu(stops[id]);
			known_loop(length / PIECES);
		}
	}
}

static void system_calls(unsigned long length)
{
	for (unsigned long n = length / LENGTH_PER_CALL; n; n--)
		getppid();
}

int events_for(struct perfmon_events *list, const struct pmu *pmu, const char *name,
	       unsigned int copies, struct perfmon_error *err)
{
	char *text = pmu && pmu_count() > 1 ? xasprintf("%s/%s/u", pmu->name, name) :
					      xasprintf("%s:u", name);
	int ret = 0;

	while (copies-- && !ret)
		ret = perfmon_events_parse(list, text, err);
	free(text);
	return ret ?: perfmon_events_assign(list, 1, err);
}

static struct measurement expecting(long long count, void (*work)(unsigned long length))
{
	return (struct measurement){
		.work = work,
		.low = count - TOLERANCE,
		.high = count + TOLERANCE,
	};
}

/* Prints the differences, once if they are all alike, and then @what they are. */
static void report(const char *subject, const struct measurement *m, const char *what)
{
	bool alike = true;
	size_t size;
	char *text;
	FILE *out = must(open_memstream(&text, &size));

	for (size_t i = 1; i < m->nr; i++)
		alike &= m->difference[i] == m->difference[0];
	for (size_t i = 0; i < (alike ? 1 : m->nr); i++)
		fprintf(out, "%s%s%s", i ? " and " : "", m->difference[i] < 0 ? "-" : "",
			grouped(llabs(m->difference[i])));
	fprintf(out, " %s", what);
	if (!is_right(m) && m->high == LLONG_MAX)
		fprintf(out, "; expected at least %s", grouped(m->low));
	else if (!is_right(m))
		fprintf(out, "; expected %s to %s", grouped(m->low), grouped(m->high));
	fclose(out);
	verdict(is_right(m) ? RIGHT : WRONG, subject, "%s", text);
	free(text);
}

/* Counts one event of @pmu, or none if @name is NULL. Returns false if it could not. */
static bool check(const char *subject, struct measurement m, const struct pmu *pmu,
		  const char *name, const char *what)
{
	struct perfmon_error err;
	int ret = (name ? events_for(&m.events, pmu, name, 1, &err) : 0) ?: measure(&m, &err);

	if (!ret && stranded)
		ret = perfmon_fail(&err, EBUSY, "a CPU was taken away from pfm");
	if (ret)
		verdict_of_error(subject, &err);
	else
		report(subject, &m, what);
	perfmon_events_free(&m.events);
	return !ret;
}

static bool has_event(const struct pmu *pmu, const char *name)
{
	struct perfmon_events events = {};
	int ret = events_for(&events, pmu, name, 1, NULL);

	perfmon_events_free(&events);
	return ret != -EOPNOTSUPP;
}

static void check_cycles(const struct pmu *pmu, const char *name)
{
	struct measurement m = {
		.work = known_loop,
		.low = LENGTH / MAX_PER_CYCLE,
		.high = LLONG_MAX,
	};

	check(name, m, pmu, name, "in that loop, where only a lower bound is known");
}

/* Fills as many counters as can be had, since a fault may be in one of them only. */
static void check_all_counters(const struct pmu *pmu)
{
	long long fixed = pmu_number(pmu, "fixed_counters");
	long long copies = MIN(pmu_number(pmu, "counters") + MAX(fixed, 0), MAX_VALUES);
	struct measurement m = expecting(LENGTH, known_loop);
	struct perfmon_error err;
	char *what;
	int ret;

	do {
		perfmon_events_free(&m.events);
		ret = events_for(&m.events, pmu, "instructions", MAX(copies, 1), &err) ?:
		      measure(&m, &err);
	} while (ret == -EBUSY && --copies > 0);
	perfmon_events_free(&m.events);
	if (ret)
		return verdict_of_error("all counters", &err);
	what = xasprintf("on %zu counters at once", m.nr);
	report("all counters", &m, what);
	free(what);
}

static void check_modes(const struct pmu *pmu)
{
	struct measurement m = {
		.work = system_calls,
		.low = MIN_PER_CALL * (LENGTH / LENGTH_PER_CALL),
		.high = MAX_PER_CALL * (LENGTH / LENGTH_PER_CALL),
	};
	char *what = xasprintf("around %s system calls", grouped(LENGTH / LENGTH_PER_CALL));

	check("user mode only", m, pmu, "instructions", what);
	free(what);
}

/* This takes perf's own code for the event, so that a wrong one of ours would show. */
static int open_perf_event(const struct pmu *pmu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	char type[16];

	if (pmu_count() > 1 &&
	    !perfmon_read_line(type, sizeof(type), PERF_DEVICES "/%s/type", pmu->name))
		attr.config |= strtoull(type, NULL, 10) << PERF_PMU_SHIFT;
	return syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static void check_with_perf(const struct pmu *pmu)
{
	struct measurement m = expecting(LENGTH, known_loop);

	m.perf_fd = open_perf_event(pmu);
	if (m.perf_fd < 0)
		return verdict(UNCHECKED, "perf_event", "cannot open one: %m");
	check("perf_event alone", m, pmu, NULL, "without perfmon");
	check("beside perf_event", m, pmu, "instructions", "by perfmon and perf_event at once");
	close(m.perf_fd);
}

void check_counting(const struct pmu *pmu)
{
	struct measurement loop = expecting(LENGTH, known_loop);
	char *what = xasprintf("in a loop of %s instructions", grouped(LENGTH));
	bool counts = check("instructions", loop, pmu, "instructions", what);

	free(what);
	check("branches", expecting(LENGTH / 2, known_loop), pmu, "branches",
	      "in that loop, of which they are half");
	check_cycles(pmu, "cycles");
	if (has_event(pmu, "ref-cycles"))
		check_cycles(pmu, "ref-cycles");
	if (!counts)
		return verdict(UNCHECKED, "other counts", "they all need to count instructions");

	check_all_counters(pmu);
	check_modes(pmu);
	check("context switches", expecting(LENGTH, sleeping_loop), pmu, "instructions",
	      "with sleeps in between");
	loop.user_read = true;
	check("user-mode read", loop, pmu, "instructions", "without a system call");
	check_with_perf(pmu);
}

void check_each_cpu(const struct pmu *pmu, const struct affinity *allowed)
{
	struct measurement m = expecting(LENGTH, known_loop);
	struct perfmon_error err;
	size_t right = 0, visited = 0;

	if (pmu->cpus.nr < 2 || events_for(&m.events, pmu, "instructions", 1, &err))
		return perfmon_events_free(&m.events);
	for (size_t i = 0; i < pmu->cpus.nr && !check_time(&err); i++) {
		int cpu = pmu->cpus.id[i];
		char subject[32];

		if (!affinity_has(allowed, cpu) || !move_to_cpu(cpu))
			continue;
		visited++;
		snprintf(subject, sizeof(subject), "CPU %d", cpu);
		if (measure(&m, &err))
			verdict_of_error(subject, &err);
		else if (!is_right(&m))
			report(subject, &m, "instructions");
		else
			right++;
	}
	if (right)
		verdict(RIGHT, "each CPU", "the loop's instructions on %zu of %zu CPUs", right,
			pmu->cpus.nr);
	if (visited < pmu->cpus.nr)
		verdict(UNCHECKED, "each CPU", "%zu were left out: %s", pmu->cpus.nr - visited,
			check_time(&err) ? err.cause : "they are not in pfm's affinity mask");
	perfmon_events_free(&m.events);
}

void check_moving(const int *cpus)
{
	struct measurement whole = expecting(pmu_count() * LENGTH, moving_loop);
	struct measurement parts = expecting(LENGTH, moving_loop);
	struct perfmon_error err;

	stops = cpus;
	if (!check("total", whole, NULL, "instructions", "instructions on all types together"))
		return;
	whole.user_read = true;
	check("user-mode read", whole, NULL, "instructions", "without a system call");
	if (perfmon_events_parse_per_pmu(&parts.events, "instructions:u", &err) ||
	    perfmon_events_assign(&parts.events, 1, &err)) {
		verdict_of_error("split", &err);
		return perfmon_events_free(&parts.events);
	}
	check("split", parts, NULL, NULL, "on each type");
}

// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <perfmon/system.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sizes.h"
#include "util.h"

/* Samples come at a steady rate. Other records come in bursts, and stacks are large. */
#define RING_FOR_SAMPLES	(512 << 10)
#define RING_FOR_BURSTS		(4 << 20)
#define AUX_FOR_TRACE		(4 << 20)
#define AUX_FOR_MANY_CPUS	(1024 << 10)
/* For all together, unless there are so many CPUs that each would lack a ring for samples. */
#define BUDGET			(64 << 20)
#define RING_SIZE_MAX		(1024ULL * 1024 * 1024)
#define SIZE_UNITS		"BKMG"

/* A plain number counts in @unit. Returns 0 for what is no size. */
static __u64 read_size(const char *text, __u64 unit)
{
	__u64 number;
	const char *letter;
	char *end;

	number = strtoull(text, &end, 10);
	end += strspn(end, " ");
	letter = *end ? strchr(SIZE_UNITS, toupper((unsigned char)*end)) : NULL;
	if (letter) {
		unit = 1ULL << 10 * (letter - SIZE_UNITS);
		end += 1 + (unit > 1 ? strspn(end + 1, "iBb") : 0);
	}
	return *end || number > RING_SIZE_MAX / unit ? 0 : number * unit;
}

static __u64 round_size(__u64 wanted, const char *what)
{
	__u64 size = getpagesize();

	while (size < wanted)
		size *= 2;
	if (size != wanted)
		warning("rounding %s up to %llu KiB, a power of two", what, size >> 10);
	return size;
}

static __u64 parse_size(const char *text, const char *what)
{
	__u64 size = read_size(text, getpagesize());

	if (!size)
		die_usage("-m takes a number of pages, or a size up to 1G, not '%s'", text);
	return round_size(size, what);
}

/* perf's "e" in front asks for a snapshot at the end, which pfm takes anyway. */
void sizes_parse_snapshot(struct recorder *recorder, const char *text)
{
	const char *rest = text ? text + strspn(text, "=e") : "";
	__u64 size = *rest ? read_size(rest, 1) : AUX_FOR_TRACE;

	if (size < 2ULL * getpagesize() || size > RING_SIZE_MAX / 4)
		die_usage("--snapshot takes a size from %dK to 256M, such as 4M, not '%s'",
			  2 * getpagesize() >> 10, text);
	recorder->plan.trace.keep = round_size(size, "the snapshot");
	if (*rest)
		recorder->aux_size = 2 * recorder->plan.trace.keep;
}

/* As perf takes them: "RING", "RING,AUX" or ",AUX". */
void sizes_parse(struct recorder *recorder, const char *text)
{
	char *aux = xstrdup(text), *ring = strsep(&aux, ",");

	/* Nobody starts a size with a zero, so this comma separates thousands. */
	if (*ring && aux && aux[0] == '0' && isdigit((unsigned char)aux[1]))
		die_usage("-m would take '%s' for two sizes, the rings' and the trace's\n%s", text,
			  "Write a number without separators.");
	if (*ring || !aux)
		recorder->ring_size = parse_size(ring, "the rings");
	if (aux)
		recorder->aux_size = parse_size(aux, "the area for trace");
	if (recorder->aux_size == (__u64)getpagesize())
		die_usage("trace needs at least 2 pages, not '%s'", aux);
	free(ring);
}

static __u64 count_threads(pid_t pid)
{
	char *path = xasprintf("/proc/%d/task", pid);
	struct stat folder = {};

	/* As in any folder, each subfolder adds a link to the two that it always has. */
	stat(path, &folder);
	free(path);
	return MAX(folder.st_nlink, 3) - 2;
}

static __u64 count_rings(const struct target *target)
{
	__u64 threads = target->tids.nr;

	if (target->cpus.nr)
		return target->cpus.nr;
	if (!target->no_inherit)
		return sysconf(_SC_NPROCESSORS_CONF);
	for (size_t i = 0; i < target->pids.nr; i++)
		threads += count_threads(target->pids.id[i]);
	return threads ?: 1;
}

/* What the kernel lets an ordinary user lock. */
static __u64 lockable(void)
{
	struct rlimit limit;
	char kib[32];

	if (!geteuid() || getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur == RLIM_INFINITY)
		return ~0ULL;
	perfmon_read_line(kib, sizeof(kib), "/proc/sys/kernel/perf_event_mlock_kb");
	return limit.rlim_cur + atoll(kib) * 1024 * sysconf(_SC_NPROCESSORS_ONLN);
}

static __u64 footprint(const struct pfm_ring_arg *ring)
{
	return getpagesize() + ring->data_size + ring->aux_size;
}

__u64 sizes_least_aux(const struct recorder *recorder)
{
	return (recorder->plan.trace.keep ? 4ULL : 2ULL) * getpagesize();
}

bool sizes_shrink(const struct recorder *recorder, struct pfm_ring_arg *ring)
{
	bool data = !recorder->ring_size && ring->data_size > (__u64)getpagesize();
	bool aux = !recorder->aux_size && ring->aux_size > sizes_least_aux(recorder);

	if (aux && (!data || ring->aux_size > ring->data_size))
		ring->aux_size /= 2;
	else if (data)
		ring->data_size /= 2;
	return data || aux;
}

/* Faults and switches at a fixed period come in bursts too. */
static bool has_unsteady_event(const struct plan *plan)
{
	for (size_t i = 0; i < plan->nr_sampled; i++)
		if (plan->events.event[i].kind == PERFMON_DRIVEN && !plan->described[i].attr.freq)
			return true;
	return false;
}

void sizes_choose(const struct recorder *recorder, struct pfm_ring_arg *ring)
{
	const struct trace_event *trace = &recorder->plan.trace;
	__u64 for_cpu = RING_FOR_SAMPLES + getpagesize() + (trace->unit ? AUX_FOR_MANY_CPUS : 0);
	__u64 for_cpus = for_cpu * sysconf(_SC_NPROCESSORS_CONF);
	__u64 memory = (__u64)sysconf(_SC_PHYS_PAGES) * getpagesize();
	__u64 budget = MIN(MAX(BUDGET, for_cpus), lockable());
	bool bursts = recorder->nr_markers || recorder->plan.user_events ||
		      recorder->plan.switches || recorder->plan.stack_size ||
		      recorder->plan.sample_type & (PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK) ||
		      has_unsteady_event(&recorder->plan);
	__u64 nr = count_rings(&recorder->target);

	ring->data_size = recorder->ring_size ?: bursts ? RING_FOR_BURSTS : RING_FOR_SAMPLES;
	if (trace->unit)
		ring->aux_size = recorder->aux_size ?: MAX(2 * trace->keep, AUX_FOR_TRACE);
	while (footprint(ring) > budget / nr && sizes_shrink(recorder, ring))
		;
	/* The kernel would rather kill other programs than refuse root the memory. */
	if (nr > 1 && footprint(ring) > memory / 2 / nr)
		die("%llu rings of %llu KiB would take over half of this machine's memory\n"
		    "Use smaller rings, with -m.", nr, footprint(ring) / 1024);
}

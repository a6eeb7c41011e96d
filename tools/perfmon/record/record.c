// SPDX-License-Identifier: GPL-2.0
/* pfm record: its options, and what it tells the user at the end. */
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "array.h"
#include "commands.h"
#include "recorder.h"
#include "text.h"
#include "util.h"

#define RING_SIZE_MAX	(1024ULL * 1024 * 1024)
#define SIZE_UNITS	"BKMG"

enum {
	OPTION_CALL_GRAPH = 0x100,
	OPTION_MARKER,
	OPTION_USER_EVENTS,
	OPTION_COUNTERS,
	OPTION_PER_THREAD,
};

static const char short_options[] = TARGET_SHORT_OPTIONS "e:c:F:go:m:nqh";

static const struct option long_options[] = {
	TARGET_LONG_OPTIONS,
	{ "event", required_argument, NULL, 'e' },
	{ "count", required_argument, NULL, 'c' },
	{ "freq", required_argument, NULL, 'F' },
	{ "call-graph", required_argument, NULL, OPTION_CALL_GRAPH },
	{ "output", required_argument, NULL, 'o' },
	{ "mmap-pages", required_argument, NULL, 'm' },
	{ "no-samples", no_argument, NULL, 'n' },
	{ "marker", required_argument, NULL, OPTION_MARKER },
	{ "user-events", no_argument, NULL, OPTION_USER_EVENTS },
	{ "counters", required_argument, NULL, OPTION_COUNTERS },
	{ "per-thread", no_argument, NULL, OPTION_PER_THREAD },
	{ "quiet", no_argument, NULL, 'q' },
	{ "help", no_argument, NULL, 'h' },
	{}
};

static const char help[] =
	"Usage: pfm record [OPTION]... [--] COMMAND [ARGUMENT]...\n"
	"       pfm record [OPTION]... -p PID | -t TID | -a | -C CPU [COMMAND]...\n"
	"Samples a program and writes a file for pfm report, pfm script or perf.\n\n"
	"  -e, --event EVENT,...  what to sample (cycles; task-clock without a PMU)\n"
	"  -e spe/TERM,.../       Arm SPE samples; -e etm/TERM,.../ is a branch trace\n"
	"  -c, --count N          take a sample every N events\n"
	"  -F, --freq HZ|max      take about HZ samples a second (4000)\n"
	"  -g, --call-graph fp    with call stacks, from frame pointers\n"
	"  -n, --no-samples       record only markers and user events\n"
	"      --marker GLOB,...  the kernel markers that match\n"
	"      --user-events      the program's own marks and regions\n"
	"      --counters EVENT,...  what regions count (instructions:u,page-faults)\n"
	"  -o, --output FILE      where to (perf.data); an earlier file becomes FILE.old\n"
	"  -m, --mmap-pages N[,N] pages in each ring, or a size such as 4M; then for trace\n"
	"  -q, --quiet            no summary, unless something was lost\n"
	TARGET_HELP
	"      --per-thread       one ring for each thread, not each CPU; implies -i\n";

static __u64 parse_size(const char *text, const char *what)
{
	__u64 unit = getpagesize(), size = unit, number;
	const char *letter;
	char *end;

	number = strtoull(text, &end, 10);
	end += strspn(end, " ");
	letter = *end ? strchr(SIZE_UNITS, toupper((unsigned char)*end)) : NULL;
	if (letter) {
		unit = 1ULL << 10 * (letter - SIZE_UNITS);
		end += 1 + (unit > 1 ? strspn(end + 1, "iBb") : 0);
	}
	if (*end || !number || number > RING_SIZE_MAX / unit)
		die_usage("-m takes a number of pages, or a size up to 1G, not '%s'", text);
	while (size < number * unit)
		size *= 2;
	if (size != number * unit)
		warning("rounding %s up to %llu KiB, a power of two", what, size >> 10);
	return size;
}

/* As perf takes them: "RING", "RING,AUX" or ",AUX". */
static void parse_sizes(struct recorder *recorder, const char *text)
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

static void add_markers(struct recorder *recorder, const char *list)
{
	char *copy = xstrdup(list), *rest = copy, *pattern;
	size_t before = recorder->nr_markers;
	struct pfarg_marker marker;

	while ((pattern = strtok_r(rest, ", ", &rest))) {
		if (strlen(pattern) >= sizeof(marker.pattern))
			die_usage("a marker's pattern has at most %zu bytes",
				  sizeof(marker.pattern) - 1);
		memset(&marker, 0, sizeof(marker));
		memcpy(marker.pattern, pattern, strlen(pattern));
		recorder->markers = must(array_grow(recorder->markers, recorder->nr_markers,
						    sizeof(marker)));
		recorder->markers[recorder->nr_markers++] = marker;
	}
	if (recorder->nr_markers == before)
		die_usage("--marker takes a name or a glob; 'pfm list markers' shows the names");
	free(copy);
}

static void plan_option(struct plan *plan, int option)
{
	switch (option) {
	case 'e':
		plan_add_events(plan, optarg);
		break;
	case 'c':
		plan->period = parse_number("-c", optarg, 1, LLONG_MAX);
		break;
	case 'F':
		plan->frequency = !strcasecmp(optarg, "max") ? FREQUENCY_MAX :
				  parse_number("-F", optarg, 1, NSEC_PER_SEC);
		break;
	case OPTION_CALL_GRAPH:
		if (strcasecmp(optarg, "fp"))
			die_usage("--call-graph takes only 'fp', not '%s'\n%s", optarg,
				  "Build the program with -fno-omit-frame-pointer.");
		plan->call_chains = true;
		break;
	case 'g':
		plan->call_chains = true;
		break;
	case 'n':
		plan->no_samples = true;
		break;
	case OPTION_USER_EVENTS:
		plan->user_events = true;
		break;
	case OPTION_COUNTERS:
		plan->counters = optarg;
		plan->user_events = true;
		break;
	}
}

static void check_options(struct recorder *recorder)
{
	struct plan *plan = &recorder->plan;

	if (plan->period && plan->frequency)
		die_usage("give either a period (-c) or a frequency (-F), not both");
	if (plan->trace.unit && recorder->target.cpus.nr)
		die_usage("'%s' traces threads, so not with -a or -C", plan->trace.name);
	if (plan->trace.unit && !plan->events.nr && (plan->frequency || plan->call_chains))
		die_usage("-F and -g do not apply to '%s'", plan->trace.name);
	if (!plan->trace.unit && recorder->aux_size && recorder->ring_size)
		warning("each ring has %llu KiB: what follows the comma in -m is only for trace",
			recorder->ring_size >> 10);
	recorder->target.no_inherit |= !!plan->trace.unit;
	if (plan->no_samples && !plan->user_events && !recorder->nr_markers && !plan->trace.unit)
		die_usage("with -n there is nothing to record; add --marker or --user-events");
	if (!strcmp(recorder->path, "-"))
		die_usage("a recording cannot go to standard output; give -o a file");
	/* A CPU's counters would charge a region with all else that ran there. */
	plan->event_counts = plan->user_events && !recorder->target.cpus.nr;
	if (plan->counters && !plan->event_counts)
		die_usage("--counters counts for threads, so not with -a or -C");
}

static void print_trace_summary(const struct recorder *recorder, bool quiet)
{
	const struct trace_totals *totals = &recorder->trace;
	char *truncations = trace_truncations(totals);
	char *collisions = trace_collisions(totals, recorder->plan.trace.unit->kind);

	if (!quiet)
		warning("%s bytes of trace in %s", grouped(totals->bytes), recorder->path);
	if (truncations)
		warning("%s\nTo lose less, enlarge that area, as with -m ,64M.", truncations);
	if (collisions)
		warning("%s", collisions);
	if (totals->untraced)
		warning("%s new threads or processes were not traced\nAttach with -p or -t.",
			grouped(totals->untraced));
	free(truncations);
	free(collisions);
}

static void print_summary(const struct recorder *recorder)
{
	const struct writer *writer = &recorder->writer;
	const struct data_summary *summary = &writer->summary;

	warning("%s samples in %s; %s records lost, sampling throttled %s times",
		grouped(writer->samples), recorder->path, grouped(summary->lost),
		grouped(summary->throttles));
	if (summary->lost)
		warning("to lose less, enlarge the rings with -m, or record less");
	if (!writer->samples && recorder->plan.nr_sampled && !writer_failed(writer))
		warning("the target ran for less than the period, %s of %s; see -c and -F",
			grouped(writer->events->attr.sample_period), writer->events->name);
}

int cmd_record(int argc, char **argv)
{
	struct recorder recorder = { .path = DATA_DEFAULT_PATH };
	const struct data_summary *summary = &recorder.writer.summary;
	bool quiet = false;
	int option;

	while ((option = next_option(argc, argv, short_options, long_options, help)) != -1) {
		if (option == 'o')
			recorder.path = optarg;
		else if (option == 'm')
			parse_sizes(&recorder, optarg);
		else if (option == 'q')
			quiet = true;
		else if (option == OPTION_MARKER)
			add_markers(&recorder, optarg);
		else if (option == OPTION_PER_THREAD)
			recorder.target.no_inherit = true;
		else if (!target_option(&recorder.target, option, optarg))
			plan_option(&recorder.plan, option);
	}
	target_check(&recorder.target, argv + optind);
	check_options(&recorder);
	plan_settle(&recorder.plan);

	recorder_run(&recorder, argv);

	if (recorder.plan.trace.unit) {
		print_trace_summary(&recorder, quiet);
		quiet |= !recorder.plan.nr_sampled;
	}
	if (!quiet || summary->lost || summary->throttles)
		print_summary(&recorder);
	if (writer_failed(&recorder.writer))
		die("%s is readable but incomplete: %s", recorder.path, strerror(summary->error));
	return recorder.target.status;
}

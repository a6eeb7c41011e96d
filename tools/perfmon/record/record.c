// SPDX-License-Identifier: GPL-2.0
/* pfm record: its options, and what it tells the user at the end. */
#include <fnmatch.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "array.h"
#include "branches.h"
#include "commands.h"
#include "recorder.h"
#include "report/cut_stacks.h"
#include "sizes.h"
#include "symbols/cache.h"
#include "text.h"
#include "util.h"

#define STACK_DEFAULT	32768

enum {
	OPTION_CALL_GRAPH = 0x100,
	OPTION_MARKER,
	OPTION_USER_EVENTS,
	OPTION_COUNTERS,
	OPTION_PER_THREAD,
	OPTION_KEEP_STACKS,
	OPTION_OFF_CPU,
	OPTION_SWITCH_EVENTS,
	OPTION_BUILDID_DIR,
};

static const char short_options[] = TARGET_SHORT_OPTIONS WINDOW_SHORT_OPTIONS
	"e:c:F:gdWbj:o:m:nNS::qh";

static const struct option long_options[] = {
	TARGET_LONG_OPTIONS,
	{ "event", required_argument, NULL, 'e' },
	{ "count", required_argument, NULL, 'c' },
	{ "freq", required_argument, NULL, 'F' },
	{ "call-graph", required_argument, NULL, OPTION_CALL_GRAPH },
	{ "keep-stacks", no_argument, NULL, OPTION_KEEP_STACKS },
	{ "data", no_argument, NULL, 'd' },
	{ "weight", no_argument, NULL, 'W' },
	{ "branch-any", no_argument, NULL, 'b' },
	{ "branch-filter", required_argument, NULL, 'j' },
	{ "off-cpu", no_argument, NULL, OPTION_OFF_CPU },
	{ "switch-events", no_argument, NULL, OPTION_SWITCH_EVENTS },
	{ "delay", required_argument, NULL, 'D' },
	{ "control", required_argument, NULL, OPTION_CONTROL },
	{ "no-buildid-cache", no_argument, NULL, 'N' },
	{ "buildid-dir", required_argument, NULL, OPTION_BUILDID_DIR },
	{ "output", required_argument, NULL, 'o' },
	{ "mmap-pages", required_argument, NULL, 'm' },
	{ "snapshot", optional_argument, NULL, 'S' },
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
	"                         EVENT:pp or :P is precise; SUBSYSTEM:NAME a tracepoint\n"
	"  -e spe/TERM,.../       Arm SPE samples; -e etm/TERM,.../ is a branch trace\n"
	"  -S, --snapshot[=SIZE]  keep each CPU's last 4M of trace, for SIGUSR2 or a crash\n"
	"  -c, --count N          take a sample every N events\n"
	"  -F, --freq HZ|max      take HZ samples a second (4000)\n"
	"  -g, --call-graph fp    with call stacks, from frame pointers\n"
	"      --call-graph dwarf[,BYTES]  the same without them, from up to BYTES of stack\n"
	"      --keep-stacks      put those bytes in the file, for perf to unwind\n"
	"      --call-graph lbr   the same from the processor's last branch records\n"
	"  -d, --data             with the address and source of the data\n"
	"  -W, --weight           with the latency of the access\n"
	"  -b, --branch-any       with the last taken branches\n"
	"  -j, --branch-filter KIND,...  only these, such as any_call,u\n"
	"      --off-cpu          also where threads wait, and for how long\n"
	"      --switch-events    only when threads come to a CPU and leave it\n"
	"  -n, --no-samples       record only waits, switches, markers and user events\n"
	"      --marker GLOB,...  the kernel markers that match\n"
	"      --user-events      the program's own marks and regions\n"
	"      --counters EVENT,...  what regions count (instructions:u,page-faults)\n"
	"  -o, --output FILE      where to (perf.data); an earlier file becomes FILE.old\n"
	"  -m, --mmap-pages N[,N] pages in each ring, or a size such as 4M; then for trace\n"
	"      --buildid-dir DIR  where to keep copies of the sampled files (~/.debug)\n"
	"  -N, --no-buildid-cache  keep no copies\n"
	"  -q, --quiet            no summary, unless something was lost\n"
	WINDOW_HELP
	TARGET_HELP
	"      --per-thread       one ring for each thread, not each CPU; implies -i\n";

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
		/* A timeline gets its time on a CPU from these, which have both ends. */
		recorder->plan.switches |= !fnmatch(pattern, "sched_switch", 0);
	}
	if (recorder->nr_markers == before)
		die_usage("--marker takes a name or a glob; 'pfm list markers' shows the names");
	free(copy);
}

static void parse_call_graph(struct plan *plan, const char *text)
{
	char *size = xstrdup(text), *method = strsep(&size, ",");
	bool dwarf = !strcasecmp(method, "dwarf");
	bool lbr = !strcasecmp(method, "lbr");
	__u64 bytes = STACK_DEFAULT;

	if (!dwarf && (size || (!lbr && strcasecmp(method, "fp"))))
		die_usage("--call-graph takes 'fp', 'dwarf[,BYTES]' or 'lbr', not '%s'", text);
	if (size)
		bytes = DATA_ALIGN(parse_number("--call-graph dwarf,", size, 1, UINT16_MAX));
	if (bytes > PFM_RING_MAX_STACK)
		warning("copying at most %d bytes of each stack, the limit", PFM_RING_MAX_STACK);
	plan->call_chains = true;
	plan->calls_from_branches = lbr;
	plan->stack_size = dwarf ? MIN(bytes, PFM_RING_MAX_STACK) : 0;
	free(method);
}

static void content_option(struct plan *plan, int option)
{
	switch (option) {
	case OPTION_CALL_GRAPH:
		parse_call_graph(plan, optarg);
		break;
	case OPTION_KEEP_STACKS:
		plan->keep_stacks = true;
		break;
	case OPTION_OFF_CPU:
		plan->off_cpu = true;
		plan->switches = true;
		plan->call_chains = true;
		break;
	case OPTION_SWITCH_EVENTS:
		plan->switches = true;
		break;
	case 'g':
		plan->call_chains = true;
		break;
	case 'd':
		plan->addresses = true;
		break;
	case 'W':
		plan->weights = true;
		break;
	case 'b':
		plan->branches |= PERF_SAMPLE_BRANCH_ANY;
		break;
	case 'j':
		plan->branches |= branches_parse(optarg);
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

static void check_branches(struct recorder *recorder)
{
	struct plan *plan = &recorder->plan;

	if (plan->calls_from_branches && plan->branches)
		die_usage("--call-graph lbr takes the branch records, so not with -b or -j\n%s",
			  "-g and --call-graph dwarf go with those.");
	if (plan->calls_from_branches)
		plan->branches = BRANCHES_OF_CALL_GRAPH;
	if (plan->branches & PERF_SAMPLE_BRANCH_CALL_STACK && plan->stack_size)
		die_usage("give either -j stack or --call-graph dwarf, not both");
	/* perf's driver keeps a stack across a switch only for an event of the thread. */
	if (plan->branches & PERF_SAMPLE_BRANCH_CALL_STACK && recorder->target.cpus.nr)
		die_usage("call stacks from branch records are for threads, so not with -a or -C");
}

static void check_options(struct recorder *recorder)
{
	struct plan *plan = &recorder->plan;

	window_check(&recorder->windows);
	check_branches(recorder);
	if (plan->keep_stacks && !plan->stack_size)
		die_usage("--keep-stacks needs --call-graph dwarf");
	if (plan->off_cpu && recorder->target.cpus.nr &&
	    (long)recorder->target.cpus.nr < sysconf(_SC_NPROCESSORS_ONLN))
		die_usage("--off-cpu needs all CPUs: a thread on another would seem to wait");
	if (plan->trace.unit && window_is_chosen(&recorder->windows))
		die_usage("-D and --control do not apply to '%s'\n%s", plan->trace.name,
			  "Choose a part afterwards, with pfm report --time.");
	if (plan->trace.keep && !plan->trace.unit)
		die_usage("--snapshot is for hardware trace, as from -e etm//\n%s",
			  "To record only a part of a run, use -D or --control.");
	if (recorder->aux_size && recorder->aux_size < sizes_least_aux(recorder))
		die_usage("with --snapshot, -m needs at least 4 pages for trace");
	if (plan->trace.unit && !plan->events.nr &&
	    (plan->frequency || (plan->call_chains && !plan->off_cpu)))
		die_usage("-F and -g do not apply to '%s'", plan->trace.name);
	if (!plan->trace.unit && recorder->aux_size && recorder->ring_size)
		warning("each ring has %llu KiB: what follows the comma in -m is only for trace",
			recorder->ring_size >> 10);
	if (plan->no_samples && !plan->user_events && !recorder->nr_markers && !plan->trace.unit &&
	    !plan->switches)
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
	const struct trace_totals *totals = &recorder->copier.totals;
	char *truncations = trace_truncations(totals);
	char *collisions = trace_collisions(totals, recorder->plan.trace.unit->kind);

	if (!quiet)
		warning("%s bytes of trace in %s", grouped(totals->bytes), recorder->path);
	if (!quiet && recorder->flight.nr_crashes)
		warning("'pfm report' shows the way to the crash");
	if (truncations)
		warning("%s\nTo lose less, enlarge that area, as with -m ,64M.", truncations);
	if (collisions)
		warning("%s", collisions);
	free(truncations);
	free(collisions);
}

static void tell_no_samples(const struct plan *plan)
{
	const struct data_event *event = plan->described;

	if (event->attr.freq || event->attr.sample_period == 1)
		warning("%s was too rare in the target for a sample",
			plan->nr_sampled > 1 ? "each of the events" : event->name);
	else
		warning("the target ran for less than the period, %s of %s; see -c and -F",
			grouped(event->attr.sample_period), event->name);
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
	if (!writer->samples && recorder->plan.nr_sampled && !writer_failed(writer) &&
	    !window_is_chosen(&recorder->windows))
		tell_no_samples(&recorder->plan);
}

/* Now is when another size costs least. The other causes are left to the report. */
static void warn_of_cut_stacks(const struct recorder *recorder)
{
	__u64 cut = recorder->live.stacks[STACK_CUT_SIZE];

	if (cut)
		warning("%s call stacks were cut at %u bytes\nRecord with %s.", grouped(cut),
			recorder->plan.stack_size,
			cut_remedy(STACK_CUT_SIZE, recorder->plan.described));
}

int cmd_record(int argc, char **argv)
{
	struct recorder recorder = {
		.path = DATA_DEFAULT_PATH,
		.keeps_files = true,
		.cache = cache_default_folder(),
	};
	const struct data_summary *summary = &recorder.writer.summary;
	bool quiet = false;
	int option;

	while ((option = next_option(argc, argv, short_options, long_options, help)) != -1) {
		if (option == 'o')
			recorder.path = optarg;
		else if (option == 'm')
			sizes_parse(&recorder, optarg);
		else if (option == 'S')
			sizes_parse_snapshot(&recorder, optarg);
		else if (option == 'q')
			quiet = true;
		else if (option == OPTION_MARKER)
			add_markers(&recorder, optarg);
		else if (option == OPTION_PER_THREAD)
			recorder.target.no_inherit = true;
		else if (option == 'N')
			recorder.keeps_files = false;
		else if (option == OPTION_BUILDID_DIR)
			recorder.cache = optarg;
		else if (!target_option(&recorder.target, option, optarg) &&
			 !window_option(&recorder.windows, option, optarg) &&
			 !plan_option(&recorder.plan, option, optarg))
			content_option(&recorder.plan, option);
	}
	target_check(&recorder.target, argv + optind);
	check_options(&recorder);
	recorder.plan.trace.many_threads = !recorder.target.no_inherit || recorder.target.cpus.nr;
	plan_settle(&recorder.plan);

	recorder_run(&recorder, argv);

	if (recorder.plan.trace.unit) {
		print_trace_summary(&recorder, quiet);
		quiet |= !recorder.plan.nr_sampled;
	}
	if (!quiet || summary->lost || summary->throttles)
		print_summary(&recorder);
	warn_of_cut_stacks(&recorder);
	if (recorder.plan.addresses && recorder.writer.samples && !recorder.has_addresses)
		warning("no sample has a data address\n%s",
			"PEBS gives one only for events of memory, such as mem-loads.");
	if (writer_failed(&recorder.writer))
		die("%s is readable but incomplete: %s", recorder.path, strerror(summary->error));
	return recorder.target.status;
}

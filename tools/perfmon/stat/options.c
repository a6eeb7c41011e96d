// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <perfmon/system.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "options.h"
#include "util.h"

static const char help[] =
	"Usage: pfm stat [OPTION]... [--] COMMAND [ARGUMENT]...\n"
	"       pfm stat [OPTION]... -p PID | -t TID | -C CPU | -a  [-- sleep SECONDS]\n"
	"Count events in a command, in running threads or on CPUs.\n"
	"\n"
	"  -e, --event LIST       such as cycles:u,{instructions,r08}; see 'pfm list'\n"
	"  -d, --detailed         add the cache events that the PMU has\n"
	TARGET_HELP
	WINDOW_HELP
	"      --per-thread       print each thread's counts\n"
	"  -A, --no-aggr          print each CPU's counts\n"
	"      --per-pmu          after a total, print the part of each type of core\n"
	"      --no-merge         print those parts without the total\n"
	"  -r, --repeat N         run the command N times (0: until Ctrl-C) and average\n"
	"  -I, --interval-print MS  print what was counted in every MS milliseconds\n"
	"      --interval-count N  end after N intervals\n"
	"      --summary          with -I and -x or --json, print the totals too\n"
	"      --timeout MS       end after MS milliseconds\n"
	"      --no-scale         print multiplexed counts as they are, not estimates\n"
	"  -x, --field-separator SEP  print CSV\n"
	"  -j, --json             print a JSON object on each line\n"
	"      --no-big-num       print no thousands separators\n"
	"  -o, --output FILE      write to FILE, not to standard error\n"
	"      --append           add to FILE\n"
	"      --log-fd N         write to descriptor N\n"
	"  -h, --help             print this\n";

enum {
	OPT_PER_THREAD = UCHAR_MAX + 1,
	OPT_PER_PMU,
	OPT_NO_MERGE,
	OPT_INTERVAL_COUNT,
	OPT_SUMMARY,
	OPT_TIMEOUT,
	OPT_SCALE,
	OPT_NO_SCALE,
	OPT_NO_BIG_NUM,
	OPT_APPEND,
	OPT_LOG_FD,
};

static const char short_options[] = TARGET_SHORT_OPTIONS WINDOW_SHORT_OPTIONS "e:dAr:I:x:jBo:h";
static const struct option long_options[] = {
	TARGET_LONG_OPTIONS,
	{ "event", required_argument, NULL, 'e' },
	{ "delay", required_argument, NULL, 'D' },
	{ "control", required_argument, NULL, OPTION_CONTROL },
	{ "detailed", no_argument, NULL, 'd' },
	{ "per-thread", no_argument, NULL, OPT_PER_THREAD },
	{ "no-aggr", no_argument, NULL, 'A' },
	{ "per-pmu", no_argument, NULL, OPT_PER_PMU },
	{ "no-merge", no_argument, NULL, OPT_NO_MERGE },
	{ "repeat", required_argument, NULL, 'r' },
	{ "interval-print", required_argument, NULL, 'I' },
	{ "interval-count", required_argument, NULL, OPT_INTERVAL_COUNT },
	{ "summary", no_argument, NULL, OPT_SUMMARY },
	{ "timeout", required_argument, NULL, OPT_TIMEOUT },
	{ "scale", no_argument, NULL, OPT_SCALE },
	{ "no-scale", no_argument, NULL, OPT_NO_SCALE },
	{ "field-separator", required_argument, NULL, 'x' },
	{ "json", no_argument, NULL, 'j' },
	{ "json-output", no_argument, NULL, 'j' },
	{ "big-num", no_argument, NULL, 'B' },
	{ "no-big-num", no_argument, NULL, OPT_NO_BIG_NUM },
	{ "output", required_argument, NULL, 'o' },
	{ "append", no_argument, NULL, OPT_APPEND },
	{ "log-fd", required_argument, NULL, OPT_LOG_FD },
	{ "help", no_argument, NULL, 'h' },
	{}
};

static const char * const default_events[] = {
	"task-clock", "context-switches", "cpu-migrations", "page-faults",
	"cycles", "instructions", "branches", "branch-misses", NULL
};

static const char * const detailed_events[] = {
	"L1-dcache-loads", "L1-dcache-load-misses", "LLC-loads", "LLC-load-misses",
	"cache-references", "cache-misses", NULL
};

/* Nobody asked for these by name, so those that cannot be had are left out. */
static void add_available(struct perfmon_events *events, const char * const *names)
{
	struct perfmon_error err;

	for (; *names; names++) {
		int ret = perfmon_events_parse_per_pmu(events, *names, &err);

		if (ret == -ENODEV) {
			warning("there is no PMU, so hardware events are left out; see 'pfm info'");
			return;
		}
		if (ret && ret != -EOPNOTSUPP)
			die_error(&err);
	}
}

static void choose_events(struct perfmon_events *events, char **lists, bool detailed)
{
	struct perfmon_error err;

	if (!*lists)
		add_available(events, default_events);
	for (; *lists; lists++)
		if (perfmon_events_parse_per_pmu(events, *lists, &err))
			die_error(&err);
	if (detailed)
		add_available(events, detailed_events);
	if (perfmon_events_assign(events, PERFMON_MAX_SETS, &err))
		die_error(&err);
}

static void take_output_option(struct stat_options *options, int option)
{
	switch (option) {
	case 'x':
		if (!*optarg || strpbrk(optarg, "\"\n"))
			die_usage("-x takes a separator such as , or ; without quotes or newlines");
		options->separator = strcmp(optarg, "\\t") ? optarg : "\t";
		break;
	case 'j':
		options->json = true;
		break;
	case 'B':
	case OPT_NO_BIG_NUM:
		options->big_numbers = option == 'B';
		break;
	case OPT_SCALE:
	case OPT_NO_SCALE:
		options->scale = option == OPT_SCALE;
		break;
	case OPT_SUMMARY:
		options->summary = true;
		break;
	case 'o':
		options->output = strcmp(optarg, "-") ? optarg : NULL;
		options->output_fd = STDOUT_FILENO;
		break;
	case OPT_APPEND:
		options->append = true;
		break;
	case OPT_LOG_FD:
		options->output = NULL;
		options->output_fd = parse_number("--log-fd", optarg, 0, INT_MAX);
		break;
	}
}

static void take_option(struct stat_options *options, int option)
{
	switch (option) {
	case OPT_PER_THREAD:
		options->target.per_thread = true;
		break;
	case 'A':
		options->per_cpu = true;
		break;
	case OPT_PER_PMU:
		options->per_pmu = true;
		break;
	case OPT_NO_MERGE:
		options->no_merge = true;
		break;
	case 'r':
		options->repeat = parse_number("-r", optarg, 0, INT_MAX);
		break;
	case 'I':
		options->interval = parse_number("-I", optarg, 1, INT_MAX) * NSEC_PER_MSEC;
		break;
	case OPT_INTERVAL_COUNT:
		options->interval_count = parse_number("--interval-count", optarg, 1, INT_MAX);
		break;
	case OPT_TIMEOUT:
		options->timeout = parse_number("--timeout", optarg, 1, INT_MAX) * NSEC_PER_MSEC;
		break;
	default:
		if (!target_option(&options->target, option, optarg) &&
		    !window_option(&options->windows, option, optarg))
			take_output_option(options, option);
	}
}

static void check_combination(const struct stat_options *options)
{
	const struct target *target = &options->target;

	if (options->json && options->separator)
		die_usage("choose either -x or --json");
	if (options->repeat != 1 && !target->argv)
		die_usage("-r needs a command to repeat");
	if (options->repeat != 1 && (options->interval || target->per_thread))
		die_usage("-r cannot be combined with -I or --per-thread");
	if (options->interval_count && !options->interval)
		die_usage("--interval-count needs -I");
	if (options->per_cpu && !target->cpus.nr)
		die_usage("-A needs -a or -C");
	if (target->per_thread && target->cpus.nr)
		die_usage("--per-thread needs a command, -p or -t; for CPUs there is -A");
	if (target->per_thread && options->interval && target_is_command(target))
		die_usage("--per-thread with -I needs -p or -t\n"
			  "The threads of a command give their counts only as they exit.");
	if (target->per_thread && window_is_chosen(&options->windows) && target_is_command(target))
		die_usage("--per-thread with -D or --control needs -p or -t\n"
			  "The threads of a command give their counts only as they exit.");
	window_check(&options->windows);
}

void stat_parse_options(struct stat_options *options, int argc, char **argv)
{
	char **lists = xcalloc(argc, sizeof(*lists));
	bool detailed = false;
	size_t nr_lists = 0;
	int option;

	*options = (struct stat_options){
		.repeat = 1,
		.scale = true,
		.big_numbers = true,
		.output_fd = STDERR_FILENO,
	};
	while ((option = next_option(argc, argv, short_options, long_options, help)) != -1) {
		if (option == 'e')
			lists[nr_lists++] = optarg;
		else if (option == 'd')
			detailed = true;
		else
			take_option(options, option);
	}
	target_check(&options->target, argv + optind);
	check_combination(options);
	choose_events(&options->events, lists, detailed);
	options->columns = columns_of(&options->events, !options->no_merge,
				      options->per_pmu || options->no_merge);
	free(lists);
}

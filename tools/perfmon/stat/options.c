// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "choose.h"
#include "options.h"
#include "util.h"

static const char help[] =
	"Usage: pfm stat [OPTION]... [--] COMMAND [ARGUMENT]...\n"
	"       pfm stat [OPTION]... -p PID | -t TID | -C CPU | -a  [-- sleep SECONDS]\n"
	"Count events in a command, in running threads or on CPUs.\n"
	"\n"
	"  -e, --event LIST       such as cycles:u,{instructions,r08}; see 'pfm list'\n"
	"  -d, --detailed         add cache events; -dd and -ddd add more\n"
	"  -M, --metrics LIST     metrics or groups of them; see 'pfm list metric'\n"
	"      --topdown          show what became of the pipeline's slots\n"
	"      --td-level N       with --topdown, go down to level N\n"
	"      --metric-only      leave out the counts that the metrics are made from\n"
	TARGET_HELP
	WINDOW_HELP
	"      --per-thread       print each thread's counts\n"
	"  -A, --no-aggr          print each CPU's counts\n"
	"      --per-core         print each core's counts\n"
	"      --per-die          print each die's counts\n"
	"      --per-socket       print each socket's counts\n"
	"      --per-node         print each NUMA node's counts\n"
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
	OPT_TOPDOWN = UCHAR_MAX + 1,
	OPT_TD_LEVEL,
	OPT_METRIC_ONLY,
	OPT_PER_THREAD,
	OPT_PER_CORE,
	OPT_PER_DIE,
	OPT_PER_SOCKET,
	OPT_PER_NODE,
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

static const char short_options[] = TARGET_SHORT_OPTIONS WINDOW_SHORT_OPTIONS "e:dM:Ar:I:x:jBo:h";
static const struct option long_options[] = {
	TARGET_LONG_OPTIONS,
	{ "event", required_argument, NULL, 'e' },
	{ "delay", required_argument, NULL, 'D' },
	{ "control", required_argument, NULL, OPTION_CONTROL },
	{ "detailed", no_argument, NULL, 'd' },
	{ "metrics", required_argument, NULL, 'M' },
	{ "topdown", no_argument, NULL, OPT_TOPDOWN },
	{ "td-level", required_argument, NULL, OPT_TD_LEVEL },
	{ "metric-only", no_argument, NULL, OPT_METRIC_ONLY },
	{ "per-thread", no_argument, NULL, OPT_PER_THREAD },
	{ "no-aggr", no_argument, NULL, 'A' },
	{ "per-core", no_argument, NULL, OPT_PER_CORE },
	{ "per-die", no_argument, NULL, OPT_PER_DIE },
	{ "per-socket", no_argument, NULL, OPT_PER_SOCKET },
	{ "per-node", no_argument, NULL, OPT_PER_NODE },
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

/* What is to be counted, which can be worked out only when the other options are known. */
struct wishes {
	/* The arguments of -e and of -M. */
	char **lists, **metric_lists;
	size_t nr_lists, nr_metric_lists;
	unsigned int details, td_level;
	bool topdown, metric_only;
};

/* next_option() knows the events that end a list which the shell has split, but not these. */
static void rejoin_list(struct stat_options *options, int option, char **argv)
{
	const char *word = argv[optind];

	if ((option != 'e' && option != 'M') || !word || !ends_with_comma(optarg))
		return;
	if (option == 'M' ? metrics_know(&options->metrics, word) :
			    time_named(word, strcspn(word, ",")) != NR_TIMES)
		optarg = xasprintf("%s%s", optarg, argv[optind++]);
}

static bool take_wish(struct wishes *wishes, int option)
{
	switch (option) {
	case 'e':
		wishes->lists[wishes->nr_lists++] = optarg;
		return true;
	case 'd':
		wishes->details++;
		return true;
	case 'M':
		wishes->metric_lists[wishes->nr_metric_lists++] = optarg;
		return true;
	case OPT_TOPDOWN:
		wishes->topdown = true;
		return true;
	case OPT_TD_LEVEL:
		/* For perf, 0 is the default. */
		wishes->td_level = parse_number("--td-level", optarg, 0, MAX_TOPDOWN_LEVEL) ?: 1;
		return true;
	case OPT_METRIC_ONLY:
		wishes->metric_only = true;
		return true;
	default:
		return false;
	}
}

static void check_wishes(const struct wishes *wishes)
{
	if (wishes->td_level && !wishes->topdown)
		die_usage("--td-level needs --topdown");
	if (wishes->metric_only && !wishes->topdown && !wishes->nr_metric_lists)
		die_usage("--metric-only needs -M or --topdown");
	if (wishes->metric_only && (wishes->nr_lists || wishes->details))
		die_usage("--metric-only would hide the counts of -e and -d");
}

static void choose_events(struct stat_options *options, const struct wishes *wishes)
{
	struct perfmon_error err;

	if (wishes->topdown)
		metrics_add_topdown(&options->metrics, wishes->td_level ?: 1, options);
	for (size_t i = 0; i < wishes->nr_metric_lists; i++)
		metrics_add_list(&options->metrics, wishes->metric_lists[i], options);
	if (!wishes->nr_lists && !options->metrics.nr)
		choose_defaults(options);
	for (size_t i = 0; i < wishes->nr_lists; i++)
		choose_list(options, wishes->lists[i]);
	choose_details(options, wishes->details);
	choose_metrics(options, wishes->nr_metric_lists && !wishes->metric_only);
	if (perfmon_events_assign(&options->events, PERFMON_MAX_SETS, &err))
		die_error(&err);
}

static void take_place_option(struct stat_options *options, enum place_level level)
{
	if (options->places.level && options->places.level != level)
		die_usage("choose one of -A, --per-core, --per-die, --per-socket and --per-node");
	options->places.level = level;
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
		take_place_option(options, PLACE_CPU);
		break;
	case OPT_PER_CORE:
		take_place_option(options, PLACE_CORE);
		break;
	case OPT_PER_DIE:
		take_place_option(options, PLACE_DIE);
		break;
	case OPT_PER_SOCKET:
		take_place_option(options, PLACE_SOCKET);
		break;
	case OPT_PER_NODE:
		take_place_option(options, PLACE_NODE);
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
	if (options->places.level == PLACE_CPU && !target->cpus.nr)
		die_usage("-A needs -a or -C");
	if (options->places.level && !target->cpus.nr)
		die_usage("--per-%s needs -a or -C", place_word(options->places.level));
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
	struct wishes wishes = {
		.lists = xcalloc(argc, sizeof(char *)),
		.metric_lists = xcalloc(argc, sizeof(char *)),
	};
	int option;

	*options = (struct stat_options){
		.repeat = 1,
		.scale = true,
		.big_numbers = true,
		.output_fd = STDERR_FILENO,
	};
	while ((option = next_option(argc, argv, short_options, long_options, help)) != -1) {
		rejoin_list(options, option, argv);
		if (!take_wish(&wishes, option))
			take_option(options, option);
	}
	target_check(&options->target, argv + optind);
	check_combination(options);
	check_wishes(&wishes);
	options->places = places_of(options->places.level, &options->target.cpus);
	choose_events(options, &wishes);
	free(wishes.lists);
	free(wishes.metric_lists);
}

void stat_free_options(struct stat_options *options)
{
	columns_free(&options->columns);
	metrics_free(&options->metrics);
	places_free(&options->places);
	perfmon_events_free(&options->events);
}

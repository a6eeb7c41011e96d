// SPDX-License-Identifier: GPL-2.0
/* pfm top: a recorder that writes no file, and shows the profile of each interval. */
#include <limits.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <termios.h>
#include <unistd.h>

#include "commands.h"
#include "record/recorder.h"
#include "record/sizes.h"
#include "report/tally.h"
#include "util.h"

#define DELAY_DEFAULT	(2 * NSEC_PER_SEC)
#define DELAY_MIN	0.01
#define ENTRIES_DEFAULT	20
/* The lines above a table, and the one that the cursor is left on. */
#define OTHER_LINES	3

#define CLEAR_SCREEN	"\033[H\033[J"
#define WRAP_OFF	"\033[?7l"
#define WRAP_ON		"\033[?7h"

enum {
	OPTION_ITERATIONS = OPTION_AFTER_VIEW,
};

static const char short_options[] = TARGET_SHORT_OPTIONS "e:c:F:m:d:E:s:nh";

static const struct option long_options[] = {
	TARGET_LONG_OPTIONS,
	{ "event", required_argument, NULL, 'e' },
	{ "count", required_argument, NULL, 'c' },
	{ "freq", required_argument, NULL, 'F' },
	{ "mmap-pages", required_argument, NULL, 'm' },
	{ "delay", required_argument, NULL, 'd' },
	{ "iterations", required_argument, NULL, OPTION_ITERATIONS },
	{ "entries", required_argument, NULL, 'E' },
	{ "sort", required_argument, NULL, 's' },
	{ "percent-limit", required_argument, NULL, OPTION_PERCENT_LIMIT },
	{ "full-names", no_argument, NULL, OPTION_FULL_NAMES },
	{ "stdio", no_argument, NULL, OPTION_STDIO },
	{ "show-nr-samples", no_argument, NULL, 'n' },
	{ "help", no_argument, NULL, 'h' },
	{}
};

static const char help[] =
	"Usage: pfm top [OPTION]... [COMMAND [ARGUMENT]...]\n"
	"Shows which functions are busy now, on all CPUs unless told otherwise.\n"
	"Press q or Ctrl-C to leave.\n\n"
	"  -e, --event EVENT,...  what to sample (cycles; task-clock without a PMU)\n"
	"  -c, --count N          take a sample every N events\n"
	"  -F, --freq HZ|max      take HZ samples a second (4000)\n"
	"  -m, --mmap-pages N     pages in each ring, or a size such as 4M\n"
	"  -d, --delay SECONDS    between screens, each of which has only new samples (2)\n"
	"      --iterations N     end after N screens\n"
	"  -E, --entries N        rows for each event (what fits a terminal, or else 20)\n"
	"  -s, --sort KEY,...     what makes a row (" SORT_DEFAULT "), from\n"
	"                         " SORT_KEYS "\n"
	"      --percent-limit N  hide the rows below N percent\n"
	"      --full-names       keep the parameters and template arguments of functions\n"
	"      --stdio            print one screen after another, even to a terminal\n"
	TARGET_HELP;

struct top {
	struct recorder recorder;
	struct view_options options;
	__u64 delay;
	/* 0 for no limit, and for the default. */
	__u64 iterations;
	size_t entries;
	bool redraws;

	/* For each sampled event. */
	struct tally *tallies;
	/* When the interval began, and how many records had been lost by then. */
	__u64 since;
	__u64 lost;
};

/* One event's table. */
struct screen_part {
	const struct tally *tally;
	size_t entries;
};

static struct termios inherited_terminal;

static void restore_terminal(void)
{
	tcsetattr(STDIN_FILENO, TCSANOW, &inherited_terminal);
}

/* Returns a descriptor that gives each key as it is pressed, or -1. A command keeps its input. */
static int take_keys(const struct top *top)
{
	struct termios keys;

	if (top->recorder.target.argv || tcgetpgrp(STDIN_FILENO) != getpgrp() ||
	    tcgetattr(STDIN_FILENO, &inherited_terminal))
		return -1;
	keys = inherited_terminal;
	keys.c_lflag &= ~(ICANON | ECHO);
	keys.c_cc[VMIN] = 0;
	keys.c_cc[VTIME] = 0;
	atexit(restore_terminal);
	return tcsetattr(STDIN_FILENO, TCSANOW, &keys) ? -1 : STDIN_FILENO;
}

static bool asked_to_quit(int keys)
{
	char key;

	while (keys >= 0 && read(keys, &key, 1) == 1)
		if (key == 'q' || key == 'Q')
			return true;
	return false;
}

static void add_sample(const struct record *sample, void *data)
{
	struct top *top = data;

	tally_add(&top->tallies[sample->id - 1], &top->recorder.live.machine, sample);
}

static void add_rows(struct table *table, void *arg)
{
	const struct screen_part *part = arg;
	const struct tally *tally = part->tally;

	for (size_t i = 0; i < MIN(tally->nr_rows, part->entries); i++) {
		double percent = tally_percent(tally, tally->rows[i]->self);

		if (percent < tally->options->percent_limit)
			break;
		table_percent(table, CELL_PERCENT, percent);
		table_number(table, CELL_COUNT, tally->rows[i]->samples);
		tally_key_cells(table, tally->options, tally->rows[i]);
	}
}

/* A glob can match hundreds of tracepoints, of which few are hit. */
static bool is_silent(const struct top *top, size_t event)
{
	return data_is_tracepoint(&top->recorder.plan.described[event]) &&
	       !top->tallies[event].samples;
}

static size_t entries_of(const struct top *top, size_t nr_tables)
{
	struct winsize size;

	if (top->entries || !top->redraws || ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) ||
	    !size.ws_row)
		return top->entries ?: ENTRIES_DEFAULT;
	return MAX(size.ws_row / MAX(nr_tables, 1), OTHER_LINES + 2) - OTHER_LINES - 1;
}

static void print_screen(struct top *top)
{
	const struct recorder *recorder = &top->recorder;
	const struct input output = { .out = stdout };
	__u64 now = now_ns(), lost = recorder->writer.summary.lost;
	size_t nr_tables = 0;

	for (size_t i = 0; i < recorder->plan.nr_sampled; i++)
		nr_tables += !is_silent(top, i);
	fputs(top->redraws ? CLEAR_SCREEN WRAP_OFF : "", stdout);
	if (!nr_tables)
		printf("# no tracepoint had a sample in %.2f s; %s records lost\n\n",
		       (double)(now - top->since) / NSEC_PER_SEC, grouped(lost - top->lost));
	for (size_t i = 0; i < recorder->plan.nr_sampled; i++) {
		struct screen_part part = { &top->tallies[i], entries_of(top, nr_tables) };
		struct table table = {};

		if (is_silent(top, i))
			continue;
		tally_rank(&top->tallies[i]);
		printf("# %s samples of %s in %.2f s; %s records lost\n",
		       grouped(part.tally->samples), recorder->plan.described[i].name,
		       (double)(now - top->since) / NSEC_PER_SEC, grouped(lost - top->lost));
		table_column(&table, "Overhead", "percent");
		table_column(&table, "Samples", "samples");
		tally_key_columns(&table, &top->options);
		table_print(&table, &top->options.style, &output, add_rows, &part);
		putchar('\n');
		tally_free(&top->tallies[i]);
	}
	fputs(top->redraws ? WRAP_ON : "", stdout);
	close_output(stdout, "standard output");
	top->since = now;
	top->lost = lost;
}

static __u64 parse_delay(const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (end == text || end[strspn(end, "s ")] || !(seconds >= DELAY_MIN && seconds <= INT_MAX))
		die_usage("-d takes seconds, from %g up, not '%s'", DELAY_MIN, text);
	return seconds * NSEC_PER_SEC;
}

static void parse_options(struct top *top, int argc, char **argv)
{
	struct recorder *recorder = &top->recorder;
	struct target *target = &recorder->target;
	int option;

	while ((option = next_option(argc, argv, short_options, long_options, help)) != -1) {
		if (option == 'd')
			top->delay = parse_delay(optarg);
		else if (option == 'E')
			top->entries = parse_number("-E", optarg, 1, INT_MAX);
		else if (option == OPTION_ITERATIONS)
			top->iterations = parse_number("--iterations", optarg, 1, INT_MAX);
		else if (option == OPTION_STDIO)
			top->redraws = false;
		else if (option == 'm')
			sizes_parse(recorder, optarg);
		else if (!target_option(target, option, optarg) &&
			 !plan_option(&recorder->plan, option, optarg))
			view_option(&top->options, option, optarg);
	}
	target->all_cpus |= !argv[optind] && target_is_command(target);
	target_check(target, argv + optind);
	if (recorder->plan.trace.unit)
		die_usage("'%s' is for pfm record", recorder->plan.trace.name);
	if (!top->options.nr_sort)
		parse_sort_keys(&top->options, SORT_DEFAULT);
}

int cmd_top(int argc, char **argv)
{
	struct top top = { .delay = DELAY_DEFAULT, .redraws = isatty(STDOUT_FILENO) };
	struct recorder *recorder = &top.recorder;
	struct note *notes;
	bool left = false;
	size_t nr_notes;
	int keys;

	parse_options(&top, argc, argv);
	plan_settle(&recorder->plan);
	top.tallies = xcalloc(recorder->plan.nr_sampled, sizeof(*top.tallies));
	for (size_t i = 0; i < recorder->plan.nr_sampled; i++)
		top.tallies[i].options = &top.options;
	recorder->live.show = add_sample;
	recorder->live.data = &top;
	recorder->live.machine.lines = sorts_by(&top.options, SORT_LINE);

	recorder_start(recorder);
	keys = take_keys(&top);
	top.since = now_ns();
	while (!left && recorder_step(recorder, top.since + top.delay, keys)) {
		left = asked_to_quit(keys);
		if (now_ns() >= top.since + top.delay) {
			print_screen(&top);
			left |= top.iterations && !--top.iterations;
		}
	}
	target_terminate(&recorder->target);
	while (recorder_step(recorder, 0, -1))
		;
	recorder_finish(recorder, argv);
	/* A target that has ended by itself may not have had a screen yet. */
	if (!left && !recorder->target.interrupted)
		print_screen(&top);
	notes = objects_notes(&recorder->live.machine.objects, &nr_notes);
	notes_tell(notes, nr_notes);
	return recorder->target.status;
}

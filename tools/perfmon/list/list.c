// SPDX-License-Identifier: GPL-2.0
/* pfm list: the events that this machine can count, its metrics and its markers. */
#include <errno.h>
#include <glob.h>
#include <perfmon/event.h>
#include <perfmon/system.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "listing.h"
#include "pmus.h"
#include "stat/times.h"
#include "util.h"

static const char help[] =
	"Usage: pfm list [OPTION]... [KIND]... [PATTERN]...\n"
	"List the events that this machine can count, its metrics, or the kernel's markers.\n"
	"A KIND is sw, hw, cache, pmu, metric, metricgroup, tracepoint or markers.\n"
	"A PATTERN is part of a name or a description, or a glob for a name, in any case.\n"
	"\n"
	"      --all              also the events that this PMU lacks\n"
	"      --raw-dump         print and search names only, one on each line\n"
	"  -h, --help             print this\n";

static const struct option long_options[] = {
	{ "all", no_argument, NULL, 'a' },
	{ "raw-dump", no_argument, NULL, 'r' },
	{ "help", no_argument, NULL, 'h' },
	{}
};

#define EVENTS		(SECTION(SECTION_METRICS) - 1)
#define METRICS		(SECTION(SECTION_METRICS) | SECTION(SECTION_GROUPS))
#define ALL_BUT_MARKERS	(SECTION(SECTION_MARKERS) - 1)

static const enum perfmon_name_source sources[] = {
	[SECTION_SOFTWARE] = PERFMON_NAME_SOFTWARE,
	[SECTION_PORTABLE] = PERFMON_NAME_PORTABLE,
	[SECTION_CACHE] = PERFMON_NAME_CACHE,
	[SECTION_SYSFS] = PERFMON_NAME_KERNEL,
	[SECTION_TABLE] = PERFMON_NAME_TABLE,
	[SECTION_LIBPFM] = PERFMON_NAME_LIBPFM,
};

static const struct {
	const char *word, *synonym;
	unsigned int sections;
} kinds[] = {
	{ "sw", "software", SECTION(SECTION_SOFTWARE) },
	{ "hw", "hardware", SECTION(SECTION_PORTABLE) | SECTION(SECTION_CACHE) },
	{ "cache", "hwcache", SECTION(SECTION_CACHE) },
	{ "pmu", "native",
	  SECTION(SECTION_SYSFS) | SECTION(SECTION_TABLE) | SECTION(SECTION_LIBPFM) },
	{ "metric", "metrics", SECTION(SECTION_METRICS) },
	{ "metricgroup", "metricgroups", SECTION(SECTION_GROUPS) },
	{ "tracepoint", "tracepoints", SECTION(SECTION_TRACEPOINTS) },
	{ "markers", "marker", SECTION(SECTION_MARKERS) },
};

/* Returns a note such as "[cpu_core] " if only some PMUs have the event, and NULL if none. */
static char *note_on(const char *name)
{
	struct perfmon_events events = {};
	int ret = perfmon_events_parse_per_pmu(&events, name, NULL);
	unsigned int pmus = 0;

	for (size_t i = 0; i < events.nr; i++)
		if (perfmon_event_pmu(&events.event[i]) != PERFMON_ANY_PMU)
			pmus |= 1U << perfmon_event_pmu(&events.event[i]);
	perfmon_events_free(&events);
	return ret == -EOPNOTSUPP || ret == -ENODEV ? NULL : listing_note(pmus);
}

static void list_event(const struct perfmon_name *name, void *data)
{
	struct list_entry entry = { 0, name->name, name->synonym, name->description };
	struct listing *listing = data;
	char *note;

	while (sources[entry.section] != name->source)
		entry.section++;
	if (!listing_wants(listing, &entry))
		return;
	note = note_on(name->name);
	if (!note && !listing->all)
		listing->nr_hidden++;
	else
		listing_print(listing, &entry, note ?: "[not on this PMU] ");
	free(note);
}

static void list_times(struct listing *listing)
{
	static const char * const descriptions[NR_TIMES] = {
		[TIME_DURATION] = "Time that passed, for pfm stat",
		[TIME_USER] = "The command's time in user mode, for pfm stat",
		[TIME_SYSTEM] = "The command's time in kernel mode, for pfm stat",
	};

	for (enum run_time time = 0; time < NR_TIMES; time++) {
		struct list_entry entry = { SECTION_SOFTWARE, time_name(time), NULL,
					    descriptions[time] };

		if (listing_wants(listing, &entry))
			listing_print(listing, &entry, "");
	}
}

/* None is tried out, as the others are: closing a tracepoint takes the kernel a long time. */
static void list_tracepoint(const struct perfmon_name *name, void *listing)
{
	struct list_entry entry = { SECTION_TRACEPOINTS, name->name, NULL, name->description };

	if (listing_wants(listing, &entry))
		listing_print(listing, &entry, "");
}

static void list_markers(struct listing *listing)
{
	char format[512];
	glob_t folders;

	if (glob(PERFMON_SYSFS "/markers/*", 0, NULL, &folders))
		die("this kernel has no markers\nChoose a marker mechanism in its configuration.");
	for (size_t i = 0; i < folders.gl_pathc; i++) {
		struct list_entry entry = { SECTION_MARKERS, basename(folders.gl_pathv[i]), NULL,
					    format };

		perfmon_read_line(format, sizeof(format), "%s/format", folders.gl_pathv[i]);
		if (listing_wants(listing, &entry))
			listing_print(listing, &entry, "");
	}
	globfree(&folders);
}

static void take_word(struct listing *listing, char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!strcasecmp(word, kinds[i].word) || !strcasecmp(word, kinds[i].synonym)) {
			listing->sections |= kinds[i].sections;
			return;
		}
	}
	listing->patterns[listing->nr_patterns++] = word;
}

static void parse_arguments(struct listing *listing, int argc, char **argv)
{
	/* Options may come after the words, too. */
	while (optind < argc && strcmp(argv[optind], "--")) {
		int option = next_option(argc, argv, "h", long_options, help);

		listing->all |= option == 'a';
		listing->raw |= option == 'r';
		if (option == -1 && optind < argc)
			take_word(listing, argv[optind++]);
	}
	while (++optind < argc)
		take_word(listing, argv[optind]);
	listing->chosen = listing->sections;
	if (!listing->chosen)
		listing->sections = listing->raw ? EVENTS : ALL_BUT_MARKERS;
}

static void explain_gaps(const struct listing *listing)
{
	char near[400] = "";

	if (listing->nr_hidden && !perfmon_has_pmu()) {
		warning("there is no PMU, so hardware events are left out; see 'pfm info'");
	} else if (listing->nr_hidden) {
		warning("--all adds %zu that this PMU lacks", listing->nr_hidden);
	} else if (!listing->printed) {
		if (listing->nr_patterns)
			perfmon_names_nearest(*listing->patterns, (const char **)listing->names,
					      listing->nr_names, near, sizeof(near));
		/* The sentence ends with a blank. */
		warning("nothing matches\n%.*s", *near ? (int)strlen(near) - 1 : 0, near);
	}
}

int cmd_list(int argc, char **argv)
{
	struct listing listing = { .patterns = xcalloc(argc, sizeof(char *)) };
	struct perfmon_error err;

	parse_arguments(&listing, argc, argv);
	if (perfmon_available(&err))
		die_error(&err);
	for (size_t section = 0; section < ARRAY_SIZE(sources); section++) {
		if (!(listing.sections & SECTION(section)))
			continue;
		perfmon_names_from(sources[section], list_event, &listing);
		if (section == SECTION_SOFTWARE)
			list_times(&listing);
	}
	if (listing.sections & METRICS)
		list_metrics(&listing);
	if (listing.sections & SECTION(SECTION_TRACEPOINTS) &&
	    perfmon_tracepoints_each(list_tracepoint, &listing, &err))
		listing_explain(&listing, &err);
	if (listing.sections & SECTION(SECTION_MARKERS))
		list_markers(&listing);
	if (!listing.raw)
		explain_gaps(&listing);
	listing_free(&listing);
	return listing.printed ? EXIT_SUCCESS : EXIT_FAILURE;
}

// SPDX-License-Identifier: GPL-2.0
/* pfm list: the events that this machine can count, and its markers. */
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <perfmon/event.h>
#include <perfmon/system.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "pmus.h"
#include "text.h"
#include "util.h"

static const char help[] =
	"Usage: pfm list [OPTION]... [sw | hw | pmu | markers] [PATTERN]...\n"
	"List the events that this machine can count, or the kernel's markers.\n"
	"A PATTERN is part of a name, or a glob, in any case.\n"
	"\n"
	"      --all              also the events that this PMU lacks\n"
	"      --raw-dump         names only, one on each line\n"
	"  -h, --help             print this\n";

static const struct option long_options[] = {
	{ "all", no_argument, NULL, 'a' },
	{ "raw-dump", no_argument, NULL, 'r' },
	{ "help", no_argument, NULL, 'h' },
	{}
};

/* Sections are numbered as enum perfmon_name_source, and markers come last. */
#define MARKERS		(PERFMON_NAME_LIBPFM + 1)
#define SECTION(n)	(1U << (n))
#define ALL_EVENTS	(SECTION(MARKERS) - 1)

static const char * const headings[] = {
	[PERFMON_NAME_SOFTWARE] = "Software events",
	[PERFMON_NAME_PORTABLE] = "Portable hardware events",
	[PERFMON_NAME_KERNEL] = "Architectural events of this PMU",
	[PERFMON_NAME_LIBPFM] = "Events of this CPU, from libpfm4",
	[MARKERS] = "Kernel markers",
};

static const struct {
	const char *word, *synonym;
	unsigned int sections;
} kinds[] = {
	{ "sw", "software", SECTION(PERFMON_NAME_SOFTWARE) },
	{ "hw", "hardware", SECTION(PERFMON_NAME_PORTABLE) },
	{ "pmu", "native", SECTION(PERFMON_NAME_KERNEL) | SECTION(PERFMON_NAME_LIBPFM) },
	{ "markers", "marker", SECTION(MARKERS) },
};

struct listing {
	unsigned int sections, printed;
	char **patterns;
	size_t nr_patterns, nr_hidden;
	bool all, raw;
	/* A tree of the names so far, each after the digit of its section. */
	void *seen;
};

static bool matches(const struct listing *listing, const char *name)
{
	for (size_t i = 0; i < listing->nr_patterns; i++)
		if (strcasestr(name, listing->patterns[i]) ||
		    !fnmatch(listing->patterns[i], name, FNM_CASEFOLD))
			return true;
	return !listing->nr_patterns;
}

static void print_entry(struct listing *listing, unsigned int section, const char *name,
			const char *synonym, const char *description, const char *note)
{
	char *names = xasprintf("%s%s%s", name, synonym ? " or " : "", synonym ?: "");
	char *text = text_printable(description);

	if (!listing->raw && !(listing->printed & SECTION(section)))
		printf("%s%s:\n", listing->printed ? "\n" : "", headings[section]);
	listing->printed |= SECTION(section);
	if (listing->raw)
		puts(name);
	else
		printf("  %-34s %s%s\n", names, note, text);
	free(names);
	free(text);
}

/* Returns a note such as "[cpu_core] " if only some PMUs have the event, and NULL if none. */
static char *note_on(const char *name)
{
	struct perfmon_events events = {};
	int ret = perfmon_events_parse_per_pmu(&events, name, NULL);
	bool some = events.nr && events.nr < pmu_count() && events.event->kind == PERFMON_HARDWARE;
	size_t size;
	char *note;
	FILE *out;

	if (ret == -EOPNOTSUPP || ret == -ENODEV) {
		perfmon_events_free(&events);
		return NULL;
	}
	out = must(open_memstream(&note, &size));
	for (size_t i = 0; i < events.nr && some; i++)
		fprintf(out, "%s%s%s", i ? ", " : "[",
			pmu_get(perfmon_event_pmu(&events.event[i]))->name,
			i == events.nr - 1 ? "] " : "");
	fclose(out);
	perfmon_events_free(&events);
	return note;
}

static int key_compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* Each PMU that has a name offers it. */
static bool is_repeated(struct listing *listing, const struct perfmon_name *name)
{
	char *key = xasprintf("%d%s", name->source, name->name);

	if (*(char **)must(tsearch(key, &listing->seen, key_compare)) == key)
		return false;
	free(key);
	return true;
}

static void list_event(const struct perfmon_name *name, void *data)
{
	struct listing *listing = data;
	char *note;

	if (!(listing->sections & SECTION(name->source)) || is_repeated(listing, name) ||
	    !(matches(listing, name->name) || (name->synonym && matches(listing, name->synonym))))
		return;
	note = note_on(name->name);
	if (!note && !listing->all)
		listing->nr_hidden++;
	else
		print_entry(listing, name->source, name->name, name->synonym, name->description,
			    note ?: "[not on this PMU] ");
	free(note);
}

static void list_markers(struct listing *listing)
{
	char format[512];
	glob_t folders;

	if (glob(PERFMON_SYSFS "/markers/*", 0, NULL, &folders))
		die("this kernel has no markers\nChoose a marker mechanism in its configuration.");
	for (size_t i = 0; i < folders.gl_pathc; i++) {
		const char *name = basename(folders.gl_pathv[i]);

		perfmon_read_line(format, sizeof(format), "%s/format", folders.gl_pathv[i]);
		if (matches(listing, name))
			print_entry(listing, MARKERS, name, NULL, format, "");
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
	listing->sections = listing->sections ?: ALL_EVENTS;
}

int cmd_list(int argc, char **argv)
{
	struct listing listing = { .patterns = xcalloc(argc, sizeof(char *)) };
	struct perfmon_error err;

	parse_arguments(&listing, argc, argv);
	if (perfmon_available(&err))
		die_error(&err);
	if (listing.sections & ALL_EVENTS)
		perfmon_names_each(list_event, &listing);
	if (listing.sections & SECTION(MARKERS))
		list_markers(&listing);
	free(listing.patterns);
	tdestroy(listing.seen, free);

	if (listing.raw)
		return EXIT_SUCCESS;
	if (listing.nr_hidden && !perfmon_has_pmu())
		warning("there is no PMU, so hardware events are left out; see 'pfm info'");
	else if (listing.nr_hidden)
		warning("--all adds %zu that this PMU lacks", listing.nr_hidden);
	else if (!listing.printed)
		warning("nothing matches");
	return listing.printed ? EXIT_SUCCESS : EXIT_FAILURE;
}

// SPDX-License-Identifier: GPL-2.0
/* Chooses and prints the entries of pfm list. */
#include <fnmatch.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "array.h"
#include "listing.h"
#include "pmus.h"
#include "text.h"
#include "util.h"

static const char * const headings[] = {
	[SECTION_SOFTWARE] = "Software events",
	[SECTION_PORTABLE] = "Portable hardware events",
	[SECTION_CACHE] = "Events of caches and TLBs",
	[SECTION_SYSFS] = "Events of this PMU, from sysfs",
	[SECTION_TABLE] = "Events of this CPU, from Linux's tables",
	[SECTION_LIBPFM] = "Events of this CPU, from libpfm4",
	[SECTION_METRICS] = "Metrics, for pfm stat -M",
	[SECTION_GROUPS] = "Groups of metrics, for pfm stat -M",
	[SECTION_TRACEPOINTS] = "Tracepoints",
	[SECTION_MARKERS] = "Kernel markers",
};

static bool name_matches(const char *name, const char *pattern)
{
	return name && (strcasestr(name, pattern) || !fnmatch(pattern, name, FNM_CASEFOLD));
}

/* A raw dump shows no description, so a script gets no name that it cannot account for. */
static bool matches(const struct listing *listing, const struct list_entry *entry)
{
	for (size_t i = 0; i < listing->nr_patterns; i++) {
		const char *pattern = listing->patterns[i];

		if (name_matches(entry->name, pattern) || name_matches(entry->synonym, pattern) ||
		    (!listing->raw && strcasestr(entry->description, pattern)))
			return true;
	}
	return !listing->nr_patterns;
}

static int name_compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* A raw dump has no sections, and so has a name only once even if two sources know it. */
bool listing_wants(struct listing *listing, const struct list_entry *entry)
{
	void **seen = &listing->seen[listing->raw ? 0 : entry->section];
	char *name;

	if (tfind(entry->name, seen, name_compare))
		return false;
	name = must(strdup(entry->name));
	must(tsearch(name, seen, name_compare));
	listing->names = must(array_grow(listing->names, listing->nr_names, sizeof(name)));
	listing->names[listing->nr_names++] = name;
	return matches(listing, entry);
}

void listing_print(struct listing *listing, const struct list_entry *entry, const char *note)
{
	char *names, *line;

	if (!listing->raw && !(listing->printed & SECTION(entry->section)))
		printf("%s%s:\n", listing->printed ? "\n" : "", headings[entry->section]);
	listing->printed |= SECTION(entry->section);
	names = xasprintf("%s%s%s", entry->name, entry->synonym ? " or " : "",
			  entry->synonym ?: "");
	if (listing->raw)
		line = must(strdup(entry->name));
	else if (*note || *entry->description)
		line = xasprintf("  %-34s %s%s", names, note, entry->description);
	else
		line = xasprintf("  %s", names);
	/* Some descriptions have paragraphs. */
	for (char *c = line; (c = strchr(c, '\n'));)
		*c = ' ';
	text_print(stdout, "", line);
	putchar('\n');
	free(names);
	free(line);
}

void listing_explain(const struct listing *listing, const struct perfmon_error *err)
{
	if (!listing->raw && (listing->chosen || !listing->nr_patterns || !listing->printed))
		warning("%s\n%s", err->cause, err->remedy);
}

char *listing_note(unsigned int pmus)
{
	size_t size;
	char *note;
	FILE *out = must(open_memstream(&note, &size));

	if (pmus == (1U << pmu_count()) - 1 || pmu_count() < 2)
		pmus = 0;
	for (unsigned int id = 0; pmus >> id; id++)
		if (pmus >> id & 1)
			fprintf(out, "%s%s%s", pmus & ((1U << id) - 1) ? ", " : "[",
				pmu_get(id)->name, pmus >> id == 1 ? "] " : "");
	fclose(out);
	return note;
}

void listing_free(struct listing *listing)
{
	for (int section = 0; section < NR_SECTIONS; section++)
		tdestroy(listing->seen[section], free);
	free(listing->names);
	free(listing->patterns);
}

/* SPDX-License-Identifier: GPL-2.0 */
/* What pfm list was asked for, and how it prints an entry. */
#ifndef PFM_LISTING_H
#define PFM_LISTING_H

#include <perfmon/error.h>
#include <stdbool.h>
#include <stddef.h>

/* In the order of the output. */
enum section {
	SECTION_SOFTWARE,
	SECTION_PORTABLE,
	SECTION_CACHE,
	SECTION_SYSFS,
	SECTION_TABLE,
	SECTION_LIBPFM,
	SECTION_METRICS,
	SECTION_GROUPS,
	SECTION_TRACEPOINTS,
	SECTION_MARKERS,
	NR_SECTIONS,
};

#define SECTION(n)	(1U << (n))

struct listing {
	/* Masks of SECTION(). */
	unsigned int sections, printed;
	/* The user named the sections. */
	bool chosen;
	char **patterns;
	size_t nr_patterns, nr_hidden;
	bool all, raw;
	/* Every name so far, matched or not: in an array, and in a tree for each section. */
	char **names;
	size_t nr_names;
	void *seen[NR_SECTIONS];
};

struct list_entry {
	enum section section;
	const char *name;
	/* May be NULL. */
	const char *synonym;
	const char *description;
};

/* Whether the entry matches, and has not been offered before, as it is by each PMU that has it. */
bool listing_wants(struct listing *listing, const struct list_entry *entry);
/* @note goes before the description. */
void listing_print(struct listing *listing, const struct list_entry *entry, const char *note);
/* Says why a section is empty, unless a search has found something in another. */
void listing_explain(const struct listing *listing, const struct perfmon_error *err);
/* A note such as "[cpu_core] " for a mask of PMUs' IDs, or an empty one if it has all or none. */
char *listing_note(unsigned int pmus);
void listing_free(struct listing *listing);

/* The sections of metrics and of their groups. */
void list_metrics(struct listing *listing);

#endif /* PFM_LISTING_H */

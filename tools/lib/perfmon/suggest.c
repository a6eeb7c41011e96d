// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Near matches for a mistyped event name. */
#include <ctype.h>
#include <errno.h>
#include <perfmon/system.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "encoding.h"
#include "tables.h"

#define MAX_NAME	96
#define MAX_MATCHES	3
/* A fragment this long matches the names that contain it. */
#define MIN_FRAGMENT	4

struct search {
	char typed[MAX_NAME];
	/* The edit distance of the matches so far; at first, the largest that is accepted. */
	size_t best;
	unsigned int nr;
	char match[MAX_MATCHES][MAX_NAME];
};

/* Names that differ only in case, or in what stands between their words, become equal. */
static void normalise_name(char *normal, const char *name)
{
	snprintf(normal, MAX_NAME, "%s", name);
	for (char *c = normal; *c; c++)
		*c = strchr("_ .:", *c) ? '-' : tolower((unsigned char)*c);
}

static size_t edit_distance(const char *a, const char *b)
{
	size_t row[MAX_NAME], length = strlen(b);

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replace = diagonal + (*a != b[j - 1]);

			diagonal = row[j];
			row[j] = MIN(replace, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

static void score_name(struct search *search, const char *name)
{
	char normal[MAX_NAME], other[MAX_NAME];
	size_t score;

	normalise_name(normal, name);
	/* The distance is no less than this, which spares most names the full comparison. */
	score = abs((int)strlen(normal) - (int)strlen(search->typed));
	if (score <= search->best)
		score = edit_distance(search->typed, normal);
	if (strlen(search->typed) >= MIN_FRAGMENT && strstr(normal, search->typed))
		score = MIN(score, 2);
	if (score > search->best)
		return;
	if (score < search->best)
		search->nr = 0;
	search->best = score;
	for (unsigned int i = 0; i < search->nr; i++) {
		normalise_name(other, search->match[i]);
		if (!strcmp(other, normal))
			return;
	}
	if (search->nr < MAX_MATCHES)
		snprintf(search->match[search->nr++], MAX_NAME, "%s", name);
}

static void score_event(const struct perfmon_name *name, void *search)
{
	score_name(search, name->name);
	if (name->synonym)
		score_name(search, name->synonym);
}

static void start_search(struct search *search, const char *typed)
{
	normalise_name(search->typed, typed);
	search->best = strlen(search->typed) / 3 + 1;
	search->nr = 0;
}

static void write_matches(const struct search *search, char *text, size_t size)
{
	size_t length = snprintf(text, size, "%s", "");

	for (unsigned int i = 0; i < search->nr && length < size; i++)
		length += snprintf(text + length, size - length, "%s%s%s",
				   i ? " or " : "Did you mean ", search->match[i],
				   i == search->nr - 1 ? "? " : "");
}

void perfmon_names_nearest(const char *typed, const char * const *names, size_t nr, char *text,
			   size_t size)
{
	struct search search;

	start_search(&search, typed);
	for (size_t i = 0; i < nr; i++)
		score_name(&search, names[i]);
	write_matches(&search, text, size);
}

int perfmon_fail_unknown(struct perfmon_error *err, const char *name)
{
	char near[MAX_MATCHES * (MAX_NAME + 16)];
	struct perfmon_error why = {};
	const struct table *table;
	struct search search;

	if (!err)
		return -ENOENT;
	start_search(&search, name);
	perfmon_names_each(score_event, &search);
	write_matches(&search, near, sizeof(near));
	if (!perfmon_has_pmu())
		snprintf(why.cause, sizeof(why.cause),
			 "There is no PMU, so only software events work");
	else if (perfmon_table_get(NULL, TABLE_CORE, &table, &why))
		*why.cause = toupper((unsigned char)*why.cause);
	return perfmon_fail(err, ENOENT,
			    "unknown event '%.200s'\n%s'pfm list' shows the events.%s%s%s%s", name,
			    near, *why.cause ? "\n" : "", why.cause,
			    *why.remedy ? ".\n" : *why.cause ? "." : "", why.remedy);
}

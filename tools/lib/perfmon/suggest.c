// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Near matches for a mistyped event name. */
#include <ctype.h>
#include <errno.h>
#include <perfmon/system.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "encoding.h"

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

/* Names that differ only in case, or in "-", "_" and " ", become equal. */
static void normalise_name(char *normal, const char *name)
{
	snprintf(normal, MAX_NAME, "%s", name);
	for (char *c = normal; *c; c++)
		*c = *c == '_' || *c == ' ' ? '-' : tolower((unsigned char)*c);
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
	char normal[MAX_NAME];
	size_t score;

	normalise_name(normal, name);
	score = edit_distance(search->typed, normal);
	if (strlen(search->typed) >= MIN_FRAGMENT && strstr(normal, search->typed))
		score = MIN(score, 2);
	if (score > search->best)
		return;
	if (score < search->best)
		search->nr = 0;
	search->best = score;
	for (unsigned int i = 0; i < search->nr; i++)
		if (!strcasecmp(search->match[i], name))
			return;
	if (search->nr < MAX_MATCHES)
		snprintf(search->match[search->nr++], MAX_NAME, "%s", name);
}

static void score_event(const struct perfmon_name *name, void *search)
{
	score_name(search, name->name);
	if (name->synonym)
		score_name(search, name->synonym);
}

int perfmon_fail_unknown(struct perfmon_error *err, const char *name)
{
	char near[MAX_MATCHES * (MAX_NAME + 16)] = "", *end = near;
	struct search search = {};

	normalise_name(search.typed, name);
	search.best = strlen(search.typed) / 3 + 1;
	perfmon_names_each(score_event, &search);

	for (unsigned int i = 0; i < search.nr; i++)
		end += sprintf(end, "%s%s%s", i ? " or " : "Did you mean ", search.match[i],
			       i == search.nr - 1 ? "? " : "");
	return perfmon_fail(err, ENOENT, "unknown event '%.200s'\n%s'pfm list' shows the events.%s",
			    name, near, perfmon_has_pmu() ? "" :
			    "\nThere is no PMU, so only software events work.");
}

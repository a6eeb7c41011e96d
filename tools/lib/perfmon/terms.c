// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Events such as "event=0xc4,umask=0x20", by the fields that perf's driver publishes. */
#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "names.h"

#define NAME_CHARACTERS	"abcdefghijklmnopqrstuvwxyz0123456789_"
#define MAX_TERMS	32

/* The words of perf's attributes that we have: the code, and the second register. */
static const char * const words[] = { "config", "config1" };

struct field {
	/* An index into words[], or beyond it for a word that we lack. */
	size_t word;
	__u64 mask;
};

struct term {
	const char *name;
	/* NULL for a flag, or for the name of an event. */
	const char *value;
	/* Its mask is 0 if the PMU has no field of that name. */
	struct field field;
};

bool perfmon_deposit(__u64 *word, __u64 mask, __u64 value)
{
	*word &= ~mask;
	for (; mask; mask &= mask - 1, value >>= 1)
		*word |= value & 1 ? mask & -mask : 0;
	return !value;
}

static size_t find_word(const char *name)
{
	size_t word = 0;

	while (word < ARRAY_SIZE(words) && strcmp(name, words[word]))
		word++;
	return word;
}

/* A field's file has a text such as "config:0-7,32-35". */
static struct field find_field(const char *pmu, const char *typed)
{
	char name[64], format[64], *at = format;
	struct field field = {};

	perfmon_copy_lower(name, sizeof(name), typed);
	if (find_word(name) < ARRAY_SIZE(words))
		return (struct field){ find_word(name), ~0ULL };
	if (name[strspn(name, NAME_CHARACTERS)] ||
	    perfmon_read_line(format, sizeof(format), PERF_DEVICES "/%s/format/%s", pmu, name))
		return field;
	field.word = find_word(strsep(&at, ":"));
	while (at) {
		unsigned long low = strtoul(at, &at, 10);
		unsigned long high = *at == '-' ? strtoul(at + 1, &at, 10) : low;

		for (; low <= high && low < 64; low++)
			field.mask |= 1ULL << low;
		at = *at == ',' ? at + 1 : NULL;
	}
	return field;
}

/* libpfm4's attributes have an equals sign too, but only after a colon. */
bool perfmon_has_terms(const struct lookup *lookup)
{
	const char *name = lookup->name;

	return lookup->pmu && (strchr(name, ',') || name[strcspn(name, ":=")] == '=' ||
			       find_field(lookup->pmu, name).mask);
}

static int fail_no_term(const char *pmu, const char *name, struct perfmon_error *err)
{
	char pattern[PATH_MAX], known[400] = "";
	size_t length = 0;
	glob_t files;

	snprintf(pattern, sizeof(pattern), PERF_DEVICES "/%s/format/*", pmu);
	if (!glob(pattern, 0, NULL, &files)) {
		for (size_t i = 0; i < files.gl_pathc && length < sizeof(known); i++)
			length += snprintf(known + length, sizeof(known) - length, "%s, ",
					   basename(files.gl_pathv[i]));
		globfree(&files);
	}
	return perfmon_fail(err, EINVAL, "perfmon has no term '%.100s' for %s\n"
			    "The PMU's fields are %sconfig and config1.", name, pmu, known);
}

/* A term with no value is a flag, and means 1. */
static int set_field(const char *pmu, const struct term *term, __u64 *word[],
		     struct perfmon_error *err)
{
	const char *rest = "";
	__u64 value = 1;

	if (!term->field.mask)
		return fail_no_term(pmu, term->name, err);
	if (term->field.word >= ARRAY_SIZE(words))
		return perfmon_fail(err, EOPNOTSUPP,
				    "the term '%s' sets a register that perfmon does not offer",
				    term->name);
	if (term->value)
		rest = perfmon_parse_number(term->value, &value);
	if (!rest || *rest)
		return perfmon_fail(err, EINVAL,
				    "the term '%s' takes a number such as 0x3c, not '%.100s'",
				    term->name, term->value);
	if (perfmon_deposit(word[term->field.word], term->field.mask, value))
		return 0;
	return perfmon_fail(err, EINVAL, "%#llx is too large for the term '%s', which has %d bits",
			    value, term->name, __builtin_popcountll(term->field.mask));
}

/* A word that is no field, or "event=" with something that is no attempt at a number. */
static const char *event_in(const struct term *term)
{
	if (!term->value)
		return term->field.mask ? NULL : term->name;
	return !strcasecmp(term->name, "event") && isalpha((unsigned char)*term->value) &&
	       term->value[strspn(term->value, HEX_DIGITS)] ? term->value : NULL;
}

static int find_event(struct lookup *lookup, const char *name, struct perfmon_event *event,
		      struct perfmon_error *err)
{
	const char *whole = lookup->name;
	int ret;

	lookup->name = name;
	ret = perfmon_any_find(lookup, event, err);
	lookup->name = whole;
	return ret;
}

/* Returns the number of terms. */
static int split_terms(const char *pmu, char *text, struct term *terms, struct perfmon_error *err)
{
	int nr;

	for (nr = 0; text; nr++) {
		char *value = strsep(&text, ",");
		const char *name = perfmon_trim(strsep(&value, "="));

		if (nr == MAX_TERMS)
			return perfmon_fail(err, E2BIG, "an event has more than %d terms", nr);
		if (!*name)
			return perfmon_fail(err, EINVAL, "a term with no name in an event of %s",
					    pmu);
		terms[nr] = (struct term){ name, value ? perfmon_trim(value) : NULL,
					   find_field(pmu, name) };
	}
	return nr;
}

/* As in perf, a term overrides the named event's field wherever it stands. */
static int apply_terms(struct lookup *lookup, const char *pmu, const struct term *terms, int nr,
		       struct perfmon_event *event, struct perfmon_error *err)
{
	__u64 *word[] = { &event->code, &lookup->second };
	const struct term *named = NULL;
	int ret = 0;

	event->code = 0;
	for (int i = 0; i < nr && !named; i++)
		named = event_in(&terms[i]) ? &terms[i] : NULL;
	if (named)
		ret = find_event(lookup, event_in(named), event, err);
	/* Behind other terms, a word that nothing knows is more likely a mistyped flag. */
	if (ret == -ENOENT && named != terms && !named->value)
		return fail_no_term(pmu, named->name, err);
	for (int i = 0; i < nr && !ret; i++) {
		if (&terms[i] == named)
			continue;
		/* It is no longer the event that the name stands for. */
		event->alias = NULL;
		lookup->portable = false;
		ret = set_field(pmu, &terms[i], word, err);
	}
	return ret;
}

int perfmon_terms_parse(struct lookup *lookup, const char *text, struct perfmon_event *event,
			struct perfmon_error *err)
{
	struct term terms[MAX_TERMS];
	struct pmu_list pmus;
	const char *pmu = perfmon_lookup_pmu(lookup, &pmus);
	char *copy = strdup(text);
	int ret = copy ? split_terms(pmu, copy, terms, err) : perfmon_fail_memory(err);

	if (ret > 0)
		ret = apply_terms(lookup, pmu, terms, ret, event, err);
	free(copy);
	return ret;
}

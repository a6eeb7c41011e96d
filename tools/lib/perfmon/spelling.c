// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* The modifiers of an event, and the terms that any event takes. parse.c has the grammar. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "spelling.h"

/* perf's "h" is another modifier than "H", so only the first two go in either case. */
#define OUR_MODIFIERS	"ukUKGHpP "

int perfmon_fail_syntax(struct perfmon_error *err, const char *list, const char *fault)
{
	return perfmon_fail(err, EINVAL, "%s in the event list '%.200s'\n"
			    "A list looks like cycles:u,{instructions,branches},task-clock.",
			    fault, list);
}

int perfmon_fail_modifier(struct perfmon_error *err, const char *name, const char *modifier)
{
	return perfmon_fail(err, EINVAL, "'%.200s': unsupported modifier '%.20s'\n"
			    "The modifiers are :u for user mode, :k for kernel mode, :GH to count guests too,\n"
			    "and :p, :pp, :ppp or :P for precise samples.", name, modifier);
}

static bool are_modifiers(const char *letters)
{
	return !letters[strspn(letters, OUR_MODIFIERS)];
}

static void add_modifiers(struct modifiers *modifiers, const char *letters)
{
	modifiers->modes |= (strpbrk(letters, "uU") ? MODE_USER : 0) |
			    (strpbrk(letters, "kK") ? MODE_KERNEL : 0) |
			    (strchr(letters, 'G') ? MODE_GUEST : 0) |
			    (strchr(letters, 'H') ? MODE_HOST : 0);
	for (; *letters; letters++) {
		modifiers->precise += *letters == 'p';
		modifiers->most_precise += *letters == 'P';
	}
}

void perfmon_take_modifiers(char *name, struct modifiers *modifiers)
{
	char *colon;

	while ((colon = strrchr(name, ':')) && colon[1] && are_modifiers(colon + 1)) {
		add_modifiers(modifiers, colon + 1);
		*colon = '\0';
		perfmon_trim(name);
	}
}

/* What follows the equals sign if @term is called @key, and otherwise NULL. */
static char *value_of(char *term, const char *key)
{
	if (strncasecmp(term, key, strlen(key)))
		return NULL;
	term = perfmon_trim(term + strlen(key));
	return *term == '=' ? perfmon_trim(term + 1) : *term ? NULL : term;
}

static int read_rate(__u64 *rate, const char *key, const char *value, struct perfmon_error *err)
{
	const char *rest = perfmon_parse_number(value, rate);

	if (rest && !*rest && *rate && *rate <= LLONG_MAX)
		return 1;
	return perfmon_fail(err, EINVAL, "the term '%s' takes a number from 1 up, not '%.100s'",
			    key, value);
}

static int read_label(struct spelling *spelling, char *value, struct perfmon_error *err)
{
	size_t length = strlen(value);

	if (length > 1 && value[0] == '\'' && value[length - 1] == '\'') {
		value[length - 1] = '\0';
		value++;
	}
	for (const char *c = value; *c; c++)
		if (iscntrl((unsigned char)*c) || *c == '\'')
			return perfmon_fail(err, EINVAL,
					    "the term 'name' has a stray quote or a control character");
	if (!*value || strlen(value) >= sizeof(spelling->label))
		return perfmon_fail(err, EINVAL, "the term 'name' takes from 1 to %zu bytes",
				    sizeof(spelling->label) - 1);
	snprintf(spelling->label, sizeof(spelling->label), "%s", value);
	return 1;
}

/* Returns 1 if @term is one that any event takes, 0 if it is not, or a negative errno. */
static int read_common_term(struct spelling *spelling, char *term, struct perfmon_error *err)
{
	char *value = value_of(term, "name");

	if (value)
		return read_label(spelling, value, err);
	value = value_of(term, "period");
	if (value)
		return read_rate(&spelling->period, "period", value, err);
	value = value_of(term, "freq");
	return value ? read_rate(&spelling->frequency, "freq", value, err) : 0;
}

/* The length of the first of @terms. A comma between quotes is part of a name. */
static size_t term_length(const char *terms)
{
	bool quoted = false;
	size_t length;

	for (length = 0; terms[length] && (quoted || terms[length] != ','); length++)
		quoted ^= terms[length] == '\'';
	return length;
}

/* Removes the common terms from @terms. */
static int take_common_terms(struct spelling *spelling, char *terms, struct perfmon_error *err)
{
	for (char *term = terms; *term;) {
		size_t length = term_length(term);
		char *copy = strndup(term, length), *next = term + length + !!term[length];
		int ret = copy ? read_common_term(spelling, perfmon_trim(copy), err) :
				 perfmon_fail_memory(err);

		free(copy);
		if (ret < 0)
			return ret;
		if (!ret)
			term = next;
		else if (term[length] || term == terms)
			memmove(term, next, strlen(next) + 1);
		else
			*--term = '\0';
	}
	if (spelling->period && spelling->frequency)
		return perfmon_fail(err, EINVAL, "an event takes period= or freq=, but not both");
	return 0;
}

int perfmon_spelling_read(struct spelling *spelling, char *text, const char *list,
			  struct perfmon_error *err)
{
	char *name, *letters;
	int ret;

	perfmon_take_modifiers(text, &spelling->modifiers);
	spelling->name = text;
	if (strpbrk(text, "{}"))
		return perfmon_fail_syntax(err, list, "a stray brace");
	if (!*text)
		return perfmon_fail_syntax(err, list, "a modifier with no event");
	name = strchr(text, '/');
	if (!name && strpbrk(text, " \t"))
		return perfmon_fail_syntax(err, list, "a blank with no comma");
	if (!name)
		return 0;

	letters = strchr(name + 1, '/');
	if (!letters)
		return perfmon_fail_syntax(err, list, "a PMU's event with no closing slash");
	if (!are_modifiers(letters + 1))
		return perfmon_fail_modifier(err, text, letters + 1);
	*name++ = '\0';
	*letters++ = '\0';
	add_modifiers(&spelling->modifiers, letters);
	ret = take_common_terms(spelling, name, err);
	name = perfmon_trim(name);
	/* Some releases of perf print the modifiers inside the slashes. */
	perfmon_take_modifiers(name, &spelling->modifiers);
	perfmon_take_modifiers(perfmon_trim(text), &spelling->modifiers);
	spelling->pmu = perfmon_trim(text);
	spelling->name = name;
	return ret;
}

char *perfmon_spelling_name(const struct spelling *spelling, const char *pmu)
{
	static const char * const privilege[] = { "", "u", "k", "uk" };
	const struct modifiers *modifiers = &spelling->modifiers;
	unsigned int modes = modifiers->modes;
	char letters[16] = "", *text;

	if (!*spelling->label)
		snprintf(letters, sizeof(letters), "%s%s%.*s%s", privilege[modes & PRIVILEGE_MODES],
			 modes & MODE_GUEST ? "GH" : modes & MODE_HOST ? "H" : "",
			 (int)modifiers->precise, "ppp", modifiers->most_precise ? "P" : "");
	return asprintf(&text, "%s%s%s%s%s", pmu ?: "", pmu ? "/" : "",
			*spelling->label ? spelling->label : spelling->name,
			pmu ? "/" : *letters ? ":" : "", letters) < 0 ? NULL : text;
}

// SPDX-License-Identifier: GPL-2.0
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* libiberty would bring its own basename() and ARRAY_SIZE(). */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#undef ARRAY_SIZE

#include "demangle.h"
#include "util.h"

/* A name may end in "@plt" or in a version, which is no part of the mangling. */
static char *demangle_with(const char *name, int options)
{
	const char *suffix = strchrnul(name, '@');
	char *mangled, *plain, *whole;

	if (!starts_with(name, "_Z") && !starts_with(name, "_R"))
		return NULL;
	mangled = must(strndup(name, suffix - name));
	/* Rust's older names are C++'s too, so it is asked first. */
	plain = rust_demangle(mangled, options) ?: cplus_demangle_v3(mangled, options);
	whole = plain ? xasprintf("%s%s", plain, suffix) : NULL;
	free(plain);
	free(mangled);
	return whole;
}

char *demangle(const char *name)
{
	return demangle_with(name, DMGL_PARAMS | DMGL_ANSI);
}

/* The length of an "operator<<" or the like at @text, whose brackets open nothing; or 0. */
static size_t operator_length(const char *text)
{
	size_t length = strlen("operator");

	return starts_with(text, "operator") ? length + strspn(text + length, "<>=-") : 0;
}

/* Returns what follows the bracket that closes the one at @text, or NULL if none does. */
static const char *after_brackets(const char *text)
{
	for (int depth = 0; *text; text += operator_length(text) ?: 1) {
		depth += *text == '<';
		if (*text == '>' && text[-1] != '-' && !--depth)
			return text + 1;
	}
	return NULL;
}

/* Rust's "<Type as Trait>::f" and "m::<impl Type>::f" have brackets that follow no name. */
static bool opens_arguments(const char *name, const char *at)
{
	return *at == '<' && at > name && at[-1] != '<' && !starts_with(at, "<impl ");
}

char *demangle_briefly(const char *name)
{
	char *brief = demangle_with(name, DMGL_NO_OPTS), *to = brief;
	const char *from = brief, *after;

	while (brief && *from) {
		size_t length = operator_length(from) ?: 1;

		after = opens_arguments(brief, from) ? after_brackets(from) : NULL;
		to = after ? mempcpy(to, "<>", 2) : (char *)memmove(to, from, length) + length;
		from = after ?: from + length;
	}
	if (brief)
		*to = '\0';
	return brief;
}

/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
/* One event as it was written, before any name is looked up. */
#ifndef PERFMON_SPELLING_H
#define PERFMON_SPELLING_H

#include <linux/types.h>
#include <stdbool.h>

#include "internal.h"

#define MODE_USER	0x1
#define MODE_KERNEL	0x2
#define MODE_GUEST	0x4
#define MODE_HOST	0x8
#define PRIVILEGE_MODES	(MODE_USER | MODE_KERNEL)
#define MACHINE_MODES	(MODE_GUEST | MODE_HOST)

#define MAX_PRECISE	3

struct modifiers {
	/* MODE_* */
	unsigned int modes;
	/* How often "p" and "P" were given. */
	unsigned int precise, most_precise;
};

struct spelling {
	/* What precedes the slashes, or NULL if it names no PMU. */
	const char *pmu;
	/* Empty if the slashes held nothing but the terms below. */
	const char *name;
	struct modifiers modifiers;
	/* The terms name=, period= and freq=; or empty and 0. */
	char label[256];
	__u64 period, frequency;
	bool grouped;
};

/* Cuts the modifiers off the end of @name, and adds them to @modifiers. */
__hidden void perfmon_take_modifiers(char *name, struct modifiers *modifiers);
/* Takes @text apart, which changes it. It is an item of @list, which failures quote. */
__hidden int perfmon_spelling_read(struct spelling *spelling, char *text, const char *list,
				   struct perfmon_error *err);
/* The name for users, to be freed. @pmu may be NULL. */
__hidden char *perfmon_spelling_name(const struct spelling *spelling, const char *pmu);

__hidden int perfmon_fail_syntax(struct perfmon_error *err, const char *list, const char *fault);
__hidden int perfmon_fail_modifier(struct perfmon_error *err, const char *name,
				   const char *modifier);

#endif /* PERFMON_SPELLING_H */

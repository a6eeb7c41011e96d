// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Events such as "event=0xc4,umask=0x20", by the fields that perf's driver publishes. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "encoding.h"
#include "pmus.h"

#define FIELD_PREFIX	"config:"
#define NAME_CHARACTERS	"abcdefghijklmnopqrstuvwxyz0123456789_"

/* The bits of the field @name, from a text such as "config:0-7,32-35"; or 0. */
static __u64 field_mask(const char *pmu, const char *name)
{
	char format[64], *at = format + strlen(FIELD_PREFIX);
	__u64 mask = 0;

	if (!strcmp(name, "config"))
		return ~0ULL;
	if (name[strspn(name, NAME_CHARACTERS)] ||
	    perfmon_read_line(format, sizeof(format), PERF_DEVICES "/%s/format/%s", pmu, name) ||
	    strncmp(format, FIELD_PREFIX, strlen(FIELD_PREFIX)))
		return 0;
	do {
		unsigned long low = strtoul(at, &at, 10);
		unsigned long high = *at == '-' ? strtoul(at + 1, &at, 10) : low;

		for (; low <= high && low < 64; low++)
			mask |= 1ULL << low;
	} while (*at++ == ',');
	return mask;
}

/* Spreads @value over the bits of @mask in *@code. Returns false if it has too many. */
static bool deposit(__u64 *code, __u64 mask, __u64 value)
{
	*code &= ~mask;
	for (; mask; mask &= mask - 1, value >>= 1)
		*code |= value & 1 ? mask & -mask : 0;
	return !value;
}

/* A term with no value is a flag, and means 1. */
static int add_term(const char *pmu, char *term, __u64 *code, struct perfmon_error *err)
{
	char *name = perfmon_trim(strsep(&term, "=")), *end;
	__u64 mask, value = 1;

	for (char *c = name; *c; c++)
		*c = tolower((unsigned char)*c);
	mask = field_mask(pmu, name);
	if (!mask)
		return perfmon_fail(err, EINVAL, "perfmon has no term '%.100s' for %s\n"
				    "It takes the fields of 'config' in %s/%s/format.",
				    name, pmu, PERF_DEVICES, pmu);
	if (term) {
		term = perfmon_trim(term);
		errno = 0;
		value = strtoull(term, &end, strncasecmp(term, "0x", 2) ? 10 : 16);
		if (!isdigit((unsigned char)*term) || *end || errno)
			return perfmon_fail(err, EINVAL,
					    "the term '%s' takes a number such as 0x3c, not '%.100s'",
					    name, term);
	}
	if (deposit(code, mask, value))
		return 0;
	return perfmon_fail(err, EINVAL, "%#llx is too large for the term '%s', which has %d bits",
			    value, name, __builtin_popcountll(mask));
}

int perfmon_terms_parse(const char *pmu, const char *terms, __u64 *code, struct perfmon_error *err)
{
	char *copy = strdup(terms), *rest = copy;
	int ret = copy ? 0 : perfmon_fail_memory(err);

	*code = 0;
	while (rest && !ret)
		ret = add_term(pmu, strsep(&rest, ","), code, err);
	free(copy);
	return ret;
}

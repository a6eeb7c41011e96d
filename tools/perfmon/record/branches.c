// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "branches.h"
#include "util.h"

/* These choose no kind of branch. */
#define QUALIFIERS	(PERF_SAMPLE_BRANCH_PLM_ALL | PERF_SAMPLE_BRANCH_NO_FLAGS | \
			 PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_TYPE_SAVE)

/* By perf's names. */
static const struct filter {
	const char *name;
	__u64 bit;
} filters[] = {
	{ "any", PERF_SAMPLE_BRANCH_ANY },
	{ "any_call", PERF_SAMPLE_BRANCH_ANY_CALL },
	{ "any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN },
	{ "call", PERF_SAMPLE_BRANCH_CALL },
	{ "ind_call", PERF_SAMPLE_BRANCH_IND_CALL },
	{ "ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP },
	{ "cond", PERF_SAMPLE_BRANCH_COND },
	{ "stack", PERF_SAMPLE_BRANCH_CALL_STACK },
	{ "u", PERF_SAMPLE_BRANCH_USER },
	{ "k", PERF_SAMPLE_BRANCH_KERNEL },
	{ "abort_tx", PERF_SAMPLE_BRANCH_ABORT_TX },
	{ "in_tx", PERF_SAMPLE_BRANCH_IN_TX },
	{ "no_tx", PERF_SAMPLE_BRANCH_NO_TX },
	{ "no_flags", PERF_SAMPLE_BRANCH_NO_FLAGS },
	{ "no_cycles", PERF_SAMPLE_BRANCH_NO_CYCLES },
	{ "save_type", PERF_SAMPLE_BRANCH_TYPE_SAVE },
};

static __u64 filter_bit(const char *name)
{
	char known[256], *end = known;

	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		if (!strcasecmp(name, filters[i].name))
			return filters[i].bit;
		end += sprintf(end, "%s%s", i ? ", " : "", filters[i].name);
	}
	die_usage("-j has no filter '%s'\nThe filters are %s.", name, known);
}

__u64 branches_parse(const char *list)
{
	char *copy = xstrdup(list), *rest = copy, *name;
	__u64 bits = 0;

	while ((name = strtok_r(rest, ", ", &rest)))
		bits |= filter_bit(name);
	free(copy);
	if (!bits)
		die_usage("-j takes a list of filters, such as any_call,u");
	return bits & ~QUALIFIERS ? bits : bits | PERF_SAMPLE_BRANCH_ANY;
}

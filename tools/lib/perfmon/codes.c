// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Judges an event's code, wherever its name came from. */
#include <errno.h>

#include "names.h"

#define INTEL_EVENT_SELECT	0x00ff
#define INTEL_TOPDOWN_METRICS	0x8000

/* Fields of Intel's event select register that a PMC lacks. */
static const struct {
	__u64 mask;
	const char *reason;
} intel_lacking[] = {
	{ 1ULL << 21, "AnyThread, which also counts what the core's other thread runs" },
	{ 3ULL << 32, "in_tx or in_tx_cp, which count within transactions" },
	{ 1ULL << 19, "pc, which drives a pin of the processor" },
};

/* Load latency on Nehalem, on later large cores, and on Atoms. */
static const __u64 intel_load_latency[] = { 0x100b, 0x01cd, 0x05d0 };

/* The fixed counter of instructions has the most precise samples, and perf's driver offers it. */
static bool stays_fixed(const struct lookup *lookup, __u64 code)
{
	return code == INTEL_FIXED_INSTRUCTIONS && (lookup->precise || lookup->needs_precise);
}

/*
 * Intel's lists give event select 0 to the events of the fixed counters. A general
 * counter would count nothing for such a code. The kernel puts the general equivalents
 * on any counter that suits.
 */
void perfmon_code_generalise(const struct lookup *lookup, __u64 *code)
{
	if (lookup->encoding->column != CODE_INTEL || stays_fixed(lookup, *code))
		return;
	if (*code == INTEL_FIXED_INSTRUCTIONS)
		*code = INTEL_INSTRUCTIONS;
	else if (*code == INTEL_FIXED_CYCLES)
		*code = INTEL_CYCLES;
}

static int check_bits(const struct lookup *lookup, __u64 code, struct perfmon_error *err)
{
	__u64 extra = code & ~lookup->encoding->code_mask;

	for (size_t i = 0; i < ARRAY_SIZE(intel_lacking); i++)
		if (lookup->encoding->column == CODE_INTEL && extra & intel_lacking[i].mask)
			return perfmon_fail(err, EOPNOTSUPP,
					    "event '%.200s' has a modifier that perfmon lacks: %s",
					    lookup->name, intel_lacking[i].reason);
	if (!extra)
		return 0;
	return perfmon_fail(err, EOPNOTSUPP,
			    "event '%.200s' has a modifier that perfmon lacks: the bits %#llx",
			    lookup->name, extra);
}

/* The kernel knows the code of reference cycles. */
static int check_fixed(const struct lookup *lookup, __u64 code, struct perfmon_error *err)
{
	if (code & INTEL_EVENT_SELECT || !code || code == INTEL_FIXED_REF_CYCLES ||
	    stays_fixed(lookup, code))
		return 0;
	if (code & INTEL_TOPDOWN_METRICS)
		return perfmon_fail(err, EOPNOTSUPP,
				    "event '%.200s' is a field of the top-down register, which perfmon does not offer\n"
				    "'pfm stat --topdown' works from general counters.",
				    lookup->name);
	return perfmon_fail(err, EOPNOTSUPP,
			    "event '%.200s' needs a fixed counter that perfmon does not offer%s",
			    lookup->name, code == INTEL_FIXED_SLOTS ?
			    "\nTOPDOWN.SLOTS_P counts the same on a general counter." : "");
}

int perfmon_code_check(struct lookup *lookup, __u64 code, struct perfmon_error *err)
{
	int ret = check_bits(lookup, code, err);

	if (ret)
		return ret;
	if (lookup->encoding->column != CODE_INTEL)
		return !lookup->second ? 0 :
		       perfmon_fail(err, EOPNOTSUPP,
				    "event '%.200s' sets config1 to %#llx, but this PMU has no second register\n"
				    "Leave out the terms of config1, such as long, rdpmc and threshold.",
				    lookup->name, lookup->second);
	for (size_t i = 0; i < ARRAY_SIZE(intel_load_latency); i++)
		if (lookup->second && (code & INTEL_EVENT_AND_MASK) == intel_load_latency[i])
			lookup->needs_precise = true;
	return check_fixed(lookup, code, err);
}

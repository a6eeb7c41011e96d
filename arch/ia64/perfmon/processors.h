/* SPDX-License-Identifier: GPL-2.0 */
/* What sets the Itanium processors' PMUs apart. */
#ifndef _IA64_PERFMON_PROCESSORS_H
#define _IA64_PERFMON_PROCESSORS_H

#include <linux/types.h>

/**
 * struct itanium_setting - a PMC that perfmon does not offer
 * @num: its number; 0 ends a list
 * @value: what keeps it from filtering events or capturing addresses
 */
struct itanium_setting {
	unsigned int num;
	u64 value;
};

/**
 * struct itanium_processor - one kind of PMU
 * @name: shown in sysfs
 * @family: from CPUID register 3
 * @counters: counting monitors; 0 if only PAL knows
 * @width: bits in each; likewise
 * @threads_counters: those that work on a core with threads; 0 if all do
 * @user_bits: the bits of their PMCs that a user chooses
 * @fixed_bits: those that must be set in every one
 * @pmc4_bits: those that must be set in PMC4, used or not
 * @others: its other PMCs
 */
struct itanium_processor {
	const char *name;
	unsigned int family;
	unsigned int counters;
	unsigned int width;
	unsigned int threads_counters;
	u64 user_bits;
	u64 fixed_bits;
	u64 pmc4_bits;
	const struct itanium_setting *others;
};

const struct itanium_processor *itanium_find_processor(unsigned int family);

#endif /* _IA64_PERFMON_PROCESSORS_H */

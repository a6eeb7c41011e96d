/* SPDX-License-Identifier: GPL-2.0 */
/* A model of the Itanium's PMU registers, behind the functions of access.h. */
#ifndef _IA64_PERFMON_MODEL_H
#define _IA64_PERFMON_MODEL_H

#include <linux/types.h>

#define MODEL_REGISTERS		64

enum model_level { MODEL_KERNEL = 0, MODEL_USER = 3 };

/**
 * struct model_chip - a processor, described apart from the backend's tables
 * @name: the name that the backend should give it
 * @family: its CPUID family
 * @counters: its counting monitors
 * @width: their width
 * @implemented: the bits that their PMCs have
 * @required: those without which a PMC counts nothing
 * @power: those of PMC4 without which no PMC does
 * @others: its other PMCs, as a mask
 * @range_pmc: one of those, which filters every event...
 * @range_off: ...unless it has these bits
 * @required_in: one of the others, which needs the @required bits too; or 0
 * @threads_counters: the counters that can overflow on a core with threads
 */
struct model_chip {
	const char *name;
	unsigned int family;
	unsigned int counters;
	unsigned int width;
	u64 implemented;
	u64 required;
	u64 power;
	u64 others;
	unsigned int range_pmc;
	u64 range_off;
	unsigned int required_in;
	unsigned int threads_counters;
};

/**
 * struct model - the state of one processor
 * @chip: what it is
 * @pmc: its configuration registers
 * @pmd: its data registers
 * @psr_pp: as every mode has it
 * @unmasked: the PMV lets the interrupt through
 * @pending: the interrupt has been raised and not taken
 * @unserialized: a write has not taken effect yet
 * @pmc_unserialized: one of those writes is to a PMC
 * @freeze_unserialized: PMC0 has been written since instructions were last serialized
 * @fault: the first access that real hardware would not stand for, or ""
 */
struct model {
	const struct model_chip *chip;
	u64 pmc[MODEL_REGISTERS];
	u64 pmd[MODEL_REGISTERS];
	bool psr_pp;
	bool unmasked;
	bool pending;
	bool unserialized;
	bool pmc_unserialized;
	bool freeze_unserialized;
	const char *fault;
};

extern struct model itanium_model;

void itanium_model_power_on(const struct model_chip *chip);
void itanium_model_halt(void);
u64 itanium_model_run(unsigned int event, enum model_level level, u64 count);

#endif /* _IA64_PERFMON_MODEL_H */

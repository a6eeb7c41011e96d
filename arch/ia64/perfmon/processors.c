// SPDX-License-Identifier: GPL-2.0
/*
 * What sets the Itanium processors' PMUs apart.
 *
 * Opcode matchers and address range checks filter the events of every counter,
 * and an earlier kernel may have left them set. So each table has the values
 * with which they let everything through.
 */

#include <linux/kernel.h>

#include "fields.h"
#include "processors.h"

static const struct itanium_setting itanium_others[] = {
	{  8, 0xf00000003ffffff8 },	/* opcode matchers: any unit, any bits */
	{  9, 0xf00000003ffffff8 },
	{ 10, 0 },			/* instruction event addresses */
	{ 11, 0x10000000 },		/* data event addresses; no data range */
	{ 12, 0 },			/* branch trace */
	{ 13, 1 },			/* no instruction range */
	{}
};

static const struct itanium_setting itanium2_others[] = {
	{  8, U64_MAX },		/* opcode matchers, as PAL resets them */
	{  9, U64_MAX },
	{ 10, 0 },			/* instruction event addresses */
	{ 11, 0 },			/* data event addresses */
	{ 12, 0 },			/* branch trace */
	{ 13, 0x2078fefefefe },		/* data ranges */
	{ 14, 0xdb6 },			/* instruction ranges */
	{ 15, 0xfffffff0 },		/* the matchers' channels */
	{}
};

static const struct itanium_setting montecito_others[] = {
	{ 32, 0x030f01ffffffffff },	/* opcode matchers: a mask, then a pattern */
	{ 33, 0 },
	{ 34, 0x000f01ffffffffff },
	{ 35, 0 },
	{ 36, 0xfffffff0 },		/* the matchers' channels */
	{ 37, 0 },			/* instruction event addresses */
	{ 38, 0xdb6 },			/* instruction ranges */
	{ 39, 0 },			/* execution trace */
	{ 40, PMC_ISM_NO_IA32 },	/* data event addresses */
	{ 41, 0x2078fefefefe },		/* data ranges */
	{ 42, 0 },			/* instruction pointer capture */
	{}
};

static const struct itanium_setting no_others[] = { {} };

static const struct itanium_processor processors[] = {
	{
		.name		= "Itanium",
		.family		= 0x07,
		.counters	= ITANIUM_COUNTERS,
		.width		= ITANIUM_WIDTH,
		.user_bits	= ITANIUM_USER_BITS,
		.others		= itanium_others,
	}, {
		.name		= "Itanium 2",
		.family		= 0x1f,
		.counters	= ITANIUM2_COUNTERS,
		.width		= ITANIUM2_WIDTH,
		.user_bits	= ITANIUM2_USER_BITS,
		.pmc4_bits	= PMC_ENABLE,
		.others		= itanium2_others,
	}, {
		.name		= "Montecito",
		.family		= 0x20,
		.counters	= MONTECITO_COUNTERS,
		.width		= MONTECITO_WIDTH,
		.threads_counters = MONTECITO_THREADS_COUNTERS,
		.user_bits	= MONTECITO_USER_BITS,
		.fixed_bits	= PMC_ISM_NO_IA32,
		.others		= montecito_others,
	},
};

static const struct itanium_processor architected = {
	.name		= "Generic",
	.user_bits	= GENERIC_USER_BITS,
	.others		= no_others,
};

/* Return: the PMU of a processor family, or else the one that they all have. */
const struct itanium_processor *itanium_find_processor(unsigned int family)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(processors); i++)
		if (processors[i].family == family)
			return &processors[i];
	return &architected;
}

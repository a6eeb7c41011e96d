// SPDX-License-Identifier: GPL-2.0
/*
 * A model of the Itanium's PMU registers, after the chapter on performance
 * monitoring in the architecture's manual. It takes none of the backend's
 * definitions, so that a wrong one shows.
 */

#include <linux/bitfield.h>
#include <linux/bitops.h>
#include <linux/minmax.h>
#include <linux/string.h>

#include "access.h"
#include "model.h"

#define FREEZE		0x1
#define INTERRUPTS	0x20
#define PRIVILEGED	0x40
#define EVENT		0xff00

#define for_each_counter(num)	for (unsigned int num = 4; is_counter(num); num++)

struct model itanium_model;
static struct model *const model = &itanium_model;

static bool is_counter(unsigned int num)
{
	return num >= 4 && num < 4 + model->chip->counters;
}

static u64 largest_count(void)
{
	return GENMASK_ULL(model->chip->width - 1, 0);
}

static bool require(bool holds, const char *fault)
{
	if (!holds && !*model->fault)
		model->fault = fault;
	return holds;
}

/* Firmware, or the kernel before this one, has left every counter running. */
void itanium_model_power_on(const struct model_chip *chip)
{
	*model = (struct model) { .chip = chip, .fault = "" };
	itanium_model_halt();
}

/* Nothing says what a halt leaves in the registers, so it is the same as at power-on. */
void itanium_model_halt(void)
{
	memset(model->pmc, 0, sizeof(model->pmc));
	for_each_counter(num) {
		model->pmc[num] = model->chip->required | PRIVILEGED | INTERRUPTS | 0xf;
		model->pmd[num] = largest_count();
	}
}

u64 itanium_read_pmc(unsigned int num)
{
	return require(num == 0, "read of a PMC other than PMC0") ? model->pmc[num] : 0;
}

void itanium_write_pmc(unsigned int num, u64 value)
{
	if (!require(num == 0 || is_counter(num) ||
		     (num < MODEL_REGISTERS && model->chip->others & BIT_ULL(num)),
		     "write to a PMC that is not implemented"))
		return;
	if (is_counter(num))
		require(!(value & ~model->chip->implemented), "reserved bit set in a PMC");
	if (num == 0 && !(value & FREEZE))
		require(!model->unserialized, "thawed before the writes took effect");
	if (num && num == model->chip->required_in)
		require((value & model->chip->required) == model->chip->required,
			"required bit clear in a PMC");
	model->pmc[num] = value;
	model->unserialized = true;
	model->pmc_unserialized = true;
	model->freeze_unserialized |= num == 0;
}

/* The bits above the count are copies of its highest. */
u64 itanium_read_pmd(unsigned int num)
{
	require(!model->unserialized, "PMD read before a write took effect");
	require(!model->freeze_unserialized, "PMD read before the freeze bit took effect");
	if (!require(is_counter(num), "read of a PMD that is no counter"))
		return 0;
	return sign_extend64(model->pmd[num], model->chip->width - 1);
}

void itanium_write_pmd(unsigned int num, u64 value)
{
	require(!model->pmc_unserialized, "PMD written before a PMC took effect");
	if (require(is_counter(num), "write to a PMD that is no counter") &&
	    require(value <= largest_count(), "reserved bit set in a PMD"))
		model->pmd[num] = value;
	model->unserialized = true;
}

void itanium_serialize(void)
{
	model->unserialized = false;
	model->pmc_unserialized = false;
}

void itanium_serialize_instructions(void)
{
	itanium_serialize();
	model->freeze_unserialized = false;
}

void itanium_set_psr_pp(void)
{
	model->psr_pp = true;
}

void itanium_unmask_vector(void)
{
	model->unmasked = true;
}

static bool is_working(void)
{
	const struct model_chip *chip = model->chip;

	return !(model->pmc[0] & FREEZE) && (model->pmc[4] & chip->power) == chip->power &&
	       (model->pmc[chip->range_pmc] & chip->range_off) == chip->range_off;
}

/* Nothing sets psr.up, so a user monitor stands still. */
static bool counts(unsigned int num, unsigned int event, enum model_level level)
{
	u64 pmc = model->pmc[num];

	return is_working() && FIELD_GET(EVENT, pmc) == event && pmc & BIT(level) &&
	       (pmc & model->chip->required) == model->chip->required &&
	       pmc & PRIVILEGED && model->psr_pp;
}

/**
 * itanium_model_run - let events happen, up to the first overflow
 * @event: which event
 * @level: the privilege level at which they happen
 * @count: how many at most; not 0
 *
 * Return: how many have happened.
 */
u64 itanium_model_run(unsigned int event, enum model_level level, u64 count)
{
	bool freeze = false;

	for_each_counter(num)
		if (counts(num, event, level))
			count = min(count - 1, largest_count() - model->pmd[num]) + 1;

	for_each_counter(num) {
		if (!counts(num, event, level))
			continue;
		model->pmd[num] = (model->pmd[num] + count) & largest_count();
		if (!model->pmd[num]) {
			model->pmc[0] |= BIT_ULL(num);
			freeze |= model->pmc[num] & INTERRUPTS;
		}
	}

	if (freeze) {
		model->pmc[0] |= FREEZE;
		model->pending |= model->unmasked;
	}
	return count;
}

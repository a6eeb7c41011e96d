// SPDX-License-Identifier: GPL-2.0
/* The logical registers of all backends, and their numbering. */

#include <linux/bug.h>
#include <linux/cache.h>
#include <linux/string.h>

#include "registers.h"

struct pfm_registers pfm_registers __ro_after_init;

/* Gives the next slots to @count registers, whose numbers must ascend. */
int pfm_table_add(struct pfm_reg_table *table, const struct pfm_reg_desc *desc, unsigned int count)
{
	for (; count; count--, desc++) {
		if (table->count == PFM_MAX_SLOTS || desc->num >= PFM_MAX_REGS)
			return -E2BIG;
		if (table->count && desc->num <= table->desc[table->count - 1]->num)
			return -EINVAL;
		table->defaults[table->count] = desc->dfl_val;
		table->desc[table->count++] = desc;
		table->slot[desc->num] = table->count;
	}
	return 0;
}

static int add_backend_registers(struct pfm_registers *regs, const struct pfm_backend *backend)
{
	return pfm_table_add(&regs->pmcs, backend->pmcs, backend->nr_pmcs) ?:
	       pfm_table_add(&regs->pmds, backend->pmds, backend->nr_pmds);
}

static void note_user_of_pmc(struct pfm_registers *regs, unsigned int pmc_num, unsigned int slot)
{
	int pmc = pfm_slot(&regs->pmcs, pmc_num);

	if (pmc >= 0)
		regs->users[pmc] |= BIT_ULL(slot);
}

/**
 * pfm_registers_init - number the registers of the hardware and the software counters
 * @regs: zeroed
 * @hardware: the hardware backend, or NULL
 * @software: the software backend
 *
 * Return: 0, or -errno if the backend's tables are not as they must be.
 */
int pfm_registers_init(struct pfm_registers *regs, const struct pfm_backend *hardware,
		       const struct pfm_backend *software)
{
	int err;

	if (hardware) {
		if (hardware->nr_pmds > PFM_MAX_COUNTERS || hardware->nr_pmus > PFM_MAX_PMUS)
			return -E2BIG;
		err = add_backend_registers(regs, hardware);
		if (err)
			return err;
		regs->hardware = hardware;
		regs->raw_mask = GENMASK_ULL(hardware->width - 1, 0);
		regs->arm_bits = GENMASK_ULL(63, hardware->period_bits);
		regs->nr_hardware = hardware->nr_pmds;
		regs->nr_pmus = hardware->nr_pmus;
		for (unsigned int id = 0; id < regs->nr_pmus; id++)
			regs->polled |= hardware->pmus[id].no_interrupt;
	}
	err = add_backend_registers(regs, software);
	regs->software = software;
	regs->nr_backend_pmcs = regs->pmcs.count;
	for (unsigned int slot = 0; slot < regs->pmds.count; slot++) {
		const struct pfm_reg_desc *desc = regs->pmds.desc[slot];

		note_user_of_pmc(regs, desc->pmc, slot);
		if (desc->second)
			note_user_of_pmc(regs, desc->second, slot);
	}
	return err;
}

/* Return: the error for a register that is absent: -ENODEV if the whole PMU is. */
int pfm_no_such_register(const struct pfm_registers *regs, unsigned int num)
{
	return !regs->hardware && num < PFM_PMD_TASK_CLOCK ? -ENODEV : -EINVAL;
}

int pfm_bitmap_to_slots(const struct pfm_reg_table *table, const u64 *bitmap,
			u64 *slots)
{
	unsigned int bit;

	*slots = 0;
	for (unsigned int word = 0; word < PFM_BV_WORDS; word++) {
		pfm_for_each_slot(bit, bitmap[word]) {
			int slot = pfm_slot(table, word * 64 + bit);

			if (slot < 0)
				return -EINVAL;
			*slots |= BIT_ULL(slot);
		}
	}
	return 0;
}

void pfm_slots_to_bitmap(const struct pfm_reg_table *table, u64 slots,
			 u64 *bitmap)
{
	unsigned int slot;

	memset(bitmap, 0, PFM_BV_WORDS * sizeof(*bitmap));
	pfm_for_each_slot(slot, slots) {
		unsigned int num = table->desc[slot]->num;

		bitmap[num / 64] |= BIT_ULL(num % 64);
	}
}

/* SPDX-License-Identifier: GPL-2.0 */
/* The logical registers of all backends, and their numbering. */
#ifndef _PERFMON_REGISTERS_H
#define _PERFMON_REGISTERS_H

#include <linux/bitops.h>
#include <linux/errno.h>
#include <linux/log2.h>
#include <linux/nospec.h>
#include <linux/perfmon_backend.h>

#include "limits.h"

/**
 * struct pfm_reg_table - all PMCs, or all PMDs
 * @count: slots in use
 * @slot: one more than the slot of each register number; 0 if it is absent
 * @desc: the register in each slot
 * @defaults: the value of each before any write
 *
 * The ABI's numbers are sparse. Inside the core a register is known by its
 * slot, so that a set of registers is one u64. Slots ascend with numbers.
 */
struct pfm_reg_table {
	unsigned int count;
	u8 slot[2 << const_ilog2(PFM_MAX_REGS)];
	const struct pfm_reg_desc *desc[PFM_MAX_SLOTS];
	u64 defaults[PFM_MAX_SLOTS];
};

/**
 * struct pfm_registers - what a context can be programmed with
 * @hardware: the hardware backend, or NULL
 * @software: the software backend
 * @raw_mask: the bits that every hardware counter has
 * @arm_bits: the top bits of a value, which are all set when a counter is armed
 * @nr_pmus: the types of core that @hardware serves
 * @polled: some PMU raises no interrupt when a counter wraps
 * @nr_hardware: PMD slots below this are @hardware's; the task clock comes next
 * @nr_backend_pmcs: PMC slots from this one on were added by extensions
 * @pmcs: configuration registers
 * @pmds: data registers
 * @users: for each PMC, the PMDs that have it as their first or their second
 */
struct pfm_registers {
	const struct pfm_backend *hardware;
	const struct pfm_backend *software;
	u64 raw_mask;
	u64 arm_bits;
	unsigned int nr_pmus;
	bool polled;
	unsigned int nr_hardware;
	unsigned int nr_backend_pmcs;
	struct pfm_reg_table pmcs;
	struct pfm_reg_table pmds;
	u64 users[PFM_MAX_SLOTS];
};

/* This machine's. Constant after boot. */
extern struct pfm_registers pfm_registers;

#define pfm_for_each_slot(slot, mask)					\
	for (u64 __left = (mask); __left && ((slot) = __ffs64(__left), true); \
	     __left &= __left - 1)

/* Return: the slot of register number @num, or a negative number. */
static inline int pfm_slot(const struct pfm_reg_table *table, unsigned int num)
{
	if (num >= PFM_MAX_REGS)
		return -1;
	/* A mask bounds speculation as array_index_nospec() does, and needs no barrier. */
	OPTIMIZER_HIDE_VAR(num);
	return table->slot[num % sizeof(table->slot)] - 1;
}

static inline const struct pfm_backend *
pfm_pmd_backend(const struct pfm_registers *regs, unsigned int slot)
{
	return slot < regs->nr_hardware ? regs->hardware : regs->software;
}

static inline u64 pfm_hardware_slots(const struct pfm_registers *regs)
{
	return BIT_ULL(regs->nr_hardware) - 1;
}

/* Return: the mask of the IDs of all PMUs. */
static inline u8 pfm_all_pmus(const struct pfm_registers *regs)
{
	return BIT(regs->nr_pmus) - 1;
}

static inline const struct pfm_pmu *pfm_pmu(const struct pfm_registers *regs, unsigned int id)
{
	return &regs->hardware->pmus[id];
}

static inline u64 pfm_all_slots(const struct pfm_reg_table *table)
{
	return GENMASK_ULL(table->count - 1, 0);
}

int pfm_table_add(struct pfm_reg_table *table, const struct pfm_reg_desc *desc, unsigned int count);
int pfm_registers_init(struct pfm_registers *regs, const struct pfm_backend *hardware,
		       const struct pfm_backend *software);
int pfm_no_such_register(const struct pfm_registers *regs, unsigned int num);
int pfm_bitmap_to_slots(const struct pfm_reg_table *table, const u64 *bitmap,
			u64 *slots);
void pfm_slots_to_bitmap(const struct pfm_reg_table *table, u64 slots,
			 u64 *bitmap);

#endif /* _PERFMON_REGISTERS_H */

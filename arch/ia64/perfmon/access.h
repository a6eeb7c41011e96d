/* SPDX-License-Identifier: GPL-2.0 */
/* Every access that the backend makes to a register. Elsewhere, model.c has them. */
#ifndef _IA64_PERFMON_ACCESS_H
#define _IA64_PERFMON_ACCESS_H

#include <linux/types.h>

#ifdef CONFIG_IA64

#include <asm/hw_irq.h>
#include <asm/intrinsics.h>
#include <asm/kregs.h>

static inline u64 itanium_read_pmc(unsigned int num)
{
	return ia64_get_pmc((u64)num);
}

static inline void itanium_write_pmc(unsigned int num, u64 value)
{
	ia64_set_pmc((u64)num, value);
}

static inline u64 itanium_read_pmd(unsigned int num)
{
	return ia64_get_pmd((u64)num);
}

static inline void itanium_write_pmd(unsigned int num, u64 value)
{
	ia64_set_pmd((u64)num, value);
}

/* Makes the writes so far take effect on the accesses to PMDs that follow. */
static inline void itanium_serialize(void)
{
	ia64_srlz_d();
}

/* And on what is counted, which a write of the freeze bit needs. */
static inline void itanium_serialize_instructions(void)
{
	ia64_srlz_i();
}

/* An interruption loads psr.pp from dcr.pp, and a return to the kernel keeps it. */
static inline void itanium_set_psr_pp(void)
{
	ia64_setreg(_IA64_REG_CR_DCR, ia64_getreg(_IA64_REG_CR_DCR) | IA64_DCR_PP);
	ia64_ssm(IA64_PSR_PP);
	ia64_srlz_i();
}

static inline void itanium_unmask_vector(void)
{
	ia64_setreg(_IA64_REG_CR_PMV, IA64_PERFMON_VECTOR);
}

#else

u64 itanium_read_pmc(unsigned int num);
void itanium_write_pmc(unsigned int num, u64 value);
u64 itanium_read_pmd(unsigned int num);
void itanium_write_pmd(unsigned int num, u64 value);
void itanium_serialize(void);
void itanium_serialize_instructions(void);
void itanium_set_psr_pp(void);
void itanium_unmask_vector(void);

#endif /* CONFIG_IA64 */

#endif /* _IA64_PERFMON_ACCESS_H */

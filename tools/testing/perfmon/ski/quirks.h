/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one way in which the backend that runs under Ski differs from the real one.
 * kbuild is told to include this before pmu.c.
 *
 * psr.sp makes PMDs read as zero. Volume 2 of the architecture's manual says
 * that of user mode only. Ski follows a looser sentence in volume 1, and does it
 * in the kernel too, where the bit stays set after an epc. So clear it first.
 * User mode gets its own back with the rest of its PSR.
 */
#ifndef SKI_QUIRKS_H
#define SKI_QUIRKS_H

#include <linux/types.h>
#include <asm/intrinsics.h>
#include <asm/kregs.h>

static inline u64 ski_get_pmd(u64 num)
{
	ia64_rsm(IA64_PSR_SP);
	ia64_srlz_d();
	return ia64_get_pmd(num);
}

#undef ia64_get_pmd
#define ia64_get_pmd ski_get_pmd

#endif /* SKI_QUIRKS_H */

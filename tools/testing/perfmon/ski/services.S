/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The firmware's calls: PAL for the processor, SAL for the platform, and EFI.
 * Linux calls them at physical and at virtual addresses, and most of PAL's with
 * no stack. So they use only scratch registers, and find their data by the IP.
 */

#include <asm/asmmacro.h>
#include <asm/pal.h>

#include "simulator.h"

#define SAL_SET_VECTORS		0x01000000
#define SAL_FREQ_BASE		0x01000012
#define UNIMPLEMENTED		-1
#define EFI_UNSUPPORTED		0x8000000000000003

/* Calls from this number on are made with br.call, and those below with a plain branch. */
#define FIRST_STACKED		256

/*
 * Ski's ITC ticks twice in a microsecond of the host's time, and Ski runs a few
 * dozen instructions in that time. Linux is told of a faster ITC, so that its
 * time passes more slowly and the processor does not spend it all on ticks.
 */
#define SLOW_DOWN		4
#define BASE_HZ			100000000
#define RATIO(above, below)	((above) << 32 | (below))

#define ANSWER(call, v0, v1, v2)	data8 call, v0, v1, v2
#define ANSWER_SIZE		32

	.text
	.align 32
answers:
	ANSWER(SAL_SET_VECTORS, 0, 0, 0)
	ANSWER(SAL_FREQ_BASE, BASE_HZ, -1, 0)
	ANSWER(PAL_FREQ_RATIOS, RATIO(1, 1), RATIO(1, 1), RATIO(2 * SLOW_DOWN, 100))
	/* One level, with a cache each for code and data, and lines and a stride of 2^5 bytes. */
	ANSWER(PAL_CACHE_SUMMARY, 1, 2, 0)
	ANSWER(PAL_CACHE_INFO, 5 << 24 | 5 << 16 | 1 << 8, 0x4000, 0)
	/* One ptc.e empties the whole TLB. */
	ANSWER(PAL_PTCE_INFO, 0, RATIO(1, 1), 0)
	/* Pages of 4 KB to 256 MB, to insert and to purge. */
	ANSWER(PAL_VM_PAGE_SIZE, 0x15557000, 0x15557000, 0)
	/* Ski's 16 translation registers of each kind, and the widths of its addresses. */
	ANSWER(PAL_VM_SUMMARY, 15 << 40 | 15 << 32 | 15 << 16 | 24 << 8 | 63 << 1 | 1,
	       24 << 8 | 60, 0)
	ANSWER(PAL_RSE_INFO, 96, 0, 0)
	/* Ski says that it is an Itanium 2, which has 4 counters of 47 bits. */
	ANSWER(PAL_PERF_MON_INFO, 0x08 << 24 | 0x12 << 16 | 47 << 8 | 4, 0, 0)
	ANSWER(0, 0, 0, 0)

GLOBAL_ENTRY(sal_entry)
	.regstk 1, 0, 0, 0
	mov r28 = in0
	br.cond.sptk.few pal_entry
END(sal_entry)

/* The call's number is in r28. The status goes in r8, and the values in r9 to r11. */
GLOBAL_ENTRY(pal_entry)
1:	mov r14 = ip
	cmp.eq p6, p0 = PAL_HALT_LIGHT, r28
(p6)	br.cond.spnt.few halt_light
	;;
	adds r14 = answers - 1b, r14
	;;
2:	ld8 r15 = [r14], 8
	;;
	ld8 r9 = [r14], 8
	;;
	ld8 r10 = [r14], 8
	cmp.ne p6, p0 = r15, r28
	;;
	ld8 r11 = [r14], 8
	cmp.ne.and p6, p0 = r15, r0
(p6)	br.cond.sptk.few 2b
	;;
	cmp.eq p6, p7 = r15, r0
	mov r14 = FIRST_STACKED
	;;
(p6)	mov r8 = UNIMPLEMENTED
(p7)	mov r8 = 0
	cmp.ltu p8, p0 = r28, r14
(p8)	br.cond.sptk.many rp
	br.ret.sptk.many rp
END(pal_entry)

/*
 * Like the firmware of early Itanium 2s, this leaves the PMU changed: here it is
 * unpowered, filtered and thawed.
 */
ENTRY(halt_light)
	mov r14 = 4
	mov r15 = 14
	;;
	mov pmc[r14] = r0
	;;
	mov pmc[r15] = r0
	;;
	mov pmc[r0] = r0
	;;
	/* Ski would sleep through an interrupt that is pending already, so let that one in. */
	ssm psr.i
	mov r15 = SKI_HALT
	;;
	break SKI_BREAK
	;;
	mov r8 = 0
	br.cond.sptk.many rp
END(halt_light)

GLOBAL_ENTRY(efi_succeed)
	mov r8 = 0
	br.ret.sptk.many rp
END(efi_succeed)

GLOBAL_ENTRY(efi_refuse)
	movl r8 = EFI_UNSUPPORTED
	br.ret.sptk.many rp
END(efi_refuse)

GLOBAL_ENTRY(efi_power_off)
	.regstk 1, 0, 0, 0
	mov in0 = 0
	mov r15 = SKI_EXIT
	;;
	break SKI_BREAK
END(efi_power_off)

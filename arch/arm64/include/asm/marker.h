/* SPDX-License-Identifier: GPL-2.0 */
/* The instruction that a marker's kprobe replaces. Include <linux/marker.h>. */
#ifndef __ASM_MARKER_H
#define __ASM_MARKER_H

/* The handler finds @args where a function finds its first argument. */
static __always_inline void arch_marker_nop(struct marker_site *site, u64 *args)
{
	register u64 *x0 asm("x0") = args;

	asm volatile("1: nop\n\t" __MARKER_NOP_ENTRY : : "i" (site), "r" (x0) : "memory");
}

#endif /* __ASM_MARKER_H */

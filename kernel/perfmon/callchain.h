/* SPDX-License-Identifier: GPL-2.0 */
/* Call chains for samples. */
#ifndef _PERFMON_CALLCHAIN_H
#define _PERFMON_CALLCHAIN_H

#include <linux/types.h>

struct pt_regs;

#ifdef CONFIG_PERF_EVENTS
#define PFM_HAS_CALLCHAINS	true
unsigned int pfm_callchain(struct pt_regs *regs, const u64 **addresses);
#else
#define PFM_HAS_CALLCHAINS	false
static inline unsigned int pfm_callchain(struct pt_regs *regs, const u64 **addresses)
{
	return 0;
}
#endif

#endif /* _PERFMON_CALLCHAIN_H */

/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * perfmon's logical registers for the trace units of arm64.
 * See Documentation/userspace-api/perfmon/trace.rst.
 */
#ifndef _UAPI_LINUX_PERFMON_ARM_H
#define _UAPI_LINUX_PERFMON_ARM_H

#include <linux/perfmon.h>

/* The Statistical Profiling Extension. */
#define PFM_PMC_SPE_CONTROL	272 /* PFM_TRACE_* and PFM_SPE_* */
#define PFM_PMC_SPE_INTERVAL	273 /* operations from one sample to the next */
#define PFM_PMC_SPE_MIN_LATENCY	274 /* drop samples that took fewer cycles */

#define PFM_SPE_JITTER		0x0100 /* add a random number to each interval */
#define PFM_SPE_PHYSICAL	0x0200 /* physical data addresses; needs privilege */
/* With any of these three, samples of other operations are dropped. */
#define PFM_SPE_LOADS		0x1000
#define PFM_SPE_STORES		0x2000
#define PFM_SPE_BRANCHES	0x4000

#define PFM_SPE_INTERVAL_STEP	256
#define PFM_SPE_MAX_INTERVAL	0xffffff00
#define PFM_SPE_MAX_LATENCY	0xfff

/* ETMv4 and ETE. With any range that has a size, other code is not traced. */
#define PFM_PMC_ETM_CONTROL	280 /* PFM_TRACE_* */
#define PFM_PMC_ETM_START(n)	(281 + 2 * (n)) /* a virtual address */
#define PFM_PMC_ETM_SIZE(n)	(282 + 2 * (n)) /* bytes, a multiple of 2 */

#define PFM_ETM_RANGES		2

#endif /* _UAPI_LINUX_PERFMON_ARM_H */

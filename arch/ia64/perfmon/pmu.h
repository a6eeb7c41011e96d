/* SPDX-License-Identifier: GPL-2.0 */
/* perfmon's backend for the counting monitors of the Itanium processors. */
#ifndef _IA64_PERFMON_PMU_H
#define _IA64_PERFMON_PMU_H

#include <linux/perfmon_backend.h>

struct pfm_backend *itanium_backend(unsigned int family, unsigned int counters,
				    unsigned int width, bool threads);
bool itanium_may_halt(void);
void itanium_interrupt(struct pt_regs *regs);

#endif /* _IA64_PERFMON_PMU_H */

// SPDX-License-Identifier: GPL-2.0
/* Finding the Itanium's PMU through PAL, and taking its interrupt. */

#include <linux/init.h>
#include <linux/interrupt.h>
#include <asm/hw_irq.h>
#include <asm/irq_regs.h>
#include <asm/pal.h>
#include <asm/processor.h>

#include "pmu.h"

/* PAL_PERF_MON_INFO also fills in four bitmaps of 256 registers. */
#define PAL_BITMAP_WORDS	(4 * 256 / 64)

static irqreturn_t itanium_overflow_handler(int irq, void *unused)
{
	itanium_interrupt(get_irq_regs());
	return IRQ_HANDLED;
}

static bool __init core_has_threads(void)
{
	pal_logical_to_physical_t info;

	return ia64_pal_logical_to_phys(-1, &info) == PAL_STATUS_SUCCESS && info.overview_tpc > 1;
}

const struct pfm_backend * __init pfm_arch_probe(const char **reason)
{
	const struct pfm_backend *backend;
	u64 bitmaps[PAL_BITMAP_WORDS];
	pal_perf_mon_info_u_t info;

	if (ia64_pal_perf_mon_info(bitmaps, &info) != PAL_STATUS_SUCCESS) {
		*reason = "the firmware (PAL) does not describe the PMU";
		return NULL;
	}

	backend = itanium_backend(cpu_data(0)->family, info.pal_perf_mon_info_s.generic,
				  info.pal_perf_mon_info_s.width, core_has_threads());
	if (!backend) {
		*reason = "the firmware (PAL) reports no usable counters";
		return NULL;
	}

	if (request_irq(IA64_PERFMON_VECTOR, itanium_overflow_handler, IRQF_NO_THREAD, "perfmon",
			NULL)) {
		*reason = "the overflow interrupt is not to be had";
		return NULL;
	}
	return backend;
}

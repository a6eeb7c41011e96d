// SPDX-License-Identifier: GPL-2.0
/* Cutting back the leases of all CPUs: to the administrator's limit, or to nothing. */

#include <linux/smp.h>

#include "interrupt.h"
#include "lease.h"
#include "lease_limit.h"

static void share_out_again(void *unused)
{
	struct pfm_cpu *cpu = pfm_cpu_enter();

	pfm_cpu_retry_lease(cpu);
	pfm_cpu_leave(cpu);
}

/* A lower limit takes counters from running instances, privileged or not. */
void pfm_set_lease_limit(unsigned int limit)
{
	WRITE_ONCE(pfm_lease_limit, limit);
	on_each_cpu(share_out_again, NULL, true);
}

static bool cpu_has_lease(int cpu, void *unused)
{
	return READ_ONCE(per_cpu(pfm_cpu, cpu).lease.held);
}

static void end_lease(void *unused)
{
	struct pfm_cpu *cpu = pfm_cpu_enter();

	pfm_lease_give_back(cpu, U32_MAX);
	pfm_cpu_leave(cpu);
}

/* No context exists, so leave perf's driver as it would be without perfmon. */
void pfm_end_leases(void)
{
	on_each_cpu_cond(cpu_has_lease, end_lease, NULL, true);
	pfm_lease_unreserve();
}

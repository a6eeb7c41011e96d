/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _ARM64_PERFMON_TRACE_H
#define _ARM64_PERFMON_TRACE_H

#include <linux/perf_aux_client.h>
#include <linux/perfmon_backend.h>
#include <uapi/linux/perfmon_arm.h>

#define TRACE_CONTROL_BITS	(PFM_TRACE_USER | PFM_TRACE_KERNEL | PFM_TRACE_CONTEXT_ID | \
				 PFM_TRACE_TIMESTAMP)

/* A register that has only @bits, and no one counterpart in the hardware. */
#define TRACE_PMC(_name, _num, bits, dfl) \
	{ .name = _name, .num = _num, .pmc = PFM_NO_PMC, .dfl_val = dfl, .rsvd_msk = ~(u64)(bits) }

/* Both units write through the kernel's mappings while user code runs. */
#define KPTI_REASON	"KPTI hides the trace buffer from user mode; boot with kpti=off"

extern const struct pfm_trace_unit pfm_arm_spe;
extern const struct pfm_trace_unit pfm_arm_etm;

#endif /* _ARM64_PERFMON_TRACE_H */

// SPDX-License-Identifier: GPL-2.0
/* The Statistical Profiling Extension, through drivers/perf/arm_spe_pmu.c. */

#include <linux/bitfield.h>
#include <linux/cpufeature.h>
#include <linux/of.h>
#include <linux/perf/arm_pmu.h>
#include <linux/platform_device.h>
#include <asm/mmu.h>

#include "trace.h"

/* A number follows, as there is a PMU for each kind of SPE in the machine. */
#define SPE_PMUS	"arm_spe_"

/* The driver's ABI, as its "format" folder in sysfs has it. */
#define TS_ENABLE	BIT_ULL(0)
#define PA_ENABLE	BIT_ULL(1)
#define CX_DISABLE	BIT_ULL(3)
#define JITTER		BIT_ULL(16)
#define BRANCH_FILTER	BIT_ULL(32)
#define LOAD_FILTER	BIT_ULL(33)
#define STORE_FILTER	BIT_ULL(34)

#define SPE_CONTROL_BITS	(TRACE_CONTROL_BITS | PFM_SPE_JITTER | PFM_SPE_PHYSICAL | \
				 PFM_SPE_LOADS | PFM_SPE_STORES | PFM_SPE_BRANCHES)
/* Every CPU accepts this, as the architecture lets none have a larger minimum. */
#define DEFAULT_INTERVAL	4096

enum { CONTROL, INTERVAL, MIN_LATENCY };

static const struct pfm_reg_desc spe_pmcs[] = {
	[CONTROL] = TRACE_PMC("SPE_CONTROL", PFM_PMC_SPE_CONTROL, SPE_CONTROL_BITS, 0),
	[INTERVAL] = TRACE_PMC("SPE_INTERVAL", PFM_PMC_SPE_INTERVAL, PFM_SPE_MAX_INTERVAL,
			       DEFAULT_INTERVAL),
	[MIN_LATENCY] = TRACE_PMC("SPE_MIN_LATENCY", PFM_PMC_SPE_MIN_LATENCY,
				  PFM_SPE_MAX_LATENCY, 0),
};

static int spe_encode(const u64 *pmcs, struct perf_aux_source *source)
{
	u64 control = pmcs[CONTROL];

	if (!pmcs[INTERVAL])
		return -EINVAL;
	if (control & PFM_TRACE_CONTEXT_ID && !IS_ENABLED(CONFIG_PID_IN_CONTEXTIDR))
		return -EOPNOTSUPP;

	source->pmus = SPE_PMUS;
	source->attr.sample_period = pmcs[INTERVAL];
	source->attr.config2 = pmcs[MIN_LATENCY];
	source->attr.config = (control & PFM_TRACE_CONTEXT_ID ? 0 : CX_DISABLE) |
			      (control & PFM_TRACE_TIMESTAMP ? TS_ENABLE : 0) |
			      (control & PFM_SPE_JITTER ? JITTER : 0) |
			      (control & PFM_SPE_PHYSICAL ? PA_ENABLE : 0) |
			      (control & PFM_SPE_LOADS ? LOAD_FILTER : 0) |
			      (control & PFM_SPE_STORES ? STORE_FILTER : 0) |
			      (control & PFM_SPE_BRANCHES ? BRANCH_FILTER : 0);
	return 0;
}

static int is_spe_device(struct device *dev, const void *unused)
{
	return of_device_is_compatible(dev->of_node, "arm,statistical-profiling-extension-v1") ||
	       !strcmp(to_platform_device(dev)->name, ARMV8_SPE_PDEV_NAME);
}

static bool has_interrupt(void)
{
	struct device *dev __free(put_device) =
		bus_find_device(&platform_bus_type, NULL, NULL, is_spe_device);

	return dev && platform_irq_count(to_platform_device(dev)) > 0;
}

/* The driver only logs why it did not probe, so repeat its checks to tell the user. */
static const char *spe_unavailable(void)
{
	if (!perf_pmu_inspect(SPE_PMUS, NULL, NULL))
		return NULL;

	if (!FIELD_GET(ID_AA64DFR0_EL1_PMSVer, read_sanitised_ftr_reg(SYS_ID_AA64DFR0_EL1)))
		return "the CPUs have no SPE, or a hypervisor hides it";
	if (FIELD_GET(PMBIDR_EL1_P, read_sysreg_s(SYS_PMBIDR_EL1)))
		return "firmware or a hypervisor keeps SPE for itself";
	if (!has_interrupt())
		return "firmware describes no interrupt for SPE";
	if (arm64_kernel_unmapped_at_el0())
		return KPTI_REASON;
	return "the arm_spe_pmu driver is not loaded, or failed to probe";
}

const struct pfm_trace_unit pfm_arm_spe = {
	.name		= "spe",
	.pmcs		= spe_pmcs,
	.nr_pmcs	= ARRAY_SIZE(spe_pmcs),
	.privileged	= PFM_SPE_PHYSICAL,
	.unavailable	= spe_unavailable,
	.encode		= spe_encode,
};

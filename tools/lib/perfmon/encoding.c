// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
#include <perfmon/system.h>
#include <string.h>

#include "encoding.h"

#define PMEVTYPER_EVENT			0xffffULL
#define PMEVTYPER_EXCLUDE_USER		0x40000000ULL
#define PMEVTYPER_EXCLUDE_KERNEL	0x80000000ULL
/* libpfm4 has these two the other way round. */
#define LIBPFM_ARM_EXCLUDE_KERNEL	0x40000000ULL
#define LIBPFM_ARM_EXCLUDE_USER		0x80000000ULL
#define LIBPFM_ARM_EXCLUDE_HYPERVISOR	0x08000000ULL

/* Event, unit mask, edge, invert and threshold. AMD has four more event bits. */
#define EVTSEL_INTEL_EVENT		0xff84ffffULL
#define EVTSEL_AMD_EVENT		0xfff84ffffULL
#define EVTSEL_USER			0x010000ULL
#define EVTSEL_KERNEL			0x020000ULL
#define EVTSEL_INTERRUPT		0x100000ULL
#define EVTSEL_ENABLE			0x400000ULL
#define EVTSEL_CONTROL			(EVTSEL_USER | EVTSEL_KERNEL | EVTSEL_INTERRUPT | \
					 EVTSEL_ENABLE)
/* libpfm4 may set this. It can be dropped, as guests are counted only on request. */
#define EVTSEL_AMD_HOST_ONLY		0x20000000000ULL

static __u64 pmuv3_pmc(const struct perfmon_event *event)
{
	return event->code | (event->user ? 0 : PMEVTYPER_EXCLUDE_USER) |
	       (event->kernel ? 0 : PMEVTYPER_EXCLUDE_KERNEL);
}

static void pmuv3_libpfm_modes(struct perfmon_event *event, __u64 value)
{
	event->user = !(value & LIBPFM_ARM_EXCLUDE_USER);
	event->kernel = !(value & LIBPFM_ARM_EXCLUDE_KERNEL);
}

static __u64 x86_pmc(const struct perfmon_event *event)
{
	return event->code | EVTSEL_INTERRUPT | EVTSEL_ENABLE |
	       (event->user ? EVTSEL_USER : 0) | (event->kernel ? EVTSEL_KERNEL : 0);
}

static void x86_libpfm_modes(struct perfmon_event *event, __u64 value)
{
	event->user = value & EVTSEL_USER;
	event->kernel = value & EVTSEL_KERNEL;
}

static const struct encoding encodings[] = {
	{
		.backend = "pmuv3",
		.column = CODE_PMUV3,
		.code_mask = PMEVTYPER_EVENT,
		.libpfm_bits = LIBPFM_ARM_EXCLUDE_USER | LIBPFM_ARM_EXCLUDE_KERNEL |
			       LIBPFM_ARM_EXCLUDE_HYPERVISOR,
		.libpfm_usual = LIBPFM_ARM_EXCLUDE_HYPERVISOR,
		.shared_names = "armv[89]*",
		.cpu_prefix = "0x",
		.pmc = pmuv3_pmc,
		.libpfm_modes = pmuv3_libpfm_modes,
	}, {
		.backend = "intel",
		.column = CODE_INTEL,
		.code_mask = EVTSEL_INTEL_EVENT,
		.libpfm_bits = EVTSEL_CONTROL,
		.cpu_prefix = "GenuineIntel",
		.pmc = x86_pmc,
		.libpfm_modes = x86_libpfm_modes,
	}, {
		.backend = "amd",
		.column = CODE_ZEN,
		.code_mask = EVTSEL_AMD_EVENT,
		.libpfm_bits = EVTSEL_CONTROL | EVTSEL_AMD_HOST_ONLY,
		.cpu_prefix = "AuthenticAMD",
		.pmc = x86_pmc,
		.libpfm_modes = x86_libpfm_modes,
	},
};

const struct encoding *perfmon_encoding_of(const char *backend)
{
	for (size_t i = 0; i < ARRAY_SIZE(encodings); i++)
		if (!strcmp(backend, encodings[i].backend))
			return &encodings[i];
	return NULL;
}

const struct encoding *perfmon_encoding(void)
{
	char backend[32];

	perfmon_read_line(backend, sizeof(backend), PERFMON_SYSFS "/pmu_desc/backend");
	return perfmon_encoding_of(backend);
}

// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Event names from libpfm4. Only this file sees its header. */
#include <errno.h>
#include <perfmon/pfmlib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "names.h"

#define LIBPFM_INSTRUCTIONS	0x01c0

/* libpfm4 also knows uncore PMUs and perf's own events, which are not ours. */
static bool is_core_pmu(pfm_pmu_t id, pfm_pmu_info_t *pmu)
{
	*pmu = (pfm_pmu_info_t){ .size = sizeof(*pmu) };
	return pfm_get_pmu_info(id, pmu) == PFM_SUCCESS && pmu->is_present &&
	       pmu->type == PFM_PMU_TYPE_CORE;
}

/* The name of the table that has the event, or NULL if that is not for a core PMU. */
static const char *table_of_event(int index)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	pfm_pmu_info_t pmu;

	return pfm_get_event_info(index, PFM_OS_NONE, &event) == PFM_SUCCESS &&
	       is_core_pmu(event.pmu, &pmu) ? pmu.name : NULL;
}

/* libpfm4's name for the table of the PMU that perf calls @pmu. It is empty if we cannot tell. */
static void table_of_pmu(char *table, size_t size, const char *pmu)
{
	/* What follows the first in perf's name follows the second in libpfm4's. */
	static const char * const stems[][2] = {
		{ "cpu_core", "adl_glc" },
		{ "cpu_atom", "adl_grt" },
		{ "_cortex_a", "arm_ac" },
		{ "_neoverse_", "arm_" },
	};

	*table = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(stems); i++) {
		const char *stem = strstr(pmu, stems[i][0]);

		if (stem)
			snprintf(table, size, "%s%s", stems[i][1], stem + strlen(stems[i][0]));
	}
}

/* libpfm4 takes a bare name from the first table that has it, which may be another PMU's. */
static int encode_from(const char *table, const char *name, int modes, pfm_pmu_encode_arg_t *arg)
{
	char qualified[512];
	size_t length = snprintf(qualified, sizeof(qualified), "%s::%s", table, name);

	if (*table && !strstr(name, "::") && length < sizeof(qualified) &&
	    pfm_get_os_event_encoding(qualified, modes, PFM_OS_NONE, arg) == PFM_SUCCESS)
		return PFM_SUCCESS;
	return pfm_get_os_event_encoding(name, modes, PFM_OS_NONE, arg);
}

int perfmon_libpfm_find(struct lookup *lookup, struct perfmon_event *event,
			struct perfmon_error *err)
{
	int modes = (event->user ? PFM_PLM3 : 0) | (event->kernel ? PFM_PLM0 : 0);
	const struct encoding *encoding = lookup->encoding;
	pfm_pmu_encode_arg_t arg = { .size = sizeof(arg) };
	const char *name = lookup->name, *found;
	char table[64] = "";
	__u64 value, second;
	int ret;

	if (pfm_initialize() != PFM_SUCCESS)
		return -ENOENT;
	if (lookup->mixed)
		table_of_pmu(table, sizeof(table), lookup->pmu);
	ret = encode_from(table, name, modes, &arg);
	/* A mistyped unit mask is a mistyped name, and so gets the nearest right ones. */
	if (ret == PFM_ERR_NOTFOUND || (ret == PFM_ERR_ATTR && !strchr(name, '=')))
		return -ENOENT;
	if (ret != PFM_SUCCESS)
		return perfmon_fail(err, EINVAL, "event '%s': %s\n"
				    "The modifiers are :u and :k. 'pfm list' shows the unit masks.",
				    name, pfm_strerror(ret));
	value = arg.codes[0];
	second = arg.count > 1 ? arg.codes[1] : 0;
	free(arg.codes);
	found = table_of_event(arg.idx);
	if (!found)
		return -ENOENT;
	if (lookup->mixed && strcmp(found, table))
		return perfmon_fail(err, EOPNOTSUPP, "libpfm4 has '%s' for %s, but not for %s\n"
				    "Give that PMU's code for it, as in %s/rNNN/.",
				    name, found, lookup->pmu, lookup->pmu);
	if (arg.count > 2)
		return perfmon_fail(err, EOPNOTSUPP,
				    "event '%s' needs a third register, which perfmon does not offer",
				    name);

	if (value & ~(encoding->code_mask | encoding->libpfm_bits) ||
	    ~value & encoding->libpfm_usual)
		return perfmon_fail(err, EOPNOTSUPP,
				    "event '%s' has a modifier that perfmon lacks\n"
				    "It counts no sibling, guest, hypervisor or transaction.",
				    name);
	encoding->libpfm_modes(event, value);
	event->code = value & encoding->code_mask;
	lookup->second = second;
	/* libpfm4 encodes Sapphire Rapids' INST_RETIRED.ANY as 0x01c0, which that CPU lacks. */
	if (encoding->column == CODE_INTEL && strcasestr(name, "ANY") &&
	    (value & INTEL_EVENT_AND_MASK) == LIBPFM_INSTRUCTIONS)
		event->code ^= LIBPFM_INSTRUCTIONS ^ INTEL_INSTRUCTIONS;
	if (!event->user && !event->kernel)
		return perfmon_fail(err, EINVAL, "event '%s' counts neither user nor kernel mode",
				    name);
	return 0;
}

/* An event with unit masks is listed once for each. */
static void each_of_event(int index, perfmon_name_fn fn, void *data)
{
	struct perfmon_name name = { .source = PERFMON_NAME_LIBPFM };
	pfm_event_info_t event = { .size = sizeof(event) };
	char text[256];

	if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t attr = { .size = sizeof(attr) };

		if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &attr) != PFM_SUCCESS ||
		    attr.type != PFM_ATTR_UMASK)
			continue;
		snprintf(text, sizeof(text), "%s:%s", event.name, attr.name);
		name.name = text;
		name.description = attr.desc;
		fn(&name, data);
	}
	if (!name.name) {
		name.name = event.name;
		name.description = event.desc;
		fn(&name, data);
	}
}

void perfmon_libpfm_each(perfmon_name_fn fn, void *data)
{
	pfm_pmu_info_t pmu;
	pfm_pmu_t id;

	if (pfm_initialize() != PFM_SUCCESS)
		return;
	pfm_for_all_pmus(id) {
		if (!is_core_pmu(id, &pmu))
			continue;
		for (int i = pmu.first_event; i != -1; i = pfm_get_event_next(i))
			each_of_event(i, fn, data);
	}
}

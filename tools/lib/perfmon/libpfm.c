// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Event names from libpfm4. Only this file sees its header. */
#include <errno.h>
#include <perfmon/pfmlib.h>
#include <stdio.h>
#include <stdlib.h>

#include "encoding.h"

/* libpfm4 also knows uncore PMUs and perf's own events, which are not ours. */
static bool is_core_pmu(pfm_pmu_t id, pfm_pmu_info_t *pmu)
{
	*pmu = (pfm_pmu_info_t){ .size = sizeof(*pmu) };
	return pfm_get_pmu_info(id, pmu) == PFM_SUCCESS && pmu->is_present &&
	       pmu->type == PFM_PMU_TYPE_CORE;
}

static bool is_core_event(int index)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	pfm_pmu_info_t pmu;

	return pfm_get_event_info(index, PFM_OS_NONE, &event) == PFM_SUCCESS &&
	       is_core_pmu(event.pmu, &pmu);
}

int perfmon_libpfm_find(const struct encoding *encoding, const char *name,
			struct perfmon_event *event, struct perfmon_error *err)
{
	int modes = (event->user ? PFM_PLM3 : 0) | (event->kernel ? PFM_PLM0 : 0);
	pfm_pmu_encode_arg_t arg = { .size = sizeof(arg) };
	__u64 value;
	int ret;

	if (pfm_initialize() != PFM_SUCCESS)
		return -ENOENT;
	ret = pfm_get_os_event_encoding(name, modes, PFM_OS_NONE, &arg);
	if (ret == PFM_ERR_NOTFOUND)
		return -ENOENT;
	if (ret != PFM_SUCCESS)
		return perfmon_fail(err, EINVAL, "event '%s': %s\n"
				    "The modifiers are :u and :k. 'pfm list' shows the unit masks.",
				    name, pfm_strerror(ret));
	value = arg.codes[0];
	free(arg.codes);
	if (!is_core_event(arg.idx))
		return -ENOENT;
	if (arg.count > 1)
		return perfmon_fail(err, EOPNOTSUPP,
				    "event '%s' needs an extra register, which perfmon does not offer",
				    name);

	if (value & ~(encoding->code_mask | encoding->libpfm_bits) ||
	    ~value & encoding->libpfm_usual)
		return perfmon_fail(err, EOPNOTSUPP,
				    "event '%s' has a modifier that perfmon lacks\n"
				    "It counts no sibling, guest, hypervisor or transaction.",
				    name);
	encoding->libpfm_modes(event, value);
	event->code = value & encoding->code_mask;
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

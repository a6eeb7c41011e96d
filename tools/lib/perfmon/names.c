// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Looks the name of an event up in each of the sources, and lists their names. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "names.h"

const char *perfmon_lookup_pmu(const struct lookup *lookup, struct pmu_list *pmus)
{
	if (lookup->pmu)
		return lookup->pmu;
	perfmon_pmus_read(pmus);
	return pmus->name[0];
}

int perfmon_fail_no_encoding(struct perfmon_error *err, const char *name)
{
	if (!perfmon_has_pmu())
		return perfmon_fail_no_pmu(err, name);
	return perfmon_fail(err, EOPNOTSUPP, "libperfmon cannot encode '%s' for this PMU\n"
			    "Software events such as task-clock work.", name);
}

/* rNNN or r0xNNN. Too many digits give a code that fits no PMU. */
static int find_raw(struct lookup *lookup, struct perfmon_event *event, struct perfmon_error *err)
{
	const char *name = lookup->name, *digits = name + (strncasecmp(name, "r0x", 3) ? 1 : 3);

	if (tolower((unsigned char)*name) != 'r' || !*digits || digits[strspn(digits, HEX_DIGITS)])
		return -ENOENT;
	if (!lookup->encoding)
		return perfmon_fail_no_encoding(err, name);
	event->code = strtoull(digits, NULL, 16);
	if (!(event->code & ~lookup->encoding->code_mask))
		return 0;
	return perfmon_fail(err, EINVAL, "raw event '%.200s' has bits outside %#llx\n"
			    "Give the event's code alone, and the modes as :u or :k.",
			    name, lookup->encoding->code_mask);
}

/* A cache's bare name, such as L1D or ITLB, may be an event of libpfm4's, and yields to that. */
static int find_cache_with_dash(struct lookup *lookup, struct perfmon_event *event,
				struct perfmon_error *err)
{
	return strchr(lookup->name, '-') ? perfmon_cache_find(lookup, event, err) : -ENOENT;
}

/* Those that are quick to ask come first, so that a usual name never waits for a table. */
static const struct {
	perfmon_find_fn *find;
	bool needs_encoding;
} sources[] = {
	{ perfmon_portable_find, false },
	{ find_cache_with_dash, false },
	{ find_raw, false },
	{ perfmon_sysfs_find, true },
	{ perfmon_table_find, true },
	{ perfmon_libpfm_find, true },
	{ perfmon_cache_find, false },
};

/* The name may be another type of core's. If that would refuse it too, its reason says more. */
static int fail_elsewhere(const struct lookup *lookup, struct perfmon_error *err)
{
	struct pmu_list pmus;

	perfmon_pmus_read(&pmus);
	for (unsigned int id = 0; id < pmus.nr && pmus.nr > 1; id++) {
		struct lookup other = { .name = lookup->name, .encoding = lookup->encoding,
					.pmu = pmus.name[id] };
		struct perfmon_event event = {};
		int ret = perfmon_sysfs_find(&other, &event, err);

		if (ret == -ENOENT)
			ret = perfmon_table_find(&other, &event, err);
		if (ret == -ENOENT)
			continue;
		perfmon_code_generalise(&other, &event.code);
		return ret ?: perfmon_code_check(&other, event.code, err) ?:
		       perfmon_fail(err, EOPNOTSUPP,
				    "%s does not have the event '%.200s'\n%s has it.",
				    lookup->pmu ?: pmus.name[0], lookup->name, other.pmu);
	}
	return -ENOENT;
}

int perfmon_any_find(struct lookup *lookup, struct perfmon_event *event, struct perfmon_error *err)
{
	int ret = -ENOENT;

	for (size_t i = 0; i < ARRAY_SIZE(sources) && ret == -ENOENT; i++)
		if (lookup->encoding || !sources[i].needs_encoding)
			ret = sources[i].find(lookup, event, err);
	if (!ret)
		perfmon_code_generalise(lookup, &event->code);
	if (ret == -ENOENT && lookup->encoding)
		ret = fail_elsewhere(lookup, err);
	if (ret == -ENOENT && lookup->encoding)
		ret = perfmon_table_fail_uncore(lookup, err);
	return ret == -ENOENT ? perfmon_fail_unknown(err, lookup->name) : ret;
}

int perfmon_name_find(struct lookup *lookup, struct perfmon_event *event, struct perfmon_error *err)
{
	int ret;

	event->kind = PERFMON_HARDWARE;
	if (lookup->encoding && perfmon_has_terms(lookup))
		ret = perfmon_terms_parse(lookup, lookup->name, event, err);
	else
		ret = perfmon_any_find(lookup, event, err);
	if (ret)
		return ret;
	perfmon_code_generalise(lookup, &event->code);
	return perfmon_code_check(lookup, event->code, err);
}

static void each_of_pmus(enum perfmon_name_source source, perfmon_name_fn fn, void *data)
{
	const struct encoding *encoding = perfmon_encoding();
	struct pmu_list pmus;

	if (!encoding)
		return;
	if (source == PERFMON_NAME_LIBPFM) {
		perfmon_libpfm_each(fn, data);
		return;
	}
	perfmon_pmus_read(&pmus);
	for (unsigned int id = 0; id < (pmus.nr ?: 1); id++) {
		const char *pmu = pmus.nr ? pmus.name[id] : NULL;

		if (source == PERFMON_NAME_TABLE)
			perfmon_table_each(pmu, fn, data);
		else if (!id || !encoding->shared_names)
			perfmon_sysfs_each(encoding, pmu, fn, data);
	}
}

void perfmon_names_from(enum perfmon_name_source source, perfmon_name_fn fn, void *data)
{
	switch (source) {
	case PERFMON_NAME_SOFTWARE:
		perfmon_software_each(fn, data);
		break;
	case PERFMON_NAME_PORTABLE:
		perfmon_portable_each(fn, data);
		break;
	case PERFMON_NAME_CACHE:
		perfmon_cache_each(fn, data);
		break;
	case PERFMON_NAME_KERNEL:
	case PERFMON_NAME_TABLE:
	case PERFMON_NAME_LIBPFM:
		each_of_pmus(source, fn, data);
		break;
	case PERFMON_NAME_TRACEPOINT:
		perfmon_tracepoints_each(fn, data, NULL);
		break;
	}
}

struct relay {
	perfmon_name_fn fn;
	void *data;
	enum perfmon_name_source source;
};

static void relay_name(const struct perfmon_name *name, void *data)
{
	const struct relay *relay = data;
	struct perfmon_name copy = *name;

	copy.source = relay->source;
	relay->fn(&copy, relay->data);
}

/* A program from version 1.0 may use the source as an index, so it sees no newer one. */
void perfmon_names_each(perfmon_name_fn fn, void *data)
{
	perfmon_names_from(PERFMON_NAME_SOFTWARE, fn, data);
	perfmon_names_from(PERFMON_NAME_PORTABLE, fn, data);
	perfmon_names_from(PERFMON_NAME_CACHE, relay_name,
			   &(struct relay){ fn, data, PERFMON_NAME_PORTABLE });
	perfmon_names_from(PERFMON_NAME_KERNEL, fn, data);
	perfmon_names_from(PERFMON_NAME_TABLE, relay_name,
			   &(struct relay){ fn, data, PERFMON_NAME_KERNEL });
	perfmon_names_from(PERFMON_NAME_LIBPFM, fn, data);
}

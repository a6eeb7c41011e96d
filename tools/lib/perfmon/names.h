/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
/* The sources of the names of hardware events, which names.c asks in turn. */
#ifndef PERFMON_NAMES_H
#define PERFMON_NAMES_H

#include "encoding.h"
#include "pmus.h"

#define HEX_DIGITS	"0123456789abcdefABCDEF"

/*
 * Each of these sets the event's code, and the results in @lookup. A name that the
 * source lacks is -ENOENT, not described. Nothing has checked the code's bits yet.
 */
typedef int perfmon_find_fn(struct lookup *lookup, struct perfmon_event *event,
			    struct perfmon_error *err);
/* perf's names for events that most PMUs have, such as "cycles". */
__hidden perfmon_find_fn perfmon_portable_find;
/* perf's names for the events of caches and TLBs. */
__hidden perfmon_find_fn perfmon_cache_find;
/* The PMU's folder of events in sysfs. */
__hidden perfmon_find_fn perfmon_sysfs_find;
/* The processor's table from Linux's tree. */
__hidden perfmon_find_fn perfmon_table_find;
/* libpfm4, whose attributes may also set the event's modes. */
__hidden perfmon_find_fn perfmon_libpfm_find;
/* All of those, and rNNN. */
__hidden perfmon_find_fn perfmon_any_find;

__hidden void perfmon_portable_each(perfmon_name_fn fn, void *data);
__hidden void perfmon_cache_each(perfmon_name_fn fn, void *data);
__hidden void perfmon_sysfs_each(const struct encoding *encoding, const char *pmu,
				 perfmon_name_fn fn, void *data);
__hidden void perfmon_table_each(const char *pmu, perfmon_name_fn fn, void *data);
__hidden void perfmon_libpfm_each(perfmon_name_fn fn, void *data);

/* Refuses the name if the tables have it for a unit outside the cores, or is -ENOENT. */
__hidden int perfmon_table_fail_uncore(const struct lookup *lookup, struct perfmon_error *err);

/* Whether the name is a list of terms, such as "event=0xc4,umask=0x20" or "NAME,cmask=1". */
__hidden bool perfmon_has_terms(const struct lookup *lookup);
/* Sets the fields that @terms name, on top of the event that one of them may name. */
__hidden int perfmon_terms_parse(struct lookup *lookup, const char *terms,
				 struct perfmon_event *event, struct perfmon_error *err);
/* Spreads @value over the bits of @mask in *@word. Returns false if it has too many. */
__hidden bool perfmon_deposit(__u64 *word, __u64 mask, __u64 value);

/* perf's name for the PMU of @lookup, which is the first if it names none; or "". */
__hidden const char *perfmon_lookup_pmu(const struct lookup *lookup, struct pmu_list *pmus);

/* Gives the event of a fixed counter the code of its general equivalent, if it has one. */
__hidden void perfmon_code_generalise(const struct lookup *lookup, __u64 *code);
/* Refuses a code that cannot be counted as it says, and notes if it must be precise. */
__hidden int perfmon_code_check(struct lookup *lookup, __u64 code, struct perfmon_error *err);

#endif /* PERFMON_NAMES_H */

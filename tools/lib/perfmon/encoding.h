/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
/* How each kind of PMU encodes an event, and how names are looked up. */
#ifndef PERFMON_ENCODING_H
#define PERFMON_ENCODING_H

#include <perfmon/event.h>

#include "internal.h"

/* The columns of the table of portable events. */
enum code_column {
	CODE_PMUV3,
	CODE_INTEL,
	CODE_ZEN,
	NR_CODE_COLUMNS,
};

struct encoding {
	/* As in pmu_desc/backend. */
	const char *backend;
	enum code_column column;
	/* The bits of a PMC that select the event. */
	__u64 code_mask;
	/* Other bits that libpfm4 may set. Any further bit is a modifier that perfmon lacks. */
	__u64 libpfm_bits;
	/* Of those, the ones that it sets unless a modifier says otherwise. */
	__u64 libpfm_usual;
	/* A glob for the folder in which perf names the PMU's events, or NULL. */
	const char *kernel_names;
	/* The PMC value for the event's code and modes. */
	__u64 (*pmc)(const struct perfmon_event *event);
	/* Sets the event's modes from libpfm4's encoding. */
	void (*libpfm_modes)(struct perfmon_event *event, __u64 value);
};

/* This machine's encoding, or NULL if it has no PMU that the library knows. */
__hidden const struct encoding *perfmon_encoding(void);

/*
 * Fills in the kind, alias and code of the event called @name. The modes are
 * the caller's, unless the name has libpfm4 attributes that say otherwise.
 */
__hidden int perfmon_name_find(const char *name, struct perfmon_event *event,
			       struct perfmon_error *err);
/* The failure for a name that nothing knows, with the nearest that are known. */
__hidden int perfmon_fail_unknown(struct perfmon_error *err, const char *name);

/* libpfm4's part of the above. A name that it lacks is -ENOENT, not described. */
__hidden int perfmon_libpfm_find(const struct encoding *encoding, const char *name,
				 struct perfmon_event *event, struct perfmon_error *err);
__hidden void perfmon_libpfm_each(perfmon_name_fn fn, void *data);

/* Writes the configuration register of an event, if it has one, in a set. */
__hidden int perfmon_write_pmc(int fd, const struct perfmon_event *event, unsigned int set,
			       struct perfmon_error *err);

#endif /* PERFMON_ENCODING_H */

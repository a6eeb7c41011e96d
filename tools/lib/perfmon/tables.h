/* SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause) */
/* Linux's tables of events and metrics, which its tree has in tools/perf/pmu-events. */
#ifndef PERFMON_TABLES_H
#define PERFMON_TABLES_H

#include <perfmon/metric.h>

#include "internal.h"

struct json_object;

/* An event or a metric. */
struct table_entry {
	/* Its EventName, which every search reads. A metric's is empty. */
	const char *event;
	struct json_object *own;
	/* The architecture's entry that it builds on, or NULL. */
	struct json_object *standard;
};

/* Some of one processor's entries. A table is read once, and never changed or freed. */
struct table {
	char cpu[PERFMON_CPU_ID_SIZE];
	struct table_entry *entry;
	size_t nr;
};

/* The uncore's files are most of a server's, and serve only to explain a refusal. */
enum table_part {
	TABLE_CORE,
	TABLE_UNCORE,
};

/* Whether an answer of perfmon_cpu_id() is a MIDR. */
__hidden bool perfmon_cpu_is_arm(const char *id);

/*
 * The table of the processor that has the PMU which perf calls @pmu; NULL is the first.
 * It is -ENOENT if there is none.
 */
__hidden int perfmon_table_get(const char *pmu, enum table_part part, const struct table **table,
			       struct perfmon_error *err);
/* A field such as "EventName". One that is missing is empty. */
__hidden const char *perfmon_entry_text(const struct table_entry *entry, const char *field);
__hidden const char *perfmon_entry_description(const struct table_entry *entry);
/*
 * Calls @fn for each field, the standard entry's first, until it returns other than 0.
 * The text is NULL if the field is no string.
 */
__hidden int perfmon_entry_fields(const struct table_entry *entry,
				  int (*fn)(const char *field, const char *text, void *data),
				  void *data);
/* Whether the entry is for a core's PMU, and whether for the one that perf calls @pmu. */
__hidden bool perfmon_entry_is_core(const struct table_entry *entry);
__hidden bool perfmon_entry_is_for(const struct table_entry *entry, const char *pmu);

#endif /* PERFMON_TABLES_H */

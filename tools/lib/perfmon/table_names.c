// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* Encodes the events in a processor's table. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "names.h"
#include "tables.h"

#define MSR_OFFCORE_RESPONSE_0	0x1a6
#define MSR_OFFCORE_RESPONSE_1	0x1a7
#define MSR_LOAD_LATENCY	0x3f6
#define MSR_FRONT_END		0x3f7
/* The value of the field PEBS for an event that is meant to be precise. */
#define PEBS_ONLY		"2"

/* Where each kind of PMU has a field of the tables in its code. */
static const struct code_field {
	const char *name;
	__u64 mask[NR_CODE_COLUMNS];
} code_fields[] = {
	{ "EventCode", { 0xffff, 0xff, 0xf000000ff } },
	{ "UMask", { 0, 0xff000000ff00, 0xff00 } },
	{ "EdgeDetect", { 0, 1 << 18, 1 << 18 } },
	{ "AnyThread", { 0, 1 << 21 } },
	{ "Invert", { 0, 1 << 23, 1 << 23 } },
	{ "CounterMask", { 0, 0xff000000, 0xff000000 } },
};

/* Fields that leave the code alone. The kernel knows which counters an event may use. */
static const char * const other_fields[] = {
	"ArchStdEvent", "Counter", "Data_LA", "Deprecated", "Errata", "EventName", "Experimental",
	"MSRIndex", "MSRValue", "PEBS", "RetirementLatencyMax", "RetirementLatencyMean",
	"RetirementLatencyMin", "SampleAfterValue", "Unit",
};

/* The oldest of Intel's tables give the fixed counters' events no code at all. */
static const struct {
	const char *name;
	__u64 code;
} uncoded[] = {
	{ "INST_RETIRED.ANY", INTEL_FIXED_INSTRUCTIONS },
	{ "CPU_CLK_UNHALTED.THREAD", INTEL_FIXED_CYCLES },
	{ "CPU_CLK_UNHALTED.REF", INTEL_FIXED_REF_CYCLES },
};

struct encoder {
	struct lookup *lookup;
	struct perfmon_error *err;
	__u64 code;
};

static int fail_field(const struct encoder *encoder, const char *field, const char *text)
{
	return perfmon_fail(encoder->err, EOPNOTSUPP,
			    "the tables give event '%.200s' the field %.50s=%.50s, which perfmon cannot set",
			    encoder->lookup->name, field, text);
}

/* A list has an item for each of the second registers, and the kernel chooses among those. */
static bool parse_first(const char *text, __u64 *value)
{
	const char *rest = perfmon_parse_number(text, value);

	return rest && (!*rest || *rest == ',');
}

static int add_field(const char *field, const char *text, void *data)
{
	struct encoder *encoder = data;
	enum code_column column = encoder->lookup->encoding->column;
	__u64 value, mask = 0;

	/* The tables misspell "Description" in several ways. */
	if (strstr(field, "Descri"))
		return 0;
	if (!text)
		return fail_field(encoder, field, "(no string)");
	for (size_t i = 0; i < ARRAY_SIZE(other_fields); i++)
		if (!strcmp(field, other_fields[i]))
			return 0;
	for (size_t i = 0; i < ARRAY_SIZE(code_fields); i++)
		if (!strcmp(field, code_fields[i].name))
			mask = code_fields[i].mask[column];
	if (parse_first(text, &value) && perfmon_deposit(&encoder->code, mask, value))
		return 0;
	return fail_field(encoder, field, text);
}

static int add_second(struct encoder *encoder, const struct table_entry *entry)
{
	const char *index = perfmon_entry_text(entry, "MSRIndex");
	const char *value = perfmon_entry_text(entry, "MSRValue");
	struct lookup *lookup = encoder->lookup;
	__u64 msr = 0;

	if (*value && !parse_first(value, &lookup->second))
		return fail_field(encoder, "MSRValue", value);
	if (*index && !parse_first(index, &msr))
		return fail_field(encoder, "MSRIndex", index);
	lookup->needs_precise = msr == MSR_LOAD_LATENCY;
	if (msr == MSR_OFFCORE_RESPONSE_0 || msr == MSR_OFFCORE_RESPONSE_1 ||
	    msr == MSR_LOAD_LATENCY || msr == MSR_FRONT_END || (!msr && !lookup->second))
		return 0;
	return fail_field(encoder, "MSRIndex", index);
}

/*
 * Most events that are meant to be precise also count without PEBS. Those that tag loads
 * and stores do not. PREC_DIST differs from plain instructions in nothing but its samples.
 */
static bool counts_only_if_precise(const struct table_entry *entry, __u64 code)
{
	if (code == INTEL_FIXED_INSTRUCTIONS)
		return !strcasecmp(entry->event, "INST_RETIRED.PREC_DIST");
	return !strcmp(perfmon_entry_text(entry, "PEBS"), PEBS_ONLY) &&
	       !strcmp(perfmon_entry_text(entry, "Data_LA"), "1");
}

static int encode(struct lookup *lookup, const struct table_entry *entry, __u64 *code,
		  struct perfmon_error *err)
{
	struct encoder encoder = { lookup, err, 0 };
	int ret = perfmon_entry_fields(entry, add_field, &encoder) ?: add_second(&encoder, entry);

	*code = encoder.code;
	if (ret || lookup->encoding->column != CODE_INTEL)
		return ret;
	for (size_t i = 0; i < ARRAY_SIZE(uncoded) && !*code; i++)
		if (!strcasecmp(entry->event, uncoded[i].name))
			*code = uncoded[i].code;
	lookup->needs_precise |= counts_only_if_precise(entry, *code);
	/* INST_RETIRED.ANY takes any counter, precise or not, as it does in perf. */
	if (*code == INTEL_FIXED_INSTRUCTIONS && !lookup->needs_precise)
		*code = INTEL_INSTRUCTIONS;
	return 0;
}

/* A table that cannot be had is an empty one here. The failure for an unknown name says why. */
static const struct table *table_of(const char *pmu, enum table_part part)
{
	static const struct table empty;
	const struct table *table;

	return perfmon_table_get(pmu, part, &table, NULL) ? &empty : table;
}

/* PERFMON_CPUID must not lend one kind of PMU the codes of another. */
static bool suits(const struct table *table, const struct encoding *encoding)
{
	const char *prefix = encoding->cpu_prefix;

	return !strncasecmp(table->cpu, prefix, strlen(prefix));
}

int perfmon_table_find(struct lookup *lookup, struct perfmon_event *event,
		       struct perfmon_error *err)
{
	const struct table *table;

	/* Only libpfm4's names have a colon, and they need not wait for the table. */
	if (strchr(lookup->name, ':'))
		return -ENOENT;
	table = table_of(lookup->pmu, TABLE_CORE);
	for (size_t i = 0; i < table->nr; i++) {
		const struct table_entry *entry = &table->entry[i];

		if (strcasecmp(lookup->name, entry->event) ||
		    !perfmon_entry_is_for(entry, lookup->pmu))
			continue;
		if (suits(table, lookup->encoding))
			return encode(lookup, entry, &event->code, err);
		return perfmon_fail(err, EOPNOTSUPP,
				    "event '%.200s' is for %s, which has another kind of PMU\n"
				    "Check PERFMON_CPUID.", lookup->name, table->cpu);
	}
	return -ENOENT;
}

int perfmon_table_fail_uncore(const struct lookup *lookup, struct perfmon_error *err)
{
	for (enum table_part part = TABLE_CORE; part <= TABLE_UNCORE; part++) {
		const struct table *table = table_of(lookup->pmu, part);

		for (size_t i = 0; i < table->nr; i++)
			if (!strcasecmp(lookup->name, table->entry[i].event) &&
			    !perfmon_entry_is_core(&table->entry[i]))
				return perfmon_fail(err, EOPNOTSUPP,
						    "'%.200s' is an uncore event, of the unit %.50s\n"
						    "perfmon counts only in the cores. Use 'perf stat -a' for it.",
						    lookup->name,
						    perfmon_entry_text(&table->entry[i], "Unit"));
	}
	return -ENOENT;
}

/* In lower case, as perf lists them. */
void perfmon_table_each(const char *pmu, perfmon_name_fn fn, void *data)
{
	const struct table *table = table_of(pmu, TABLE_CORE);

	for (size_t i = 0; i < table->nr; i++) {
		const struct table_entry *entry = &table->entry[i];
		char name[256];
		struct perfmon_name offered = { .name = name, .source = PERFMON_NAME_TABLE };

		if (!*entry->event || !perfmon_entry_is_for(entry, pmu))
			continue;
		perfmon_copy_lower(name, sizeof(name), entry->event);
		offered.description = perfmon_entry_description(entry);
		fn(&offered, data);
	}
}

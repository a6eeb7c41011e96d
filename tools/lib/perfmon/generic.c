// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* perf's generic events: those of most PMUs, and those of caches and TLBs. */
#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#include "names.h"

#define AMD_FAMILY_ZEN	0x17
#define MAX_SPELLINGS	5

/*
 * In the order of enum perf_hw_id. Where the code is 0, perf's driver may have one for
 * this model. It is not asked otherwise: on Arm it may count another event as branches.
 */
static const struct portable_event {
	const char *name, *synonym, *description;
	__u32 code[NR_CODE_COLUMNS];
	/* AMD has changed the code between families, and this one is Zen's. */
	bool zen_only;
} portable[] = {
	{ "cycles", "cpu-cycles", "Processor cycles", { 0x11, INTEL_CYCLES, 0x76 }, false },
	{ "instructions", NULL, "Instructions retired", { 0x08, INTEL_INSTRUCTIONS, 0xc0 }, false },
	{ "cache-references", NULL, "Cache accesses", { 0x04, 0x4f2e, 0xff60 }, true },
	{ "cache-misses", NULL, "Cache misses", { 0x03, 0x412e, 0x0964 }, true },
	{ "branches", "branch-instructions", "Branches retired", { 0x21, 0xc4, 0xc2 }, false },
	{ "branch-misses", NULL, "Branches mispredicted", { 0x10, 0xc5, 0xc3 }, false },
	{ "bus-cycles", NULL, "Bus cycles", { 0x1d, 0x013c }, false },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", "Cycles with nothing to issue",
	  { 0x23 }, false },
	{ "stalled-cycles-backend", "idle-cycles-backend", "Cycles unable to issue",
	  { 0x24 }, false },
	{ "ref-cycles", NULL, "Cycles at a constant rate", { 0, INTEL_FIXED_REF_CYCLES }, false },
};

#define CACHE_OP(name, one, many) { name "-" many, name "-" one "-misses" }
#define CACHE_NAMES(name) {				\
	CACHE_OP(name, "load", "loads"),		\
	CACHE_OP(name, "store", "stores"),		\
	CACHE_OP(name, "prefetch", "prefetches"),	\
}

/* A bit for each of enum perf_hw_cache_op_id. */
#define LOADS		0x1
#define STORES		0x2
#define PREFETCHES	0x4
#define ALL_OPS		(LOADS | STORES | PREFETCHES)

/* In the order of enum perf_hw_cache_id. */
static const struct cache {
	const char *name[PERF_COUNT_HW_CACHE_OP_MAX][PERF_COUNT_HW_CACHE_RESULT_MAX];
	const char *description;
	unsigned int ops;
	/* Arm's codes for loads and their misses, should the kernel not publish its driver's. */
	__u32 pmuv3[PERF_COUNT_HW_CACHE_RESULT_MAX];
} caches[] = {
	{ CACHE_NAMES("L1-dcache"), "Level 1 data cache", ALL_OPS, { 0x04, 0x03 } },
	{ CACHE_NAMES("L1-icache"), "Level 1 instruction cache", LOADS | PREFETCHES,
	  { 0x14, 0x01 } },
	{ CACHE_NAMES("LLC"), "Last level cache", ALL_OPS, { 0x36, 0x37 } },
	{ CACHE_NAMES("dTLB"), "Data TLB", ALL_OPS, { 0x25, 0x05 } },
	{ CACHE_NAMES("iTLB"), "Instruction TLB", LOADS, { 0x26, 0x02 } },
	{ CACHE_NAMES("branch"), "Branch predictor", LOADS, { 0x12, 0x10 } },
	{ CACHE_NAMES("node"), "Memory of the NUMA node", ALL_OPS, {} },
};

static const char * const cache_words[][MAX_SPELLINGS] = {
	{ "L1-dcache", "l1-d", "l1d", "L1-data" },
	{ "L1-icache", "l1-i", "l1i", "L1-instruction" },
	{ "LLC", "L2" },
	{ "dTLB", "d-tlb", "Data-TLB" },
	{ "iTLB", "i-tlb", "Instruction-TLB" },
	{ "branch", "branches", "bpu", "btb", "bpc" },
	{ "node" },
};

static const char * const op_words[][MAX_SPELLINGS] = {
	{ "load", "loads", "read" },
	{ "store", "stores", "write" },
	{ "prefetch", "prefetches", "speculative-read", "speculative-load" },
};

static const char * const result_words[][MAX_SPELLINGS] = {
	{ "refs", "reference", "ops", "access" },
	{ "misses", "miss" },
};

/* Returns 0 and leaves the code alone if the driver lacks the event, and -ENOENT with no list. */
static int ask_driver(struct lookup *lookup, __u64 type, __u64 config, __u64 *code)
{
	char path[PATH_MAX];
	struct pmu_list pmus;
	__u64 line[4];
	FILE *list;

	snprintf(path, sizeof(path), PERFMON_SYSFS "/pmus/%s/generic_events",
		 perfmon_lookup_pmu(lookup, &pmus));
	list = fopen(path, "re");
	if (!list)
		return -ENOENT;
	while (fscanf(list, "%llx %llx %llx %llx", &line[0], &line[1], &line[2], &line[3]) == 4) {
		if (line[0] == type && line[1] == config) {
			*code = line[2];
			lookup->second = line[3];
		}
	}
	fclose(list);
	return 0;
}

static int check_found(const struct lookup *lookup, const struct perfmon_event *event,
		       struct perfmon_error *err)
{
	if (!lookup->encoding)
		return perfmon_fail_no_encoding(err, lookup->name);
	if (event->code)
		return 0;
	return perfmon_fail(err, EOPNOTSUPP, "'%s' has no encoding on this PMU\n"
			    "Use one of the CPU's own events; see 'pfm list'.", lookup->name);
}

static bool is_zen(void)
{
	unsigned int family;
	char alias[64];

	return !perfmon_read_line(alias, sizeof(alias), "/sys/devices/system/cpu/modalias") &&
	       sscanf(alias, "cpu:type:x86,ven%*4xfam%4x", &family) == 1 &&
	       family >= AMD_FAMILY_ZEN;
}

static __u64 portable_code(const struct encoding *encoding, const struct portable_event *event)
{
	if (!encoding || (encoding->column == CODE_ZEN && event->zen_only && !is_zen()))
		return 0;
	return event->code[encoding->column];
}

int perfmon_portable_find(struct lookup *lookup, struct perfmon_event *event,
			  struct perfmon_error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(portable); i++) {
		if (strcasecmp(lookup->name, portable[i].name) &&
		    (!portable[i].synonym || strcasecmp(lookup->name, portable[i].synonym)))
			continue;
		lookup->portable = true;
		event->alias = portable[i].name;
		event->code = portable_code(lookup->encoding, &portable[i]);
		if (!event->code)
			ask_driver(lookup, PERF_TYPE_HARDWARE, i, &event->code);
		return check_found(lookup, event, err);
	}
	return -ENOENT;
}

/* If *@text starts with one of the words, moves past it and its dash, and returns its row. */
static int take_word(const char **text, const char * const words[][MAX_SPELLINGS], int rows)
{
	for (int row = 0; row < rows; row++) {
		for (int i = 0; i < MAX_SPELLINGS && words[row][i]; i++) {
			size_t length = strlen(words[row][i]);
			const char *end = *text + strnlen(*text, length);

			if (strncasecmp(*text, words[row][i], length) ||
			    (*end && (*end != '-' || !end[1])))
				continue;
			*text = *end ? end + 1 : end;
			return row;
		}
	}
	return -1;
}

/* The operation and the result come in either order. Without them it is loads, and all of them. */
int perfmon_cache_find(struct lookup *lookup, struct perfmon_event *event,
		       struct perfmon_error *err)
{
	const char *text = lookup->name;
	int id = take_word(&text, cache_words, ARRAY_SIZE(cache_words));
	int op = take_word(&text, op_words, ARRAY_SIZE(op_words));
	int result = take_word(&text, result_words, ARRAY_SIZE(result_words));

	if (op < 0)
		op = take_word(&text, op_words, ARRAY_SIZE(op_words));
	op = op < 0 ? PERF_COUNT_HW_CACHE_OP_READ : op;
	result = result < 0 ? PERF_COUNT_HW_CACHE_RESULT_ACCESS : result;
	if (id < 0 || *text || !(caches[id].ops & 1 << op))
		return -ENOENT;

	lookup->portable = true;
	event->alias = caches[id].name[op][result];
	event->code = 0;
	if (ask_driver(lookup, PERF_TYPE_HW_CACHE, id | op << 8 | result << 16, &event->code) &&
	    lookup->encoding && lookup->encoding->column == CODE_PMUV3 &&
	    op == PERF_COUNT_HW_CACHE_OP_READ)
		event->code = caches[id].pmuv3[result];
	return check_found(lookup, event, err);
}

void perfmon_portable_each(perfmon_name_fn fn, void *data)
{
	for (size_t i = 0; i < ARRAY_SIZE(portable); i++) {
		const struct perfmon_name name = {
			portable[i].name, portable[i].synonym, portable[i].description,
			PERFMON_NAME_PORTABLE
		};

		fn(&name, data);
	}
}

static void each_of_op(const struct cache *cache, int op, perfmon_name_fn fn, void *data)
{
	for (int result = 0; result < PERF_COUNT_HW_CACHE_RESULT_MAX; result++) {
		char text[80];
		const struct perfmon_name name = {
			cache->name[op][result], NULL, text, PERFMON_NAME_CACHE
		};

		snprintf(text, sizeof(text), "%s: %s%s", cache->description, op_words[op][1],
			 result == PERF_COUNT_HW_CACHE_RESULT_MISS ? " that miss" : "");
		fn(&name, data);
	}
}

void perfmon_cache_each(perfmon_name_fn fn, void *data)
{
	for (size_t id = 0; id < ARRAY_SIZE(caches); id++)
		for (int op = 0; op < PERF_COUNT_HW_CACHE_OP_MAX; op++)
			if (caches[id].ops & 1 << op)
				each_of_op(&caches[id], op, fn, data);
}

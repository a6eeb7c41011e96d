// SPDX-License-Identifier: (LGPL-2.1 OR BSD-2-Clause)
/* The names of events: software, portable, raw, terms, the kernel's, then libpfm4's. */
#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <perfmon/system.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "encoding.h"

#define HEX_DIGITS	"0123456789abcdefABCDEF"
#define AMD_FAMILY_ZEN	0x17

#define INTEL_EVENT_SELECT		0x00ff
#define INTEL_EVENT_AND_MASK		0xffff
#define LIBPFM_INSTRUCTIONS		0x01c0
#define INTEL_FIXED_INSTRUCTIONS	0x0100
#define INTEL_FIXED_CYCLES		0x0200
#define INTEL_FIXED_REF_CYCLES		0x0300

/* The events that perf gives these names. A code of 0 means that there is none. */
static const struct portable_event {
	const char *name, *synonym, *description;
	__u32 code[NR_CODE_COLUMNS];
	/* AMD has changed the code between families, and this one is Zen's. */
	bool zen_only;
} portable[] = {
	{ "cycles", "cpu-cycles", "Processor cycles", { 0x11, 0x3c, 0x76 }, false },
	{ "instructions", NULL, "Instructions retired", { 0x08, 0xc0, 0xc0 }, false },
	{ "branches", "branch-instructions", "Branches retired", { 0x21, 0xc4, 0xc2 }, false },
	{ "branch-misses", NULL, "Branches mispredicted", { 0x10, 0xc5, 0xc3 }, false },
	{ "cache-references", NULL, "Cache accesses", { 0x04, 0x4f2e, 0xff60 }, true },
	{ "cache-misses", NULL, "Cache misses", { 0x03, 0x412e, 0x0964 }, true },
	{ "bus-cycles", NULL, "Bus cycles", { 0x1d, 0x013c }, false },
	{ "ref-cycles", NULL, "Cycles at a constant rate", { 0, INTEL_FIXED_REF_CYCLES }, false },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", "Cycles with nothing to issue",
	  { 0x23 }, false },
	{ "stalled-cycles-backend", "idle-cycles-backend", "Cycles unable to issue",
	  { 0x24 }, false },
	{ "L1-dcache-loads", NULL, "Level 1 data cache accesses", { 0x04 }, false },
	{ "L1-dcache-load-misses", NULL, "Level 1 data cache refills", { 0x03 }, false },
	{ "L1-icache-loads", NULL, "Level 1 instruction cache accesses", { 0x14 }, false },
	{ "L1-icache-load-misses", NULL, "Level 1 instruction cache refills", { 0x01 }, false },
	{ "LLC-loads", NULL, "Last level cache reads", { 0x36 }, false },
	{ "LLC-load-misses", NULL, "Last level cache read misses", { 0x37 }, false },
	{ "dTLB-load-misses", NULL, "Level 1 data TLB refills", { 0x05 }, false },
	{ "iTLB-load-misses", NULL, "Level 1 instruction TLB refills", { 0x02 }, false },
};

static bool is_called(const char *text, const char *name, const char *synonym)
{
	return !strcasecmp(text, name) || (synonym && !strcasecmp(text, synonym));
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
	if (encoding->column == CODE_ZEN && event->zen_only && !is_zen())
		return 0;
	return event->code[encoding->column];
}

static const struct portable_event *find_portable(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(portable); i++)
		if (is_called(name, portable[i].name, portable[i].synonym))
			return &portable[i];
	return NULL;
}

/* rNNN or r0xNNN. Too many digits give a code that fits no PMU. */
static bool parse_raw(const char *name, __u64 *code)
{
	const char *digits = name + (strncasecmp(name, "r0x", 3) ? 1 : 3);

	if (tolower((unsigned char)*name) != 'r' || !*digits || digits[strspn(digits, HEX_DIGITS)])
		return false;
	*code = strtoull(digits, NULL, 16);
	return true;
}

/* The files in which perf's driver names the events that the PMU says it has. */
static bool glob_kernel_names(const struct encoding *encoding, glob_t *files)
{
	char pattern[PATH_MAX];

	if (!encoding->kernel_names)
		return false;
	snprintf(pattern, sizeof(pattern), "%s/*", encoding->kernel_names);
	return !glob(pattern, 0, NULL, files);
}

static bool find_kernel_name(const struct encoding *encoding, const char *name, __u64 *code)
{
	bool found = false;
	char terms[64];
	glob_t files;

	if (!glob_kernel_names(encoding, &files))
		return false;
	for (size_t i = 0; i < files.gl_pathc && !found; i++)
		found = !strcasecmp(name, basename(files.gl_pathv[i])) &&
			!perfmon_read_line(terms, sizeof(terms), "%s", files.gl_pathv[i]) &&
			sscanf(terms, "event=%llx", code) == 1;
	globfree(&files);
	return found;
}

static int fail_no_encoding(struct perfmon_error *err, const char *name)
{
	if (!perfmon_has_pmu())
		return perfmon_fail_no_pmu(err, name);
	return perfmon_fail(err, EOPNOTSUPP, "libperfmon cannot encode '%s' for this PMU\n"
			    "Software events such as task-clock work.", name);
}

static int check_code(const struct lookup *lookup, __u64 code, struct perfmon_error *err)
{
	if (!(code & ~lookup->encoding->code_mask))
		return 0;
	return perfmon_fail(err, EINVAL, "raw event '%.200s' has bits outside %#llx\n"
			    "Give the event's code alone, and the modes as :u or :k.",
			    lookup->name, lookup->encoding->code_mask);
}

/* libpfm4's attributes have an equals sign too, but only after a colon. */
static bool has_terms(const struct lookup *lookup)
{
	return lookup->pmu && strpbrk(lookup->name, "=,") && !strchr(lookup->name, ':');
}

static int find_native(struct lookup *lookup, struct perfmon_event *event,
		       struct perfmon_error *err)
{
	int ret;

	if (parse_raw(lookup->name, &event->code))
		return check_code(lookup, event->code, err);
	if (has_terms(lookup))
		return perfmon_terms_parse(lookup->pmu, lookup->name, &event->code, err) ?:
		       check_code(lookup, event->code, err);
	/* The architecture gives these their numbers, so any PMU's list serves for all. */
	lookup->portable = find_kernel_name(lookup->encoding, lookup->name, &event->code);
	if (lookup->portable)
		return 0;
	ret = perfmon_libpfm_find(lookup, event, err);
	return ret == -ENOENT ? perfmon_fail_unknown(err, lookup->name) : ret;
}

/*
 * Intel's lists give event select 0 to the events of the fixed counters. A general
 * counter would count nothing for such a code. Instructions and cycles are replaced
 * by their general equivalents, which the kernel puts on any counter that suits. It
 * knows the code of reference cycles, and the others are refused.
 */
static int replace_pseudo_event(const char *name, struct perfmon_event *event,
				struct perfmon_error *err)
{
	/* libpfm4 encodes Sapphire Rapids' INST_RETIRED.ANY as 0x01c0, which that CPU lacks. */
	if ((event->code & INTEL_EVENT_AND_MASK) == LIBPFM_INSTRUCTIONS && strcasestr(name, "ANY"))
		event->code ^= INTEL_FIXED_INSTRUCTIONS;
	if (event->code & INTEL_EVENT_SELECT || !event->code ||
	    event->code == INTEL_FIXED_REF_CYCLES)
		return 0;
	if (event->code == INTEL_FIXED_INSTRUCTIONS)
		event->code = find_portable("instructions")->code[CODE_INTEL];
	else if (event->code == INTEL_FIXED_CYCLES)
		event->code = find_portable("cycles")->code[CODE_INTEL];
	else
		return perfmon_fail(err, EOPNOTSUPP,
				    "event '%s' needs a fixed counter that perfmon does not offer",
				    name);
	return 0;
}

int perfmon_name_find(struct lookup *lookup, struct perfmon_event *event, struct perfmon_error *err)
{
	const struct portable_event *generic = find_portable(lookup->name);
	const struct encoding *encoding = lookup->encoding;
	const char *name = lookup->name;

	event->kind = PERFMON_HARDWARE;
	lookup->portable = generic;
	if (!encoding && (generic || parse_raw(name, &event->code)))
		return fail_no_encoding(err, name);
	if (!encoding)
		return perfmon_fail_unknown(err, name);
	if (!generic)
		return find_native(lookup, event, err) ?:
		       encoding->column == CODE_INTEL ? replace_pseudo_event(name, event, err) : 0;

	event->alias = generic->name;
	event->code = portable_code(encoding, generic);
	if (event->code)
		return 0;
	return perfmon_fail(err, EOPNOTSUPP, "'%s' has no architectural encoding on this PMU\n"
			    "Use one of the CPU's own events; see 'pfm list'.", name);
}

static void offer_name(perfmon_name_fn fn, void *data, enum perfmon_name_source source,
		       const char *name, const char *synonym, const char *description)
{
	const struct perfmon_name offered = { name, synonym, description, source };

	fn(&offered, data);
}

static void each_kernel_name(const struct encoding *encoding, perfmon_name_fn fn, void *data)
{
	glob_t files;

	if (!glob_kernel_names(encoding, &files))
		return;
	for (size_t i = 0; i < files.gl_pathc; i++) {
		char terms[64];

		perfmon_read_line(terms, sizeof(terms), "%s", files.gl_pathv[i]);
		offer_name(fn, data, PERFMON_NAME_KERNEL, basename(files.gl_pathv[i]), NULL, terms);
	}
	globfree(&files);
}

void perfmon_names_each(perfmon_name_fn fn, void *data)
{
	const struct encoding *encoding = perfmon_encoding();

	perfmon_software_each(fn, data);
	for (size_t i = 0; i < ARRAY_SIZE(portable); i++)
		offer_name(fn, data, PERFMON_NAME_PORTABLE, portable[i].name, portable[i].synonym,
			   portable[i].description);
	if (encoding) {
		each_kernel_name(encoding, fn, data);
		perfmon_libpfm_each(fn, data);
	}
}
